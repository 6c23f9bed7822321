"""Translates Java's DateTimeFormatter patterns into regular expressions with a named group for each field."""

import re
from dataclasses import dataclass

from dcnios.formats.regex.java import MAX_NESTING, PatternError
from dcnios.formats.regex.python import escape
from dcnios.sidecar.records.date_lanes import MONTHS
from dcnios.sidecar.records.dates import WEEKDAYS


@dataclass(frozen=True)
class _Field:
    meaning: str
    group: str
    pattern: str
    numeric: bool = False
    varies: bool = False
    frame: str = "{}"


def _digits(meaning: str, group: str, fewest: int, most: int) -> _Field:
    return _Field(meaning, group, f"[0-9]{{{fewest},{most}}}", numeric=True, varies=fewest != most)


def _words(meaning: str, group: str, words: tuple[str, ...], length: int | None = None) -> _Field:
    return _Field(meaning, group, f"(?ai:{'|'.join(word[:length] for word in words)})")


def _known_fields() -> dict[str, _Field]:
    fields = {
        "a": _words("AM or PM", "half", ("am", "pm")),
        **{"G" * count: _words("era", "era", ("ad",)) for count in (1, 2, 3)},
        **{
            letters: _Field("offset", "offset", "[+-][0-9]{2}:[0-9]{2}", frame="GMT{}?")
            for letters in ("OOOO", "ZZZZ")
        },
        "EEEE": _words("weekday", "weekday", WEEKDAYS),
        **{"E" * count: _words("weekday", "weekday", WEEKDAYS, 3) for count in (1, 2, 3)},
        **{"D" * count: _digits("day of the year", "day_of_year", count, 3) for count in (1, 2, 3)},
        **{"S" * count: _digits("fraction", "fraction", count, count) for count in range(1, 10)},
    }
    for letter in "uy":
        fields |= {letter * count: _digits("year", "year", count, 4) for count in (1, 3, 4)}
        fields[letter * 2] = _digits("year", "short_year", 2, 2)
    for letter in "ML":
        fields[letter * 3] = _words("month", "month_name", MONTHS, 3)
        fields[letter * 4] = _words("month", "month_name", MONTHS)
    for letter, meaning, group in (
        ("M", "month", "month"),
        ("L", "month", "month"),
        ("d", "day", "day"),
        ("H", "hour", "hour"),
        ("k", "hour", "hour_from_1"),
        ("K", "hour", "hour_of_half"),
        ("h", "hour", "hour_of_half_from_1"),
        ("m", "minute", "minute"),
        ("s", "second", "second"),
    ):
        fields |= {letter * count: _digits(meaning, group, count, 2) for count in (1, 2)}
        fields[f"pp{letter}"] = _Field(
            meaning, group, "[0-9]{1,2}", frame="(?: (?=[0-9](?![0-9]))|(?=[0-9]{{2}})){}"
        )
    offsets = {"x": "[+-][0-9]{2}(?:[0-9]{2})?", "xx": "[+-][0-9]{4}", "xxx": "[+-][0-9]{2}:[0-9]{2}"}
    offsets |= {"xxxx": offsets["xx"], "xxxxx": offsets["xxx"]}
    offsets |= {letters.upper(): f"Z|{pattern}" for letters, pattern in offsets.items()}
    offsets |= {"Z": offsets["xx"], "ZZ": offsets["xx"], "ZZZ": offsets["xx"], "ZZZZZ": offsets["XXX"]}
    return fields | {letters: _Field("offset", "offset", pattern) for letters, pattern in offsets.items()}


_FIELDS = _known_fields()
_TOKEN = re.compile(r"(?s)(?P<letters>(?:pp)?([A-Za-z])\2*)|'(?P<quoted>(?:[^']|'')*)'|.")
_ADVICE = {
    "Y": " It is the week-based year; the calendar year is 'uuuu'.",
    **dict.fromkeys("zVvO", " Zone names cannot be read; an offset is 'XXX'."),
}
_NEEDS = {"fraction": "second", "second": "minute", "minute": "hour"}


def translate_date_pattern(source: str) -> str:
    """Raises PatternError."""
    pieces = []
    fields: dict[str, _Field] = {}
    optional: set[str] = set()
    depth = 0
    width_is_open = False
    for token in _TOKEN.finditer(source):
        if token["letters"]:
            field = _field(token["letters"], fields)
            if field.varies and width_is_open:
                raise PatternError(f"Nothing shows where '{token[0]}' begins. Double the letters before it.")
            width_is_open = field.numeric and (field.varies or width_is_open)
            fields[field.meaning] = field
            if depth:
                optional.add(field.meaning)
            pieces.append(field.frame.format(f"(?P<{field.group}>{field.pattern})"))
        elif token[0] in ("[", "]"):
            depth += 1 if token[0] == "[" else -1
            if not 0 <= depth <= MAX_NESTING:
                raise PatternError("The date pattern's square brackets do not pair up, or nest too deep.")
            pieces.append("(?:" if token[0] == "[" else ")?")
        else:
            width_is_open = False
            pieces.append("".join(map(escape, _literal(token))))
    _check_complete(fields, optional)
    return "".join(pieces) + ")?" * depth


def date_tokens(source: str) -> tuple[tuple[str, str], ...]:
    """Of a valid pattern, with all its optional sections: a run of one letter, or else literal text."""
    tokens = (token for token in _TOKEN.finditer(source) if token[0] not in ("[", "]"))
    return tuple((token[0], "") if token["letters"] else ("", _literal(token)) for token in tokens)


def _field(letters: str, earlier: dict[str, _Field]) -> _Field:
    if letters not in _FIELDS:
        raise PatternError(f"'{letters}' in a date pattern is not supported.{_ADVICE.get(letters[0], '')}")
    field = _FIELDS[letters]
    if field.meaning in earlier:
        raise PatternError(
            f"The date pattern gives the {field.meaning} twice, the second time as '{letters}'."
        )
    return field


def _literal(token: re.Match[str]) -> str:
    if token["quoted"] is not None:
        return token["quoted"].replace("''", "'") or "'"
    if token[0] == "'":
        raise PatternError("The date pattern has a quote that is never closed.")
    if token[0] in "{}#":
        raise PatternError(f"'{token[0]}' is reserved in date patterns. Put it in single quotes.")
    return token[0]


def _check_complete(fields: dict[str, _Field], optional: set[str]) -> None:
    by_ordinal = "day of the year" in fields
    if by_ordinal and {"month", "day"} & fields.keys():
        raise PatternError("'D' is the day of the year; the day of the month is 'd'.")
    for meaning in ("year", "day of the year") if by_ordinal else ("year", "month", "day"):
        if meaning not in fields or meaning in optional:
            advice = " The month is 'M'; 'm' is the minute." if meaning == "month" else ""
            raise PatternError(f"The date pattern must always give the {meaning}.{advice}")
    for meaning, needed in _NEEDS.items():
        if meaning in fields and needed not in fields:
            raise PatternError(f"The date pattern gives the {meaning} but not the {needed}.")
    if ("hour" in fields and fields["hour"].group.startswith("hour_of_half")) != ("AM or PM" in fields):
        raise PatternError("A 12-hour clock needs both 'h' and 'a'. The 24-hour clock is 'H', with no 'a'.")
