"""Large inputs, many inputs, a large workflow and many parked messages. Each checks what comes out."""

import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import psutil
import yaml

from benchmarks import data
from tests.support.project import PARSE, ROOT, statement, until
from tests.trials.bench import PATIENCE_SECONDS, visible

BENCHMARKS = ROOT / "benchmarks"
BLOCK_ROWS = 20_000


def large_file(bench):
    """Numbered copies of one block of rows. An ordinary script says what that block becomes."""
    project, folder = bench.project, bench.project.folder
    header, *rows, trailer = (line.encode() for line in data.statement(BLOCK_ROWS))
    block = b"".join(rows)
    (folder / "block").write_bytes(header + block + trailer)
    script = [sys.executable, BENCHMARKS / "peers" / "scripts.py", "bank_map", folder / "block"]
    opening, *bookings, _ = subprocess.check_output(script).splitlines(keepends=True)
    blocks = range(bench.sized(1 << 30) // len(block) + 1)
    records = len(blocks) * (BLOCK_ROWS + 1)
    with (folder / "large").open("wb") as file:
        file.write(header)
        file.writelines(b"D;20-Aug-2020;block %d;1.50;0.00;2.25\n%b" % (number, block) for number in blocks)
        file.write(b"T;%d\n" % records)
        bench.note(f"{file.tell():,} bytes", f"{records:,} records")

    jobs = yaml.safe_load((BENCHMARKS / "jobs/workflow.yaml").read_text())["nifi"]["Destination"]["File"]
    source = next(each for each in jobs if each["name"] == "bank-map")
    project.write(
        {"File": [project.file_source(alterations=source["alterations"])]},
        {"File": [project.file_destination()]},
    )
    workflow = yaml.safe_load(project.file.read_text())
    workflow["formats"]["ledger"] = str(BENCHMARKS / "jobs/ledger.conf")
    project.file.write_text(yaml.safe_dump(workflow))
    project.cli("apply", "--start")
    (folder / "inbox").mkdir(exist_ok=True)
    with _noting_memory(bench), bench.timed("folder to folder"):
        (folder / "large").rename(folder / "inbox" / "large")
        until((folder / "outbox" / "large").exists, PATIENCE_SECONDS)

    booked = b"".join(bookings)
    with (folder / "outbox" / "large").open("rb") as output:
        assert output.readline() == opening
        for number in blocks:
            assert output.readline() == b"B|2020-08-20|BLOCK %d|1.50|2.25\n" % number
            assert output.read(len(booked)) == booked, f"block {number} differs"
        assert output.read() == b"C|%d\n" % records
    until((folder / "inbox" / "done" / "large").exists)


def small_files(bench):
    project, count = bench.project, bench.sized(10_000)
    project.deploy(
        {"File": [project.file_source(alterations=[PARSE])]}, {"File": [project.file_destination()]}
    )
    project.cli("stop", "inbox")
    for number in range(count):
        project.put(str(number), statement(3).replace(b"statement", b"file %d" % number))
    with bench.timed(f"{count:,} files parsed, written and archived"):
        project.cli("start", "inbox")
        for folder in ("outbox", "inbox/done"):
            until(lambda folder=folder: len(visible(project.folder / folder)) >= count, PATIENCE_SECONDS)
    written = project.files()
    assert len(written) == count
    assert all(b'"file %d"' % number in written[str(number)] for number in range(count))
    assert {content.count(b"\n") for content in written.values()} == {5}


def many_elements(bench):
    """Each source parses a file, and sends it to four folders and five addresses."""
    project, web = bench.project, bench.web()
    names = [f"source {number}" for number in range(bench.sized(200, least=10) // 10)]
    folders = {f"folder {number} of {name}": name for name in names for number in range(4)}
    addresses = {f"address {number} of {name}": name for name in names for number in range(5)}
    project.write(
        {"File": [project.file_source(name, alterations=[PARSE]) for name in names]},
        {
            "File": [project.file_destination(name) for name in folders],
            "HTTP": [{"name": name, "url": f"{web.url}/{name.replace(' ', '_')}"} for name in addresses],
        },
        [{"from": source, "to": name} for name, source in (folders | addresses).items()],
    )
    bench.note(f"{len(names) + len(folders) + len(addresses)} elements")
    for command in ("apply", "start"):
        with bench.timed(command):
            project.cli(command)

    def arrived():
        found = {request.path[1:].replace("_", " "): request.body for request in list(web.requests)}
        return found | {
            name: path.read_bytes() for name in folders for path in visible(project.folder / name)
        }

    for what in ("first file", "second file"):
        with bench.timed(f"{what} at every destination"):
            for name in names:
                project.put("a", statement(3).replace(b"statement", f"{what} of {name}".encode()), name)
            until(lambda: len(arrived()) == len(folders | addresses), PATIENCE_SECONDS)
        found = arrived()
        assert all(
            f'"{what} of {source}"'.encode() in found[n] for n, source in (folders | addresses).items()
        )
        web.requests.clear()
        for name in folders:
            (project.folder / name / "a").unlink()
    for command in ("status", "stop", "delete"):
        with bench.timed(command):
            project.cli(command)


def many_parked(bench):
    project, web, count = bench.project, bench.web(), bench.sized(10_000)
    lines = [b"%d\n" % number for number in range(count)]
    web.answer = lambda request: (400, {}, request.body)
    project.put("numbers", b"".join(lines))
    project.deploy(
        {"File": [project.file_source(alterations=[{"action": "Split"}])]},
        {"HTTP": [{"name": "web", "url": web.url}]},
    )
    watch = bench.watch()
    until(lambda: watch.look().groups["web"].parked == count, PATIENCE_SECONDS)
    with bench.timed(f"{count:,} listed"):
        listed = project.json("failures", "list")
    # The server's answer is part of the reason.
    assert [int(each["reason"].split()[-1]) for each in listed] == list(range(count))
    del web.answer
    with bench.timed("the last one retried by id"):
        project.cli("failures", "retry", listed[-1]["id"])
    until(lambda: web.accepted == lines[-1:])
    with bench.timed("the others retried"):
        project.cli("failures", "retry")
    with bench.timed("and delivered after a further"):
        until(lambda: len(web.accepted) >= count, PATIENCE_SECONDS)
    assert web.accepted[1:] == lines[:-1] and not watch.look().groups["web"].parked


@contextmanager
def _noting_memory(bench):
    peak, is_over = 0, threading.Event()

    def watch():
        nonlocal peak
        while not is_over.wait(0.5):
            for process in bench.project.sidecars(""):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    bench.note(f"largest sidecar {peak / 1e6:.0f} MB")


TRIALS = {
    "large-file": large_file,
    "small-files": small_files,
    "elements": many_elements,
    "parked": many_parked,
}
