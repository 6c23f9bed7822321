"""Date patterns, and text on its way into a NiFi property."""

import random
import re
from datetime import datetime
from urllib.parse import unquote

import pytest

from dcnios.flow.text import date_patterns, expression, plain

PATTERNS = {
    "yyyy-MM-dd": ("%Y-%m-%d", "yyyy-MM-dd"),
    "uuuu/DDD": ("%Y/%j", "yyyy/DDD"),
    "dd'T'HH:mm:ss.SSS": ("%dT%H:%M:%S.%3f", "dd'T'HH:mm:ss.SSS"),
    "HH 'o''clock'": ("%H o'clock", "HH' o''clock'"),
    "''yy": ("'%y", "''yy"),
    "[yy]年": ("[%y]年", "'['yy']年'"),
}


def random_texts(pieces):
    chance = random.Random(1)
    return ["".join(chance.choices(pieces, k=chance.randint(1, 7))) for _ in range(3000)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_date_pattern(pattern):
    assert date_patterns(pattern) == PATTERNS[pattern]


def test_the_sidecar_and_nifi_get_the_same_date_pattern():
    for pattern in random_texts(["yy", "MM", "dd", "'", "'", "''", "'T'", "-", "[", "#", "é", "%"]):
        try:
            strftime, java = date_patterns(pattern)
        except ValueError as error:
            assert str(error).endswith("."), pattern
            continue
        assert date_patterns(java) == (strftime, java), pattern
        assert "%" not in datetime(2020, 8, 20).strftime(strftime), pattern


def test_an_expression_holds_no_mark_of_the_user_s():
    escape = re.compile(r"\$\{literal\('([%0-9]+)'\):urlDecode\(\)\}")
    for text in random_texts(["$", "#", "{", "}", "a", "'", "\\", "é"]):
        written = expression(text)
        assert not set("$#") & set(escape.sub("", written))
        assert escape.sub(lambda found: unquote(found[1]), written) == text


@pytest.mark.parametrize(
    ("text", "written"),
    [("#{a}", "##{a}"), ("##{a} #b ${c}", "####{a} #b ${c}"), ("#{a", "#{a"), ("a#}", "a#}")],
)
def test_a_parameter_reference_is_escaped_in_plain_text(text, written):
    assert plain(text) == written
