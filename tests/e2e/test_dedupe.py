"""Dedupe counts a record as seen only while it is delivered or on its way."""

from tests.support.project import until

PARSE, WRITE = {"action": "Parse", "format": "csv"}, {"action": "Write", "format": "csv"}
DEDUPE = {"action": "Dedupe", "key": "id", "window": "1d"}
DOUBLE = {"action": "Map", "fields": {"n": "record.n * 2"}}


def test_the_keys_of_a_message_that_has_failed_are_forgotten(project):
    sources = [project.file_source(name, alterations=[PARSE, DEDUPE]) for name in ("inbox", "joined", "slow")]
    destinations = [
        project.file_destination(alterations=[DOUBLE, WRITE]),
        project.file_destination("sums", alterations=[{"action": "Merge", "maxMessages": 2}, DOUBLE, WRITE]),
        project.file_destination("blocked", alterations=[WRITE]),
    ]
    links = [{"from": a["name"], "to": b["name"]} for a, b in zip(sources, destinations, strict=True)]
    project.put("blocked", b"This file is in the folder's place.", ".")
    project.deploy({"File": sources}, {"File": destinations}, links)

    def put(folder, **files):
        for name, rows in files.items():
            project.put(name, b"id,n\n" + rows, folder)

    def wait_for(parked):
        def has_settled():
            groups = project.live().groups.values()
            waiting = (q.count for g in groups for q in g.queues if q.name == "to undo")
            return sum(group.parked for group in groups) == parked and not any(waiting)

        until(lambda: has_settled() and has_settled())

    put("inbox", good=b"1,1\n")
    put("joined", a=b"1,1\n", b=b"2,2\n")
    put("slow", dropped=b"1,1\n", parked=b"2,2\n")
    project.files("outbox", 1), project.files("sums", 1)
    put("inbox", bad=b"2,2\n3,x\n")
    put("joined", c=b"3,3\n", d=b"4,x\n")
    until(lambda: project.status("blocked")["retrying"] == 2)
    ids = until(lambda: len(all := project.json("failures", "list", "--element", "blocked")) == 2 and all)
    project.cli("failures", "drop", ids[0]["id"])
    project.cli("failures", "park", ids[1]["id"])
    wait_for(parked=3)

    (project.folder / "blocked").unlink()
    put("inbox", corrected=b"1,1\n2,2\n3,3\n")
    put("joined", e=b"1,1\n3,3\n", f=b"2,2\n4,4\n")
    put("slow", again=b"1,1\n2,2\n")
    assert project.files("outbox", 2, 20)["corrected"] == b"id,n\n2,4\n3,6\n"
    sums = [sorted(each.split()) for each in project.files("sums", 2, 20).values()]
    assert sorted(sums) == [[b"1,2", b"2,4", b"id,n"], [b"3,6", b"4,8", b"id,n"]]
    assert project.files("blocked", 1, 20) == {"again": b"id,n\n1,1\n2,2\n"}
