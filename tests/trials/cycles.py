"""Stopping and starting leaves nothing behind."""

from contextlib import suppress

import psutil

from dcnios.local.process import wait_for
from dcnios.sidecar.connectors.dcache.client import LIFETIME_SECONDS
from tests.support.dcache import DCache
from tests.support.project import PARSE, statement, until
from tests.trials.bench import visible

IDLE_SECONDS = 60


def stop_and_start(bench):
    """A file and an upload arrive before each stop."""
    project, cycles, dcache = bench.project, bench.sized(50, least=2), DCache().up()
    dcache.mkdir("/in")
    login = {"endpoint": dcache.url, "user": "ada", "password": "hunter2"}
    scratch = bench.engine.server.local.home.work / "tmp"
    nifi_s_own = set(scratch.rglob("*"))
    try:
        project.deploy(
            {
                "File": [project.file_source(alterations=[PARSE])],
                "dCache": [{"name": "uploads", "folder": "/in", **login}],
            },
            {"File": [project.file_destination()]},
        )
        until(dcache.watched)
        channels = set(dcache.channels)
        with bench.timed(f"{cycles} cycles"):
            for cycle in range(cycles):
                project.put(f"file {cycle}", statement(100))
                dcache.upload(f"/in/upload {cycle}")
                project.cli("stop")
                project.cli("start")
                channels |= set(dcache.channels)
        expected = {f"{kind} {cycle}" for kind in ("file", "upload") for cycle in range(cycles)}
        until(lambda: {path.name for path in visible(project.folder / "outbox")} >= expected)
        inbox = project.folder / "inbox"
        is_archived = wait_for(lambda: len(visible(inbox / "done")) == cycles, IDLE_SECONDS)
        assert is_archived, f"{sorted(map(str, inbox.rglob('*')))}\n{project.cli('status').stdout}"
        project.cli("stop")
        with bench.timed("last process gone after"):
            wait_for(lambda: not _processes(bench), IDLE_SECONDS)
        # The fake notices that a listener has gone only when it next sends to it.
        until(lambda: not any(channel.listener for channel in dcache.channels.values()))
        dcache.pass_time(LIFETIME_SECONDS)
        left = {
            "processes": _processes(bench),
            "temporary files": [
                *bench.spool.iterdir(),
                *set(scratch.rglob("*")) - nifi_s_own,
                *project.folder.rglob(".dcnios*"),
            ],
            "channels": list(dcache.channels),
        }
    finally:
        dcache.down()
    bench.note(f"channels made {len(channels)}", *(f"{name} left {len(each)}" for name, each in left.items()))
    assert len(channels) == 1 and not any(left.values()), left


def _processes(bench):
    """By their environment, so that orphans count too."""
    found, nifi = [], bench.engine.process()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            variables = process.environ()
            if "DCNIOS_JOB" in variables and variables.get("TMPDIR") == str(bench.spool):
                found.append(process)
    return {*found, *nifi.children(recursive=True)}
