"""Macros, by the cases in cases/macros.yaml and by their properties."""

import random
import re
from functools import partial

import pytest

from dcnios.flow.text import Lookup
from dcnios.workflow.macros import Macros, Parameter
from tests.workflow.support import load_cases

CASES = load_cases("macros")
FILLED_IN, REFUSED = CASES["macros: filled in"], CASES["macros: refused"]
PIECES = [
    "${",
    "$",
    "{",
    "}",
    "}",
    ":-",
    ":",
    "${param:",
    "${env:",
    "${attr:",
    "${date:",
    "colour",
    "dd",
    "'",
]


@pytest.fixture
def expand(tmp_path, monkeypatch):
    for name, value in {"TOWN": "Zürich", "TRICKY": "${param:colour}", "HOME": "/home/ada"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "token.txt").write_bytes(b"\xef\xbb\xbf${env:TOWN}\r\n")
    (tmp_path / "latin.txt").write_bytes(b"caf\xe9")
    parameters = {"colour": "red", "shade": "dark ${param:colour}", "empty": ""}
    parameters |= {"loop": "a${param:loop}", "sample": "<your folder>"}
    return partial(
        Macros({name: Parameter(text, tmp_path) for name, text in parameters.items()}, {}).expand,
        folder=tmp_path,
    )


def random_texts():
    chance = random.Random(1)
    return ["".join(chance.choices(PIECES, k=chance.randint(1, 8))) for _ in range(3000)]


@pytest.mark.parametrize("text", FILLED_IN)
def test_filled_in(expand, text):
    assert expand(text).parts == (FILLED_IN[text],)


@pytest.mark.parametrize("text", REFUSED)
def test_refused(expand, text, tmp_path):
    told = REFUSED[text].replace("FOLDER", str(tmp_path))
    with pytest.raises(ValueError, match=f"^{re.escape(told)}$"):
        expand(text)


def test_per_message_macros_are_left_for_later(expand):
    assert expand("${date:yyyy}/${param:colour}-${attr:a:-${param:colour}}${msg:b.c}").parts == (
        Lookup("date", "yyyy"),
        "/red-",
        Lookup("attr", "a", "red"),
        Lookup("msg", "b.c"),
    )


def test_any_text_can_be_escaped(expand):
    for text in random_texts():
        assert expand(text.replace("${", "$${")).parts == (text,)


def test_any_text_is_filled_in_or_explained(expand):
    for text in random_texts():
        try:
            parts = expand(text).parts
        except ValueError as error:
            assert str(error).endswith((".", "?")), text
        else:
            assert all(parts), text
