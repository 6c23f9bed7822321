"""Dedupe in the packed sidecar, with its keys in its own file and in each sort of database."""

import json
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest

from dcnios.errors import DcniosError
from dcnios.flow.target import Target
from dcnios.kinds.sources.file import _poll_settings
from dcnios.sidecar.connectors.sql import seen_keys
from dcnios.testing.host import _Capture
from dcnios.workflow.model import Content
from tests.partitions.support import outcome
from tests.sidecar.support import message, run_batch
from tests.steps.support import workflow_text
from tests.steps.test_record_names import STATEMENT, steps
from tests.workflow.support import load, problems

POSITIVE = "{action: Map, scenarios: [{message: Row, steps: [check: record.id >= 0]}]}"


def step_of(alterations):
    return next(each for each in load(workflow_text(alterations)).elements if each.name == "web").steps[1]


def program(alterations, target=None):
    step = step_of(alterations)
    group = _Capture(step, Content.OTHER)
    group.target = target or group.target
    step.kind.build(step.settings, group)
    return group.programs[0]


def dedupe(**keys):
    return json.dumps({"action": "Dedupe", "key": "id", "window": "1h", **keys})


def rows(*ids, input=None):
    content = "".join(f"{each}\n" for each in ("id", *ids))
    return message(content.encode(), {"dcnios.input": input or str(uuid4())})


def passed(variables, *messages):
    """Return each message's ids, or its verdict."""
    frames = (each for each in run_batch(variables, *messages) if each.output != "filtered")
    return [
        [int(id) for id in each.content.split()[1:]] if each.output in ("out", "emptied") else each.reason
        for each in frames
    ]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in ("alterations.dedupe", "sources.file"):
        monkeypatch.setattr(f"dcnios.kinds.{module}.STATE_FOLDER", str(tmp_path / "state"))


@pytest.fixture(params=["file", "sqlite", "postgres", "mariadb"])
def variables(request):
    keys = {} if request.param == "file" else request.getfixturevalue(request.param).keys
    return program(steps("csv", dedupe(**keys), POSITIVE, write="csv"))


def test_a_replay_forgets_its_own_input_s_keys_and_no_others(variables):
    def part(replay, content):
        marks = {"dcnios.input": replay, "dcnios.first_input": "first", "dcnios.replayed": replay}
        return message(content, marks)

    assert passed(variables, rows(9), rows(1, 2, 3, 9, input="first")) == [[9], [1, 2, 3]]
    for replay in ("second", "third"):
        parts = part(replay, b"id\n1\n9\n2\n"), part(replay, b"id\n2\n3\n")
        assert passed(variables, *parts, rows(1, 3)) == [[1, 2], [3], []]


def test_a_key_counts_only_once_its_record_has_gone_on(variables):
    first, copy = (rows(1, 2, 1, input="first") for _ in range(2))
    assert passed(variables, first, rows(2, 3), copy, rows(1, 3)) == [[1, 2], [3], [], []]
    # NiFi did not commit the result, and offers the message again. Then a later step rejects a file.
    again, rejected, corrected = passed(variables, first, rows(4, 2, -1), rows(4, 2, 5))
    assert (again, corrected) == ([1, 2], [4, 5])
    assert "the check failed" in rejected


def test_a_second_copy_of_an_input_is_left_out_in_a_later_batch(variables):
    assert passed(variables, rows(1, 2, input="first")) == [[1, 2]]
    assert passed(variables, rows(1, 2, input="first")) == [[]]


def test_a_copy_that_a_power_cut_has_made_anew_goes_on(tmp_path, monkeypatch):
    store, part = seen_keys.KeyFile(str(tmp_path / "keys"), 5), bytes(seen_keys.PART_END)
    monkeypatch.setattr(seen_keys, "before_commit", {})

    def added(copy):
        with store.recording(part + copy, b"", 60, int):
            return len(store.add({bytes(16)}, int))

    assert (added(b"one"), added(b"two")) == (1, 0)
    monkeypatch.setattr(seen_keys, "last_boot", lambda: time.time() + 1)
    assert added(b"new") == 1


def test_concurrent_tasks_pass_each_key_once(variables):
    with ThreadPoolExecutor() as pool:
        inputs = ([rows(*range(start, 1500, step)) for step in (7, 1)] for start in range(3))
        results = pool.map(lambda messages: passed(variables, *messages), inputs)
    assert Counter(id for ids in results for each in ids for id in each) == Counter(range(1500))


def test_a_second_attempt_that_fails_forgets_the_keys_of_the_first():
    lenient, strict = (program(steps("csv", dedupe(), *more, write="csv")) for more in ([], [POSITIVE]))
    first = rows(1, -1, input="first")
    assert passed(lenient, first) == [[1, -1]]
    assert passed(strict, first, rows(1))[1] == [1]


def test_old_keys_expire_and_give_their_room_back(tmp_path, monkeypatch):
    store, now = seen_keys.KeyFile(str(tmp_path / "keys"), 5), 0
    monkeypatch.setattr(seen_keys, "_milliseconds", lambda: now)
    monkeypatch.setattr(seen_keys, "before_commit", {})

    def added(keys):
        with store.recording(uuid4().bytes, b"", 10, int):
            return len(store.add(keys, int))

    repeated = {uuid4().bytes}
    counts = []
    for now in (0, 9_999, 10_000, 19_999):  # noqa: B007 - the clock reads it
        counts.append(added(repeated))
    assert counts == [1, 0, 1, 0]
    for now in range(20_000, 1_020_000, 10_000):  # noqa: B007
        added({uuid4().bytes for _ in range(50)})
    with closing(sqlite3.connect(tmp_path / "keys")) as database:
        assert database.execute("SELECT count(*) FROM dcnios_dedupe1_own_keys").fetchone()[0] < 1000


def test_keys_of_several_parts_and_records_without_one():
    variables = program(steps("json", dedupe(key=["a", "record.b.c"]), write="json"))
    documents = b'{"a":1,"b":{"c":"x"}} {"a":1.0,"b":{"c":"x"}} {"a":"1","b":{"c":"x"}} {"a":1} {"a":1}'
    out, filtered, parked = run_batch(variables, message(documents), message(b'{"z":1}'))
    assert out.content == b'{"a":1,"b":{"c":"x"}}\n{"a":"1","b":{"c":"x"}}\n{"a":1}\n'
    assert filtered.attributes["dcnios.filtered"] == "2"
    assert "record 1: the key a, record.b.c has no value" in parked.reason


def test_other_types_pass_and_each_test_starts_afresh(tmp_path):
    alterations = steps("bank", dedupe(key="RECORD_COUNT", url="postgresql://nowhere.invalid/db"))
    text = workflow_text(alterations).replace("web", "inbox").replace("name: a", "name: out")
    workflow = load(text.replace("to: a", "to: out"))
    for _ in range(2):
        ((_, content),), failures = outcome(workflow, STATEMENT.encode())
        assert (len(content.splitlines()), failures) == (4, [])
    assert not (tmp_path / "state").exists()


def test_a_cluster_needs_a_database():
    with pytest.raises(DcniosError, match="other nodes of this cluster do not see"):
        program(steps("csv", dedupe()), Target(is_cluster=True))


@pytest.mark.parametrize(
    "later",
    [
        "{action: Map, on_error: reject, drop: x}",
        "{action: Write, format: csv}\n- {action: Parse, format: csv}",
    ],
)
def test_no_later_step_may_reject_what_counts_as_seen(later):
    text = (
        workflow_text(steps("csv", dedupe(), later)).replace("HTTP:", "File:").replace("port: 1", "input: i")
    )
    assert any("Put Dedupe after that step" in each for each in problems(text))


def test_a_file_that_is_taken_again_because_nifi_lost_it_goes_on(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_bytes(b"id\n1\n")
    variables = program(steps("csv", dedupe(), write="csv"))
    text = (
        workflow_text(steps("csv"))
        .replace("HTTP:", "File:")
        .replace("port: 1", "input: in\n      stable_seconds: 0")
    )
    source = next(each for each in load(text).elements if each.name == "web").steps[0]
    for deployment in ("deleted", "new"):
        group = _Capture(source, Content.OTHER)
        group.target = Target(deployment=deployment)
        source.kind._add_taker(source.settings, group, _poll_settings(source.settings, group))
        frames = run_batch(group.programs[0], message(attributes={"dcnios.poll": str(uuid4())}))
        (taken,) = (each for each in frames if each.output == "out")
        assert passed(variables, message(taken.content, taken.attributes)) == [[1]]


def test_an_archive_is_one_input():
    def archive(**members):
        with ZipFile(content := BytesIO(), "w") as file:
            for name, text in members.items():
                file.writestr(f"{name}.csv", text)
        return message(content.getvalue(), {"dcnios.input": str(uuid4()), "filename": "all.zip"})

    variables = program("- {action: Unpack}\n" + steps("csv", dedupe(), POSITIVE, write="csv"))
    frames = run_batch(
        variables, archive(a="id\n11\n", b="id\n-1\n"), archive(a="id\n11\n", b="id\n11\n22\n")
    )
    rejected, good = (each for each in frames if each.output != "filtered")
    assert (rejected.output, good.content.count(b"id\n11\n"), good.content.count(b"id\n22\n")) == (
        "park",
        1,
        1,
    )
