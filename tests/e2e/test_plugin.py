"""The example plug-in, installed beside a wheel of ours, on a NiFi whose Python has neither."""

import hmac
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import yaml

from tests.plugins.support import install
from tests.sidecar.support import PYTHON
from tests.support.examples import PLUGIN
from tests.support.leaks import MARKER
from tests.support.project import ROOT, until

NEEDY = """
from dcnios_example.logfmt import LogfmtCodec

class Needy(LogfmtCodec):
    requires = {"not_installed": "not-installed"}
"""


def signed(*lines):
    return {hmac.new(MARKER.encode(), line, "sha256").hexdigest(): line for line in lines}


def test_the_example_plugin_moves_data(project, tmp_path):
    source, installed, host = tmp_path / "source", tmp_path / "installed", tmp_path / "host"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "tests", "docs"))
    environment = {**os.environ, "PYTHONPATH": str(installed), "SIGNING_KEY": MARKER}

    def python(*arguments, status=0):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert MARKER not in done.stdout + done.stderr
        return done.stdout

    def cli(*arguments, status=0):
        return python(installed / "bin" / "dcnios-cli", *arguments, "-f", project.file, status=status)

    def sql(script):
        with closing(sqlite3.connect(project.folder / "shop.db")) as database:
            database.executescript(script)
            return database.execute("SELECT count(*) FROM outbox").fetchone()[0]

    python("-m", "pip", "install", "--no-deps", "--target", installed, source, source / "examples" / "plugin")
    shutil.rmtree(source)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", host], check=True)
    content = yaml.safe_load((PLUGIN / "workflow.yaml").read_text(encoding="utf-8"))
    content |= {"name": project.name, "parameters": {"root": str(project.folder)}}
    content["nifi"] |= {**project.engine.login, "python": str(host / "bin" / "python")}
    content["nifi"]["Destination"]["SignedFolder"][0]["max_bytes"] = 100
    project.file.write_text(yaml.safe_dump(content), encoding="utf-8")
    sql((PLUGIN / "outbox.sql").read_text() + f"INSERT INTO outbox (body) VALUES ('level={'x' * 100}');")

    try:
        cli("apply", "--start")
        until(lambda: sql("") == 0)
        until(
            lambda: f"There is no folder {project.folder / 'evidence'}." in cli("failures", "list", "--json")
        )
        (project.folder / "evidence").mkdir()
        paid = b'level=info msg="Order paid" order=1041\n'
        assert project.files("evidence", 1) == signed(paid)
        assert "This message has 107 bytes, and max_bytes is 100." in cli("failures", "list", "--json")
        assert MARKER not in str(
            project.engine.api.client.get(f"/process-groups/{project.live().id}/download")
        )

        cli("plan", "--detailed-exitcode")
        codec = installed / "dcnios_example" / "logfmt.py"
        codec.write_text(codec.read_text().replace('" ".join(', '"\\t".join('))
        assert "Parse of evidence" in cli("apply")
        sql("INSERT INTO outbox (body) VALUES ('level=warn late')")
        assert project.files("evidence", 2) == signed(paid, b"level=warn\tlate=true\n")

        install(installed, "needy", {"dcnios.formats": {"needy": "needy:Needy"}}, {"needy.py": NEEDY})
        project.file.write_text(project.file.read_text().replace("format: logfmt", "format: needy"))
        assert "-m pip install not-installed" in cli("doctor", status=1)
    finally:
        cli("delete", "--drop-data")
        project.file.unlink()  # The fixture's own command lacks the plug-in, and could not read it.
