"""Which queues a cluster shares out among its nodes. tests/cluster runs such flows."""

import pytest
import yaml

from dcnios.flow.target import Target
from dcnios.workflow.build import build, new_mark
from tests.workflow.support import BANK, load

PARSE, SPLIT = {"action": "Parse", "format": "bank"}, {"action": "Split"}
ENCODE, MERGE = {"action": "Encode", "encoding": "base64"}, {"action": "Merge", "maxMessages": 5}
FILE = "File", {"input": "/in"}
FTP = "FTP", {"host": "127.0.0.1", "user": "u", "password": "p", "input": "/in"}
RUCIO = "Rucio", {"host": "127.0.0.1", "user": "u", "password": "p", "queue_name": "q", "event_type": "*"}
TWO, SPREAD = {"instances": 2}, "ROUND_ROBIN"

CASES = {
    "order is kept": (FILE, {"alterations": [PARSE, SPLIT]}, {}, {}),
    "a destination": (FILE, {}, TWO, {"web": SPREAD}),
    "one processor": (FILE, {}, {"components": [{"name": "InvokeHTTP", **TWO}]}, {"web": SPREAD}),
    "with a pause": (
        FILE,
        {},
        {**TWO, "components": [{"name": "InvokeHTTP", "seconds": 2}]},
        {"web": SPREAD},
    ),
    "on one node": (
        FILE,
        {},
        {**TWO, "components": [{"name": "InvokeHTTP", "node": "PRIMARY"}]},
        {"web": "SINGLE_NODE"},
    ),
    "once is enough": (FILE, {}, {**TWO, "alterations": [ENCODE]}, {"Encode of web": SPREAD}),
    "after a Merge": (FILE, {}, {**TWO, "alterations": [MERGE]}, {"web": SPREAD}),
    "after a Split": (FILE, {}, {**TWO, "alterations": [SPLIT]}, {"Split of web": SPREAD, "web": SPREAD}),
    "after the archive": (FILE, {**TWO, "alterations": [PARSE, ENCODE]}, {}, {"Encode of inbox": SPREAD}),
    "a claim stays with its node": (
        FILE,
        {"alterations": [{**PARSE, "components": [{"name": "Parse", "node": "PRIMARY"}]}]},
        {},
        {},
    ),
    "every node sees a server": (FTP, {**TWO, "alterations": [PARSE]}, {}, {"Parse of inbox": SPREAD}),
}


def groups(source, of_source, of_destination, is_cluster):
    nifi = {
        "endpoint": "local",
        "Source": {source[0]: [{"name": "inbox", **source[1], **of_source}]},
        "Destination": {"HTTP": [{"name": "web", "url": "http://127.0.0.1:1", **of_destination}]},
        "connection": [{"from": "inbox", "to": "web"}],
    }
    workflow = load(yaml.safe_dump({"formats": {"bank": str(BANK / "bank-in.conf")}, "nifi": nifi}))
    return build(workflow, Target(is_cluster=is_cluster), new_mark(workflow.identity)).groups


def balanced(built):
    pairs = ((name, c["loadBalanceStrategy"]) for name in built for c in built[name].contents["connections"])
    return {name: strategy for name, strategy in pairs if strategy != "DO_NOT_LOAD_BALANCE"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CASES)
def test_what_is_shared_out(name):
    *given, expected = CASES[name]
    assert balanced(groups(*given, is_cluster=True)) == expected
    assert SPREAD not in balanced(groups(*given, is_cluster=False)).values()


@pytest.mark.parametrize("source", [FILE, FTP, RUCIO, ("Schedule", {"seconds": 5})], ids=lambda each: each[0])
def test_a_source_that_must_be_single_is_on_the_primary(source):
    processors = groups(source, {}, {}, is_cluster=True)["inbox"].contents["processors"]
    assert processors[0]["executionNode"] == "PRIMARY"
