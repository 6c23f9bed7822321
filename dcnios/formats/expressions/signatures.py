"""Every operator and function: the types that it takes and gives, and the Python that it becomes.

In a template, `{0}` is an argument and `@module.name` is a helper from the sidecar's expressions package.
"""

from dataclasses import dataclass

BOOLEAN, LONG, DECIMAL, DOUBLE = "Boolean", "Long", "Decimal", "Double"
STRING, BYTES, DATE_TIME = "String", "ByteString", "DateTime"
NUMBERS = (LONG, DECIMAL, DOUBLE)
ORDERED = (*NUMBERS, STRING, DATE_TIME)
TYPES = (*ORDERED, BOOLEAN, BYTES)
BRANCH, ARRAY, NULL = "Branch", "Array", "null"
ANY = "Any"
"""Known only at run time, as in JSON. Its numbers are Decimals."""

PYTHON_TYPES = {
    **{STRING: "str", BOOLEAN: "bool", LONG: "int", DECIMAL: "@numbers.Decimal"},
    **{BRANCH: "dict", ARRAY: "list"},
}
"""A record's value of such a Python type needs no conversion."""

WIDENINGS = {
    (LONG, DECIMAL): "@numbers.to_decimal({0})",
    (LONG, DOUBLE): "@numbers.double({0})",
    (DECIMAL, DOUBLE): "@numbers.double({0})",
}


@dataclass(frozen=True)
class Signature:
    takes: tuple[str, ...]
    gives: str
    template: str


def _closed(kind: str, template: str) -> Signature:
    return Signature((kind, kind), kind, template)


def _arithmetic(operator: str, exact: str) -> list[Signature]:
    return [
        _closed(LONG, f"@numbers.long({{0}} {operator} {{1}})"),
        _closed(DECIMAL, f"@numbers.{exact}({{0}}, {{1}})"),
        _closed(DOUBLE, f"@numbers.double({{0}} {operator} {{1}})"),
    ]


def _shift_by(seconds: int) -> list[Signature]:
    return [Signature((DATE_TIME, LONG), DATE_TIME, f"@times.shifted({{0}}, {seconds} * {{1}})")]


# The first signature that fits is taken, so narrower numbers come first.
OPERATORS: dict[str, list[Signature]] = {
    "+": [*_arithmetic("+", "add"), _closed(STRING, "({0} + {1})"), _closed(BYTES, "({0} + {1})")],
    "-": [
        *_arithmetic("-", "subtract"),
        Signature((LONG,), LONG, "@numbers.long(-{0})"),
        Signature((DECIMAL,), DECIMAL, "@numbers.multiply({0}, -1)"),
        Signature((DOUBLE,), DOUBLE, "(-{0})"),
    ],
    "*": _arithmetic("*", "multiply"),
    "/": [_closed(kind, f"@numbers.divide_{kind.lower()}({{0}}, {{1}})") for kind in NUMBERS],
    "%": [_closed(kind, f"@numbers.remainder_{kind.lower()}({{0}}, {{1}})") for kind in NUMBERS],
    "<<": [_closed(LONG, "@numbers.long({0} << @numbers.bit({1}))")],
    ">>": [_closed(LONG, "({0} >> @numbers.bit({1}))")],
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
        Signature((STRING, LONG), STRING, "@texts.substring({0}, {1}, 1)"),
        Signature((BYTES, LONG), LONG, "@texts.byte({0}, {1})"),
    ],
}

FUNCTIONS: dict[str, list[Signature]] = {
    "bitIsSet": [Signature((LONG, LONG), BOOLEAN, "({0} >> @numbers.bit({1}) & 1 == 1)")],
    "min": [_closed(kind, "min({0}, {1})") for kind in ORDERED],
    "max": [_closed(kind, "max({0}, {1})") for kind in ORDERED],
    "abs": [
        Signature((LONG,), LONG, "@numbers.long(abs({0}))"),
        Signature((DECIMAL,), DECIMAL, "{0}.copy_abs()"),
        Signature((DOUBLE,), DOUBLE, "abs({0})"),
    ],
    "round": [Signature((DECIMAL, LONG), DECIMAL, "@numbers.rounded({0}, {1})")],
    "length": [Signature((ARRAY,), LONG, "len({0})")],
    "dtAddDays": _shift_by(86400),
    "dtAddHours": _shift_by(3600),
    "dtAddMinutes": _shift_by(60),
    "dtAddSeconds": _shift_by(1),
    "dtCreate": [Signature((LONG,) * 6, DATE_TIME, "@times.created({0}, {1}, {2}, {3}, {4}, {5})")],
    "dtEpochSecond": [Signature((DATE_TIME,), LONG, "@times.epoch_second({0})")],
    "strConcat": [_closed(STRING, "({0} + {1})")],
    "strLength": [Signature((kind,), LONG, "len({0})") for kind in (STRING, BYTES)],
    "strToLower": [Signature((STRING,), STRING, "{0}.lower()")],
    "strToUpper": [Signature((STRING,), STRING, "{0}.upper()")],
    "strTrimString": [Signature((STRING,), STRING, "@texts.trimmed({0})")],
    "strReplace": [Signature((STRING,) * 3, STRING, "@texts.replaced({0}, {1}, {2})")],
    "strSubstring": [Signature((STRING, LONG, LONG), STRING, "@texts.substring({0}, {1}, {2})")],
    "strStartsWith": [Signature((STRING, STRING), BOOLEAN, "{0}.startswith({1})")],
    "strEndsWith": [Signature((STRING, STRING), BOOLEAN, "{0}.endswith({1})")],
    "strContains": [Signature((STRING, STRING), BOOLEAN, "({1} in {0})")],
    "toDateTime": [
        Signature((DATE_TIME,), DATE_TIME, "{0}"),
        Signature((STRING,), DATE_TIME, "@times.read_time({0})"),
    ],
    "toDate": [
        Signature((DATE_TIME,), DATE_TIME, "@times.midnight({0})"),
        Signature((STRING,), DATE_TIME, "@times.read_day({0})"),
    ],
    "toLong": [
        *(Signature((kind,), LONG, "@numbers.long(int({0}))") for kind in (*NUMBERS, BOOLEAN)),
        Signature((STRING,), LONG, "@numbers.read_long({0})"),
    ],
    "toDecimal": [
        Signature((DECIMAL,), DECIMAL, "{0}"),
        Signature((DOUBLE,), DECIMAL, "@numbers.read_decimal(repr({0}))"),
        Signature((STRING,), DECIMAL, "@numbers.read_decimal({0})"),
    ],
    "toDouble": [
        Signature((DOUBLE,), DOUBLE, "{0}"),
        Signature((STRING,), DOUBLE, "@numbers.double(@numbers.read_decimal({0}))"),
    ],
    "toString": [
        Signature((LONG,), STRING, "str({0})"),
        Signature((DECIMAL,), STRING, "format({0}, 'f')"),
        Signature((DOUBLE,), STRING, "repr({0})"),
        Signature((STRING,), STRING, "{0}"),
        Signature((BOOLEAN,), STRING, "str({0}).lower()"),
        Signature((DATE_TIME,), STRING, "@times.iso({0})"),
    ],
}

DAY_AS_TEXT = Signature((DATE_TIME,), STRING, "{0}.date().isoformat()")

UNSUPPORTED = {
    "strExpand": "macros are not expanded in a formula",
    "msgCrc64": "the checksum that it gives is not specified",
}
