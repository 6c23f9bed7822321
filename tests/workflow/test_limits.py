"""A file that would take very long, or very much memory, is refused instead."""

import difflib

import pytest
import yaml

from tests.workflow.support import load, problems

NIFI = "nifi:\n  endpoint: local\n"
TOO_MANY_VALUES = "With its aliases filled in, a file may have up to 200,000 values or 20 MB."


def messages(text):
    return [line.rpartition(": ")[2] for line in problems(text)]


def with_path(path, parameters):
    lines = "".join(f"  {name}: {value}\n" for name, value in parameters.items())
    return f"parameters:\n{lines}{NIFI}  Source:\n    HTTP: [{{name: a, port: 1, path: '{path}'}}]\n"


def test_size():
    assert messages(NIFI + "#" * (1 << 20)) == ["A workflow file may have up to 1 MB."]


def test_depth():
    assert messages("nifi: " + "[" * 5000) == ["The file may nest up to 40 levels deep."]


def test_depth_that_comes_from_aliases():
    chain = ", ".join(f"&a{level + 1} [*a{level}]" for level in range(500))
    assert messages(f"{NIFI}  user: [&a0 x, {chain}]\n") == [
        "Expected a single value. Put it in quotes if it starts with { or [."
    ]


@pytest.mark.skipif(not yaml.__with_libyaml__, reason="needs libyaml")
def test_values_are_counted_without_the_slow_parser(monkeypatch):
    monkeypatch.delattr(yaml, "BaseLoader")
    assert messages("nifi: [" + "a," * 500_000 + "]") == [TOO_MANY_VALUES]


def test_aliases_that_multiply():
    lines = [f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]" for level in range(30)]
    assert messages("\n".join(["a0: &a0 x", *lines])) == [TOO_MANY_VALUES]


def test_aliases_of_a_long_text():
    assert messages(f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 1000}]") == [TOO_MANY_VALUES]


def test_parameters_that_multiply():
    parameters = {"p0": "x"} | {f"p{level + 1}": f"${{param:p{level}}}" * 9 for level in range(15)}
    assert messages(with_path("${param:p15}", parameters)) == [
        "A value may have up to 1 MB once macros are filled in."
    ]


def test_empty_parameters_that_multiply_are_each_filled_in_once():
    parameters = {"p0": "''"} | {f"p{level + 1}": f"${{param:p{level}}}" * 9 for level in range(15)}
    assert load(with_path("a${param:p15}", parameters)).elements[0].steps[0].settings["path"] == "/a"


def test_a_long_chain_of_parameters():
    parameters = {f"p{level}": f"${{param:p{level + 1}}}" for level in range(100)}
    assert messages(with_path("${param:p0}", parameters)) == ["Macros may nest up to 20 levels deep."]


def test_a_long_value_that_is_used_very_often(tmp_path):
    (tmp_path / "long").write_text("x" * 1_000_000)
    sources = "".join(f"      - {{name: a{n}, port: {n + 1}, path: '${{file:long}}'}}\n" for n in range(500))
    assert messages(f"{NIFI}  Source:\n    HTTP:\n{sources}") == [
        "With its macros filled in, a file may have up to 32 MB."
    ]


def test_elements():
    sources = "".join(f"      - {{name: a{number}, port: {number + 1}}}\n" for number in range(1001))
    assert messages(f"{NIFI}  Source:\n    HTTP:\n{sources}") == ["A workflow may have up to 1000 elements."]


def test_errors():
    found = messages(NIFI + "".join(f"  key{number}: x\n" for number in range(1000)))
    assert (found[0], len(found)) == ("Checking stopped after 200 errors.", 201)


def test_a_valid_file_compares_no_names(monkeypatch):
    """Looking for the nearest name at each use of a parameter would take quadratic time."""
    monkeypatch.delattr(difflib, "get_close_matches")
    assert problems(with_path("${param:a}${param:b:-c}", {"a": "x"})) == []
