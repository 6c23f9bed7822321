import json
import subprocess
import sys

import pytest

from tests.support.forked import start_forked
from tests.support.project import until


def park(project, web, count):
    web.answer = lambda request: 400
    web.up()
    project.put_numbers(range(count))
    project.deploy({"File": [project.file_source(order="name")]}, {"HTTP": [{"name": "web", "url": web.url}]})
    return project.parked(count)


@pytest.mark.mainly_on("1.18.0")
def test_single_messages_beyond_the_first_hundred(project, web):
    parked = park(project, web, 230)
    ids = [each["id"] for each in parked]
    assert [int(each["filename"]) for each in parked] == list(range(230))
    assert len({each["input"] for each in parked}) == 230

    shown = project.cli("failures", "show", ids[150][:8]).stdout
    assert "Reason: The server answered 400" in shown and "Content (3 bytes):\n150" in shown
    assert project.cli("failures", "show", ids[229], "--content").stdout == "229"
    assert (
        "No parked or retrying message"
        in project.cli("failures", "drop", ids[0], "00000000", status=1).stderr
    )
    assert "--all" in project.cli("failures", "drop", status=2).stderr
    assert "Did you mean 'web'" in project.cli("failures", "list", "--element", "wep", status=1).stderr

    web.answer = lambda request: 200
    commands = [("drop", ids[1], ids[200]), ("retry", ids[2], ids[120]), ("list", "--json")]
    at_once = [start_forked(["failures", *each, "-f", str(project.file)]) for each in commands]
    dropped, retried, listed = (finish() for finish in at_once)
    assert (dropped.stdout, retried.stdout) == ("Discarded 2 messages.\n", "Sent 2 messages back.\n")
    until(lambda: web.accepted == [b"2", b"120"])
    left = [each for each in ids if each not in (ids[1], ids[2], ids[120], ids[200])]
    assert [each["id"] for each in project.json("failures", "list")] == left
    assert set(left) <= {each["id"] for each in json.loads(listed.stdout)}
    assert project.cli("apply").stdout.startswith("No changes")
    assert project.cli("failures", "drop", "--all").stdout == "Discarded 226 messages.\n"
    assert project.json("failures", "list") == []
    assert web.accepted == [b"2", b"120"]


def test_a_message_that_fails_again_is_tried_once_and_parked_again(project, web):
    park(project, web, 3)
    project.cli("failures", "retry")
    until(lambda: len(web.requests) >= 6)
    assert len(project.parked(3)) == 3
    assert len(web.requests) == 6


@pytest.mark.mainly_on("1.18.0")
def test_a_killed_listing_loses_nothing(project, web):
    parked = park(project, web, 400)
    command = [sys.executable, "-m", "dcnios", "failures", "list", "-f", project.file]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as listing:
        until(lambda: any(c.is_idle and c.running for c in project.live().groups["web"].components))
        listing.kill()
    assert project.status("web")["parked"] == 400
    assert project.json("failures", "list") == parked
