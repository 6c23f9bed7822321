"""Date patterns, and text on its way into a NiFi property."""

import random
import re
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest

from dcnios.flow.text import date_pattern, expression, plain
from dcnios.sidecar.types.date_patterns import format_time

NOW = datetime(2020, 8, 3, 14, 5, 6, 789123, UTC)
PATTERNS = {
    "yyyy-MM-dd": ("2020-08-03", "yyyy-MM-dd"),
    "uuuu/DDD": ("2020/216", "yyyy/DDD"),
    "dd'T'HH:mm:ss.SSS": ("03T14:05:06.789", "dd'T'HH:mm:ss.SSS"),
    "HH 'o''clock'": ("14 o'clock", "HH' o''clock'"),
    "''yy": ("'20", "''yy"),
    "[yy]年": ("[20]年", "'['yy']年'"),
    "dd-MMM-yyyy": ("03-Aug-2020", "dd-MMM-yyyy"),
    "EEEE d LLLL h a": ("Monday 3 August 2 PM", "EEEE d MMMM h a"),
    "ss.SSSSSSXXX": ("06.789000Z", "ss.SSS'000Z'"),
}


def random_texts(pieces):
    chance = random.Random(1)
    return ["".join(chance.choices(pieces, k=chance.randint(1, 7))) for _ in range(3000)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_date_pattern(pattern):
    assert (format_time(date_pattern(pattern), NOW), date_pattern(pattern)) == PATTERNS[pattern]


def test_the_sidecar_and_nifi_get_the_same_date_pattern():
    for pattern in random_texts(["yy", "MM", "dd", "'", "'", "''", "'T'", "-", "[", "#", "é", "%"]):
        try:
            java = date_pattern(pattern)
        except ValueError as error:
            assert str(error).endswith("."), pattern
            continue
        assert format_time(java, NOW) == format_time(pattern, NOW), pattern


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
