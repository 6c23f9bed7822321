"""Positions come from private parts of hocon-parser, so these tests guard its pinned version."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest

from dcnios.config.hocon import parse_document
from dcnios.errors import InvalidFile

GRAMMAR = """\
shared { size = 1 }
format {
  a.b = 2
  list = [ 3, { c = 4 } ]
  copy = ${shared} { d = 5 }
}
"""


def test_the_installed_version_is_the_only_one_that_setup_allows():
    setup = (Path(__file__).parents[2] / "setup.py").read_text()
    assert re.findall(r'"hocon-parser(.*?)"', setup) == [f"=={version('hocon-parser')}"]


@pytest.mark.parametrize(
    ("path", "position"),
    [
        (("a", "b"), "g:3:3"),
        (("list", 0), "g:4:12"),
        (("list", 1, "c"), "g:4:17"),
        (("copy", "size"), "g:1:10"),
        (("copy", "d"), "g:5:22"),
    ],
)
def test_the_syntax_tree_gives_positions(path, position):
    assert str(parse_document(GRAMMAR, "g").position(("format", *path))) == position


@pytest.mark.parametrize(
    ("text", "said"),
    [("format {}\n }", "g:2:2: error: This '}' closes nothing"), ('include "other"', "'include' is not")],
)
def test_tokens_and_includes_are_recognised(text, said):
    with pytest.raises(InvalidFile, match=said):
        parse_document(text, "g")
