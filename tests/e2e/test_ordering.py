"""Later messages wait behind one that is retried, for a stock processor and for the sidecar's batches."""

import json
import sys

from tests.support.postgres import PASSWORD, running_postgres
from tests.support.project import until


def retrying(project, step):
    return sum(queue.count for queue in project.live().groups[step].queues if queue.name == "retrying")


def test_a_put_is_never_overtaken_whatever_changes_meanwhile(project, web):
    refused = {b"2": 400, b"3": 503, b"4": 503}
    web.answer = lambda request: refused.get(request.body, 200)
    web.up()
    sources = {"File": [project.file_source(order="name")]}
    put = {"name": "web", "method": "PUT", "url": f"{web.url}/price"}
    project.put_numbers(range(40))
    project.deploy(sources, {"HTTP": [put]})
    until(lambda: sum(request.body == b"3" for request in web.requests) >= 2 and project.held("web") == 38)
    assert web.accepted == [b"0", b"1"]

    head = until(lambda: [each for each in project.json("failures", "list") if each["state"] == "retrying"])[
        0
    ]
    assert head["filename"] == "000003"
    assert project.cli("failures", "park", head["id"][:8]).stdout == "Parked 1 message.\n"
    until(lambda: web.requests[-1].body == b"4")

    # A new macro sends every message back to the checks.
    project.deploy(sources, {"HTTP": [{**put, "url": web.url + "/${attr:filename}"}]})
    refused.clear()
    until(lambda: len(web.accepted) == 38)
    assert list(map(int, web.accepted)) == [0, 1, *range(4, 40)]
    assert all(each.path == f"/{int(each.body):06}" for each in web.requests[-36:])

    assert "would overwrite" in project.cli("failures", "retry", status=1).stderr
    project.cli("failures", "retry", "--out-of-order")
    until(lambda: web.accepted[38:] == [b"2", b"3"])


def test_the_rest_of_a_sidecars_batch_waits_and_survives_a_change_of_ordered(project):
    sources = {"File": [project.file_source(order="name")]}
    outbox = project.file_destination(filename="${attr:filename}/price", on_collision="overwrite")
    (project.folder / "outbox").mkdir()
    obstacles = [project.folder / "outbox" / f"{number:06}" for number in (5, 20)]
    for obstacle in obstacles:
        obstacle.write_bytes(b"A file is in the folder's place.")

    def written():
        paths = sorted((project.folder / "outbox").glob("*/price*"), key=lambda path: path.stat().st_mtime_ns)
        return [int(path.read_bytes()) for path in paths]

    project.put_numbers(range(30))
    project.deploy(sources, {"File": [outbox]})
    until(lambda: retrying(project, "outbox"))
    project.put_numbers(range(30, 40))
    obstacles[0].unlink()
    until(lambda: len(written()) >= 20 and retrying(project, "outbox"))
    assert sorted(written()) == list(range(20))

    project.deploy(sources, {"File": [{**outbox, "ordered": False}]})
    until(lambda: len(written()) == 39)
    project.deploy(sources, {"File": [outbox]})
    project.put_numbers([40])
    obstacles[1].unlink()
    until(lambda: len(written()) == 41)
    assert written()[-2:] == [20, 40]
    assert project.cli("apply").stdout.startswith("No changes")


def test_a_lookup_before_an_ordered_destination_keeps_order_too(project, web):
    web.up()
    with running_postgres() as postgres:
        postgres.sql("CREATE TABLE busy AS SELECT 1 AS price")
        postgres.sql(
            "CREATE FUNCTION look(wanted int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN "
            "IF wanted IN (SELECT price FROM busy) THEN RAISE deadlock_detected; END IF; "
            "RETURN wanted; END $$"
        )
        lookup = {
            "action": "Enrich",
            "url": postgres.url,
            "password": PASSWORD,
            "query": "SELECT look(CAST(:price AS int)) AS found",
            "parameters": {"price": "message.Object.JSON.price"},
            "into": "LOOKED",
        }
        source = project.file_source(
            order="name", alterations=[{"action": "Parse", "format": "json"}, lookup]
        )
        for price in range(4):
            project.put(str(price), json.dumps({"price": price}).encode())
        put = {"name": "web", "method": "PUT", "url": web.url + "/${attr:filename}"}
        project.deploy(
            {"File": [source]},
            {"HTTP": [put]},
            **({} if project.engine.server else {"python": sys.executable}),
        )
        until(lambda: any((each["attempts"] or 0) > 1 for each in project.json("failures", "list")))
        postgres.sql("DELETE FROM busy")
        until(lambda: len(web.accepted) == 4)
    assert [each.path for each in web.requests] == ["/0", "/1", "/2", "/3"]
    assert len(project.files("inbox/done", 4)) == 4
