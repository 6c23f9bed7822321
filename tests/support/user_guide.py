"""The original's first example and its five commands, as its user guide has them typed."""

import json
import shutil
import subprocess
import sys

from dcnios.deploy.state import read_live
from tests.support.dcache import DCache
from tests.support.project import ROOT, until

DESCRIPTION = """\
nifi:
 endpoint: {endpoint}
 user: {user}
 password: {password}
 dCache:
   - name: dcache
     endpoint: {dcache.root}/api/v1
     user: ada
     password: hunter2
     folder: /lab/in
     statefile: dcache.state
 OSCAR:
   - name: edgan3
     endpoint: {oscar.url}
     service: {oscar.service}
     token: {oscar.token}
 connection:
   - from: dcache
     to: edgan3
"""


def follow_user_guide(api, endpoint, user, password, oscar, folder, env=None):
    """`api` is the test's own way into that NiFi. `env` replaces the commands' environment."""
    dcache = DCache().up()
    dcache.upload("/lab/in/before", age=60)
    oscar.up()
    text = DESCRIPTION.format(endpoint=endpoint, user=user, password=password, dcache=dcache, oscar=oscar)
    (folder / "description.yaml").write_text(text)
    shutil.copy(ROOT / "dcnios-cli.py", folder)
    (folder / "dcnios").symlink_to(ROOT / "dcnios")

    def run(*arguments, check=True):
        command = [sys.executable, "dcnios-cli.py", *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, input="")
        assert done.returncode == 0 or not check, f"{arguments}\n{done.stdout}{done.stderr}"

    def deployed():
        groups = api.canvas("root")["flow"]["processGroups"]
        return [
            read_live(api, each["id"]) for each in groups if each["component"]["name"] == "dcache, edgan3"
        ]

    def invoked():
        return [json.loads(body)["event"]["name"] for body in oscar.accepted]

    try:
        run("apply", "-f", "description.yaml")
        run("start", "-f", "description.yaml")
        dcache.upload("/lab/in/run7.dat")
        assert until(invoked) == ["run7.dat"]
        assert oscar.requests[0].path == f"/job/{oscar.service}"

        login = (f"--host={endpoint}", f"--user={user}", f"--password={password}")
        for group, component, processor in (
            ("edgan3", "InvokeOSCAR", "InvokeOSCAR"),
            ("dcache", "GetFile", "Poll"),
        ):
            run(
                "changeSchedule",
                *login,
                f"--processGroup={group}",
                f"--component={component}",
                "--seconds=10",
            )
            (changed,) = (each for each in deployed()[0].groups[group].processors if each.name == processor)
            now = api.client.get(f"/processors/{changed.id}")["component"]
            assert (now["config"]["schedulingPeriod"], now["state"]) == ("10 sec", "RUNNING")

        run("stop", "-f", "description.yaml")
        assert not any(group.running for group in deployed()[0].groups.values())
        run("delete", "-f", "description.yaml")
        assert deployed() == []
        assert invoked() == ["run7.dat"]
    finally:
        if deployed():
            run("delete", "--drop-data", "-f", "description.yaml", check=False)
        dcache.down()
