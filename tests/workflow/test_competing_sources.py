"""Two sources that could take the same file are refused."""

import fnmatch
from itertools import product

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.errors import InvalidFile
from dcnios.kinds import all_kinds
from dcnios.kinds.shared.file_overlap import shared_file
from dcnios.workflow.load import LoadRequest, load_workflow

FTP = {"host": "127.0.0.1", "user": "ada", "password": "${env:HOME}"}


def refusal(folder, one, other, kind="File"):
    common = {"input": "/in", **(FTP if kind == "FTP" else {})}
    sources = [{"name": "one", **common, **one}, {"name": "other", **common, **other}]
    path = folder / "workflow.yaml"
    path.write_text(yaml.safe_dump({"nifi": {"endpoint": "local", "Source": {kind: sources}}}))
    try:
        load_workflow(LoadRequest(path), all_kinds())
    except InvalidFile as error:
        (problem,) = (each for each in error.problems if each.severity == "error")
        assert problem.message.startswith("'other' and 'one' could take the same file, such as ")
        return problem.message.partition("such as ")[2].partition(". Give")[0]
    return None


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("*", "*", "x"),
        ("*.csv", "*.CSV", "x.csv"),
        ("*.csv", "*.xml", None),
        ("orders_*", "*.csv", "orders_.csv"),
        ("a_*.csv", "b_*.csv", None),
        ("[a-m]*", "[!a-m]*", None),
        (r"^\d{8}\.txt", "2030*", "20300000.txt"),
        (r"^\d{8}\.txt", r"^\d{6}\.txt", None),
        (r"^(?!x).*", "x*", None),
        (r"^(?!x).*", "*.csv", "0.csv"),
        ("*", "*.tmp", None),
    ],
)
def test_patterns(tmp_path, one, other, shared):
    assert refusal(tmp_path, {"pattern": one}, {"pattern": other}) == (shared and f"/in/{shared}")


@pytest.mark.parametrize("kind", ["File", "FTP"])
@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ({}, {"input": "/in/"}, "/in/x"),
        ({}, {"input": "/in/sub"}, None),
        ({"recursive": True}, {"input": "/in/sub"}, "/in/sub/x"),
        ({"input": "/in/sub"}, {"recursive": True}, "/in/sub/x"),
        ({"recursive": True}, {"input": "/in/done"}, None),
        ({"recursive": True}, {"input": "/in/.hidden"}, None),
        ({"recursive": True}, {"input": "/inbox"}, None),
    ],
)
def test_folders(tmp_path, kind, one, other, shared):
    assert refusal(tmp_path, one, other, kind) == shared


@pytest.mark.parametrize(
    ("other", "shared"), [({"input": "in"}, "/in/x"), ({"user": "bob"}, None), ({"port": 2121}, None)]
)
def test_servers(tmp_path, other, shared):
    assert refusal(tmp_path, {}, other, "FTP") == shared


def test_a_link_to_the_same_folder(tmp_path):
    (tmp_path / "link").symlink_to("real")
    assert refusal(tmp_path, {"input": "real"}, {"input": "link"})


GLOBS = st.lists(st.sampled_from(["a", "b", "*", "?", "[!a]"]), min_size=1, max_size=3).map("".join)
NAMES = ["".join(letters) for length in range(1, 7) for letters in product("abc", repeat=length)]


@settings(derandomize=True, deadline=None, database=None)
@given(GLOBS, GLOBS)
def test_wildcards_overlap_exactly_when_some_name_matches_both(one, other):
    folders = {"input": "/in", "done": "/done", "error": "/error", "recursive": False}
    found = shared_file(
        *({**folders, "pattern": fnmatch.translate(g).replace("(?>", "(?:")} for g in (one, other))
    )
    assert bool(found) == bool(fnmatch.filter(fnmatch.filter(NAMES, one), other))
