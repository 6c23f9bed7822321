"""Map with fields, Dedupe, Set and Aggregate on a real NiFi."""

import pytest

from tests.support.project import until

PARSE, WRITE = {"action": "Parse", "format": "csv"}, {"action": "Write", "format": "csv"}
HEADER = b"id,Shop Name,price,qty\n"
# This retries the first input, and later kills the sidecar when it holds a result that NiFi lacks.
CRASH = """
import os, signal
from pathlib import Path

def process(record, context):
    marker = Path(context.settings["marker"])
    if not marker.with_name("retried").exists():
        marker.with_name("retried").touch()
        raise context.Retry("not yet")
    if marker.exists() and context.attributes["filename"] == "d.csv":
        marker.unlink()
        os.kill(os.getppid(), signal.SIGKILL)
    return record
"""


@pytest.mark.mainly_on("2.3.0")
def test_records_are_shaped_and_each_goes_on_once(project):
    marker = project.folder / "crash"
    (project.folder / "crash.py").write_text(CRASH)
    steps = [
        PARSE,
        {"action": "Dedupe", "key": "id", "window": "1d"},
        {"action": "Map", "fields": {"total": "record.price * record.qty"}},
        {"action": "Script", "file": "crash.py", "settings": {"marker": str(marker)}},
    ]
    by_shop = {"action": "Set", "attributes": {"filename": 'record["Shop Name"] + "-" + attr.filename'}}
    sums = {"action": "Aggregate", "totals": {"n": "count()", "total": "sum(record.total)"}}
    by_price = {"action": "Dedupe", "key": "price", "window": "1h"}
    window = {"action": "Merge", "windowSeconds": 1}
    renamed = {"action": "Set", "attributes": {"filename": 'strPadLeft("s", 3, "0") + ".csv"'}}
    destinations = [
        project.file_destination("shops", alterations=[by_shop, {"action": "Map", "keep": "id"}, WRITE]),
        project.file_destination("sums", alterations=[window, sums, WRITE, renamed]),
        project.file_destination("large", filename="${msg:record.id}", alterations=[by_price, WRITE]),
    ]
    links = [{"from": "inbox", "to": name} for name in ("shops", "sums")]
    links.append({"from": "inbox", "to": "large", "when": "record.total > 100"})
    project.deploy(
        {"File": [project.file_source(alterations=steps, instances=2)]}, {"File": destinations}, links
    )
    project.put("a.csv", HEADER + b"1,x,0.10,3\n2,y,50,3\n1,x,9,9\n")
    project.put("b.csv", HEADER + b"3,x,1,1\n4,x,free,1\n")
    assert b'"free" is not a number' in project.files("inbox/error", 2)["b.csv.error.txt"]
    assert project.files("sums", 1) == {"00s.csv": b"n,total\n2,150.30\n"}

    # Both files wait for one batch, whose sidecar is killed when it has finished the first.
    project.cli("stop")
    # The keys outlast a change of the step, and its undoing.
    project.file.write_text(project.file.read_text().replace("window: 1d", "window: 2d"))
    project.cli("apply")
    project.cli("rollback")
    marker.touch()
    project.put("b.csv", HEADER + b"2,y,1,1\n3,x,1,1\n4,x,2,1\n")
    project.put("d.csv", HEADER + b"5,x,1,1\n1,x,1,1\n")
    project.cli("start")
    assert project.files("shops", 4) == {
        "x-a.csv": b"id\n1\n",
        "y-a.csv": b"id\n2\n",
        "x-b.csv": b"id\n3\n4\n",
        "x-d.csv": b"id\n5\n",
    }
    assert not marker.exists()
    assert list(project.files("large", 1)) == ["2"]
    assert set(project.files("inbox/done", 3)) == {"a.csv", "b.csv", "d.csv"}
    until(lambda: project.status("inbox")["filtered"] == 3 + 4)
