"""Defines the types of expressions, and what each operator and function takes, gives and compiles to.

In a template, `{0}` is an argument and `@module.name` is a helper from the sidecar's expressions package.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

from dcnios.compiler.dictionary import (
    Array,
    Branches,
    Dictionary,
    Enumeration,
    RecordType,
    Simple,
    Type,
    is_row,
)
from dcnios.compiler.expressions.syntax import Call, Name
from dcnios.sidecar.codecs.table.names import column_named

BOOLEAN, LONG, DECIMAL, DOUBLE = "Boolean", "Long", "Decimal", "Double"
STRING, BYTES, DATE_TIME = "String", "ByteString", "DateTime"
NUMBERS = (LONG, DECIMAL, DOUBLE)
ORDERED = (*NUMBERS, STRING, DATE_TIME)
BRANCH, ARRAY, NULL = "Branch", "Array", "null"
ANY = "Any"
"""This type is known only at run time, as in JSON. Its numbers are Decimals."""

PYTHON_TYPES = {
    **{STRING: "str", BOOLEAN: "bool", LONG: "int", DECIMAL: "@functions.Decimal"},
    **{BRANCH: "dict", ARRAY: "list"},
}
"""A record's value of such a Python type needs no conversion."""

WIDENINGS = {
    (LONG, DECIMAL): "@functions.to_decimal({0})",
    (LONG, DOUBLE): "@functions.double({0})",
    (DECIMAL, DOUBLE): "@functions.double({0})",
}


@dataclass(frozen=True)
class Signature:
    takes: tuple[str, ...]
    gives: str
    template: str
    can_give_null: bool = False
    shape: Type | None = None
    recording: tuple[str, str] | None = None
    """This has a type, and a quicker template for a result that goes straight into a field of that type."""


def _closed(kind: str, template: str, recording: tuple[str, str] | None = None) -> Signature:
    return Signature((kind, kind), kind, template, recording=recording)


def _arithmetic(operator: str, exact: str) -> list[Signature]:
    call = f"{exact}({{0}}, {{1}})"
    return [
        _closed(LONG, f"@functions.long({{0}} {operator} {{1}})"),
        _closed(DECIMAL, f"@functions.{call}", (DECIMAL, f"@conversions.recorded_{call}")),
        _closed(DOUBLE, f"@functions.double({{0}} {operator} {{1}})"),
    ]


def _shift_by(seconds: int) -> list[Signature]:
    return [Signature((DATE_TIME, LONG), DATE_TIME, f"@functions.shifted({{0}}, {seconds} * {{1}})")]


# The first signature that fits is taken, so narrower numbers come first.
OPERATORS: dict[str, list[Signature]] = {
    "+": [*_arithmetic("+", "add"), _closed(STRING, "({0} + {1})"), _closed(BYTES, "({0} + {1})")],
    "-": [
        *_arithmetic("-", "subtract"),
        Signature((LONG,), LONG, "@functions.long(-{0})"),
        Signature((DECIMAL,), DECIMAL, "@functions.multiply({0}, -1)"),
        Signature((DOUBLE,), DOUBLE, "(-{0})"),
    ],
    "*": _arithmetic("*", "multiply"),
    "/": [_closed(kind, f"@functions.divide_{kind.lower()}({{0}}, {{1}})") for kind in NUMBERS],
    "%": [_closed(kind, f"@functions.remainder_{kind.lower()}({{0}}, {{1}})") for kind in NUMBERS],
    "<<": [_closed(LONG, "@functions.long({0} << @functions.bit({1}))")],
    ">>": [_closed(LONG, "({0} >> @functions.bit({1}))")],
    **{
        operator: [Signature((kind, kind), BOOLEAN, f"({{0}} {operator} {{1}})") for kind in ORDERED]
        for operator in ("<", ">", "<=", ">=")
    },
    "&": [_closed(LONG, "({0} & {1})"), _closed(BOOLEAN, "({0} and {1})")],
    "^": [_closed(LONG, "({0} ^ {1})"), _closed(BOOLEAN, "({0} != {1})")],
    "|": [_closed(LONG, "({0} | {1})"), _closed(BOOLEAN, "({0} or {1})")],
    "&&": [_closed(BOOLEAN, "({0} and {1})")],
    "||": [_closed(BOOLEAN, "({0} or {1})")],
    "~": [Signature((LONG,), LONG, "(~{0})")],
    "!": [Signature((BOOLEAN,), BOOLEAN, "(not {0})")],
    "[]": [
        Signature((STRING, LONG), STRING, "@functions.substring({0}, {1}, 1)"),
        Signature((BYTES, LONG), LONG, "@functions.byte({0}, {1})"),
    ],
}

FUNCTIONS: dict[str, list[Signature]] = {
    "bitIsSet": [Signature((LONG, LONG), BOOLEAN, "({0} >> @functions.bit({1}) & 1 == 1)")],
    "min": [_closed(kind, "min({0}, {1})") for kind in ORDERED],
    "max": [_closed(kind, "max({0}, {1})") for kind in ORDERED],
    "abs": [
        Signature((LONG,), LONG, "@functions.long(abs({0}))"),
        Signature((DECIMAL,), DECIMAL, "{0}.copy_abs()"),
        Signature((DOUBLE,), DOUBLE, "abs({0})"),
    ],
    "round": [Signature((DECIMAL, LONG), DECIMAL, "@functions.rounded({0}, {1})")],
    "length": [Signature((ARRAY,), LONG, "len({0})")],
    "dtAddDays": _shift_by(86400),
    "dtAddHours": _shift_by(3600),
    "dtAddMinutes": _shift_by(60),
    "dtAddSeconds": _shift_by(1),
    "dtCreate": [Signature((LONG,) * 6, DATE_TIME, "@functions.created({0}, {1}, {2}, {3}, {4}, {5})")],
    "dtEpochSecond": [Signature((DATE_TIME,), LONG, "@functions.epoch_second({0})")],
    "strConcat": [_closed(STRING, "({0} + {1})")],
    "strLength": [Signature((kind,), LONG, "len({0})") for kind in (STRING, BYTES)],
    "strToLower": [Signature((STRING,), STRING, "{0}.lower()")],
    "strToUpper": [Signature((STRING,), STRING, "{0}.upper()")],
    "strTrimString": [Signature((STRING,), STRING, "{0}.strip(@functions.UP_TO_SPACE)")],
    "strReplace": [Signature((STRING,) * 3, STRING, "@functions.replaced({0}, {1}, {2})")],
    "strSubstring": [Signature((STRING, LONG, LONG), STRING, "@functions.substring({0}, {1}, {2})")],
    "strStartsWith": [Signature((STRING, STRING), BOOLEAN, "{0}.startswith({1})")],
    "strEndsWith": [Signature((STRING, STRING), BOOLEAN, "{0}.endswith({1})")],
    "strContains": [Signature((STRING, STRING), BOOLEAN, "({1} in {0})")],
    "strSplit": [Signature((STRING, STRING), ARRAY, "@texts.split({0}, {1})", shape=Array(Simple.STRING))],
    "strJoin": [Signature((ARRAY, STRING), STRING, "@texts.joined({0}, {1})")],
    **{
        f"strPad{side.title()}": [
            Signature((STRING, LONG), STRING, f"@texts.padded_{side}({{0}}, {{1}})"),
            Signature((STRING, LONG, STRING), STRING, f"@texts.padded_{side}({{0}}, {{1}}, {{2}})"),
        ]
        for side in ("left", "right")
    },
    "regexMatch": [Signature((STRING, STRING), BOOLEAN, "({1}.search({0}) is not None)")],
    "regexExtract": [
        Signature((STRING, STRING), STRING, "@texts.extracted({0}, {1})", can_give_null=True),
        *(
            Signature((STRING, STRING, group), STRING, "@texts.extracted({0}, {1}, {2})", can_give_null=True)
            for group in (LONG, STRING)
        ),
    ],
    "regexReplace": [Signature((STRING,) * 3, STRING, "@texts.substituted({0}, {1}, {2})")],
    "dtParse": [
        Signature((STRING,) * 2, DATE_TIME, "{1}.read({0})", can_give_null=True),
        Signature((STRING,) * 3, DATE_TIME, "{1}.read({0}, {2})", can_give_null=True),
    ],
    "dtFormat": [
        Signature((DATE_TIME, STRING), STRING, "{1}({0})"),
        Signature((DATE_TIME, STRING, STRING), STRING, "{1}(@times.in_zone({0}, {2}))"),
    ],
    "dtInZone": [Signature((DATE_TIME, STRING), DATE_TIME, "@times.in_zone({0}, {1})")],
    "now": [Signature((), DATE_TIME, "@times.now()")],
    "uuid": [Signature((), STRING, "@identifiers.random_uuid()")],
    **{
        name: [
            Signature((kind,), STRING, f"@identifiers.hashed('{name}', {{0}})") for kind in (STRING, BYTES)
        ]
        for name in ("md5", "sha1", "sha256", "sha512")
    },
    "toDateTime": [
        Signature((DATE_TIME,), DATE_TIME, "{0}"),
        Signature((STRING,), DATE_TIME, "@functions.read_time({0})"),
    ],
    "toDate": [
        Signature((DATE_TIME,), DATE_TIME, "@functions.midnight({0})"),
        Signature(
            (STRING,),
            DATE_TIME,
            "@functions.read_day({0})",
            recording=("Date", "@functions.recorded_day({0})"),
        ),
    ],
    "toLong": [
        *(Signature((kind,), LONG, "@functions.long(int({0}))") for kind in (*NUMBERS, BOOLEAN)),
        Signature((STRING,), LONG, "@functions.read_long({0})"),
    ],
    "toDecimal": [
        Signature((DECIMAL,), DECIMAL, "{0}"),
        Signature((DOUBLE,), DECIMAL, "@functions.read_decimal(repr({0}))"),
        Signature((STRING,), DECIMAL, "@functions.read_decimal({0})"),
    ],
    "toDouble": [
        Signature((DOUBLE,), DOUBLE, "{0}"),
        Signature((STRING,), DOUBLE, "@functions.double(@functions.read_decimal({0}))"),
    ],
    "toString": [
        Signature((LONG,), STRING, "str({0})"),
        Signature((DECIMAL,), STRING, "format({0}, 'f')"),
        Signature((DOUBLE,), STRING, "repr({0})"),
        Signature((STRING,), STRING, "{0}"),
        Signature((BOOLEAN,), STRING, "str({0}).lower()"),
        Signature((DATE_TIME,), STRING, "@functions.iso({0})"),
        Signature((BYTES,), STRING, "@byte_strings.to_text({0})"),
    ],
    "bytesToString": [
        Signature((BYTES,), STRING, "@byte_strings.to_text({0})"),
        Signature((BYTES, STRING), STRING, "@byte_strings.to_text({0}, {1})"),
    ],
    "stringToBytes": [
        Signature((STRING,), BYTES, "@byte_strings.from_text({0})"),
        Signature((STRING, STRING), BYTES, "@byte_strings.from_text({0}, {1})"),
    ],
    "bytesToHex": [Signature((BYTES,), STRING, "{0}.hex().upper()")],
    "hexToBytes": [Signature((STRING,), BYTES, "@byte_strings.from_hex({0})")],
    "bytesToBcd": [Signature((BYTES,), STRING, "@byte_strings.to_bcd({0})")],
    "bcdToBytes": [Signature((STRING,), BYTES, "@byte_strings.from_bcd({0})")],
    "bytesToTbcd": [Signature((BYTES,), STRING, "@byte_strings.to_tbcd({0})")],
    "tbcdToBytes": [Signature((STRING,), BYTES, "@byte_strings.from_tbcd({0})")],
}

DAY_AS_TEXT = Signature((DATE_TIME,), STRING, "{0}.date().isoformat()")

UNSUPPORTED = {
    "strExpand": "macros are not expanded in a formula",
    "msgCrc64": "the checksum that it gives is not specified",
}


@dataclass(frozen=True)
class Typed:
    """This is a part of an expression as Python, with its type."""

    python: str
    """It needs no brackets around it."""
    type: str
    nullable: str = ""
    """If the value can be null, an error calls it by this name."""
    shape: Type | None = None
    """This is its type in the data dictionary, if it comes from a record."""
    elsewhere: bool = False
    """This is true if it reads another message type than the record's, so that any test of it is false."""
    is_cell: bool = False
    """This is true for text with no declared type, which may stand for a number."""

    @property
    def recorded_as(self) -> str:
        """A day is computed with as a time, and stays a day."""
        return "Date" if self.shape is Simple.DATE else self.type

    @property
    def as_member(self) -> Type:
        """This is the type of a field that is set to this value."""
        return self.shape or (Simple(self.type) if self.type in list(Simple) else Simple.ANY)


class Scope(Protocol):
    """A scope says what the names in an expression stand for. A mistake is a ValueError."""

    dictionary: Dictionary

    def name(self, name: Name) -> Typed: ...

    def exists(self, name: Name) -> Typed: ...

    def total(self, call: Call) -> Typed:
        """Return the value of a `count` or `sum`."""


def type_name(shape: Type) -> str:
    """Return the type that an expression gives to a type of the data dictionary."""
    match shape:
        case RecordType() | Branches():
            return BRANCH
        case Array():
            return ARRAY
        case Enumeration():
            return STRING
    return DATE_TIME if shape is Simple.DATE else str(shape)


def member(dictionary: Dictionary, owner: Type, name: str, shown: str) -> Type:
    """Return the type of a member. `shown` names the owner in an error."""
    if owner is Simple.ANY:
        return owner
    if not isinstance(owner, RecordType | Branches):
        raise ValueError(f"{shown} is {a(type_name(owner))}, and has no field {name!r}")
    members = {each.name: each.type for each in owner.members}
    listed = column_named(name, members) if is_row(owner) else name
    found = members.get(listed or name) or (owner.others if isinstance(owner, RecordType) else None)
    if found is None:
        raise ValueError(f"{shown} has no {name!r}{suggestion(name, members) or choices(members)}")
    return dictionary.resolve(found)


def fits(given: str, wanted: str) -> bool:
    return given == wanted or (given, wanted) in WIDENINGS


def a(kind: str) -> str:
    return kind if kind == NULL else f"an {kind}" if kind[0] == "A" else f"a {kind}"


def suggestion(word: str, known: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]}?" if close else ""


def choices(names: Iterable[str]) -> str:
    listed = list(names)
    return f"; it has {', '.join(listed)}" if 0 < len(listed) <= 20 else ""
