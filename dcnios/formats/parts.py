"""The keys of a part and of its value."""

import functools
from collections.abc import Callable

from dcnios.formats.date_patterns import translate_date_pattern
from dcnios.formats.grammar import (
    MAX_RECORD_LENGTH,
    DateType,
    DecimalType,
    IntegerType,
    Part,
    Pattern,
    StringType,
    ValueType,
)
from dcnios.formats.regex.java import PatternError
from dcnios.formats.section import Section


def read_type(section: Section, supported: tuple[str, ...], unsupported: tuple[str, ...]) -> str | None:
    kind = section.one_of("type", supported + unsupported)
    if kind in supported:
        return kind
    if kind:
        section.complain("type", f"'{kind}' is not supported yet. Use one of: {', '.join(supported)}.")
    section.abandon()
    return None


def read_part(section: Section) -> Part:
    name = section.name("name")
    kind = read_type(section, ("RegExpr", "Fixed"), ("Calculated",))
    if kind is None:
        return Part(name, 1, StringType(), "", "both")
    extent: Pattern | int
    if kind == "Fixed":
        extent = section.count("length", lowest=1)
        if extent > MAX_RECORD_LENGTH:
            section.complain("length", f"A record holds at most {MAX_RECORD_LENGTH} characters.")
    else:
        extent = section.pattern("regular-expression")
        section.allow("min-length", "max-length")
    value = _read_value(section.section("value", required=True))
    strip_chars = section.text("strip-chars", " " if kind == "Fixed" else "")
    justification = section.one_of("justification", ("left", "right"), "left" if kind == "Fixed" else "")
    section.allow("pad-char", "null-output-value")
    section.refuse("null-regular-expression")
    section.finish()
    return Part(name, extent, value, strip_chars, _PADDED_SIDES[justification])


def _read_value(section: Section | None) -> ValueType:
    if section is None or not (kind := read_type(section, tuple(_VALUE_READERS), _BINARY_TYPES)):
        return StringType()
    value = _VALUE_READERS[kind](section)
    section.refuse("null-input-value", "quote-char", "escape-char", "escape-set")
    section.finish()
    return value


def _string(section: Section) -> ValueType:
    encoding = section.text("encoding", "UTF-8")
    if encoding.upper() not in ("UTF-8", "UTF8"):
        section.complain("encoding", f"'{encoding}' is not supported yet. Input must be UTF-8.")
    return StringType()


def _integer(section: Section, bits: int | None) -> ValueType:
    return IntegerType(int(section.one_of("base", ("8", "10", "16"), "10")), bits)


def _decimal(section: Section, exact: bool) -> ValueType:
    point, grouping = section.text("decimal-separator", "."), section.text("grouping-separator", "")
    for key, mark in (("decimal-separator", point), ("grouping-separator", grouping or ",")):
        if len(mark) != 1 or mark.isalnum() or mark in "+-\r\n":
            section.complain(key, f"Expected one character that is no letter, digit or sign, found '{mark}'.")
    if point == grouping:
        section.complain("grouping-separator", f"'{point}' is the decimal-separator too. Set them apart.")
    section.allow("min-fractional-digits", "max-fractional-digits", "use-grouping")
    section.refuse("fixed-precision")
    return DecimalType(point, grouping, exact)


def _date(section: Section, default: str, with_time: bool) -> ValueType:
    formats = [("format", section.text("format", default))]
    formats += [("alternative-formats", source) for source in section.texts("alternative-formats")]
    expressions = []
    for key, source in formats:
        try:
            expressions.append(translate_date_pattern(source))
        except PatternError as error:
            section.complain(key, str(error))
    return DateType(tuple(source for _, source in formats), tuple(expressions), with_time)


_PADDED_SIDES = {"left": "right", "right": "left", "": "both"}
_BINARY_TYPES = ("Binary.ByteString", "Binary.HexString", "Binary.Long")
_VALUE_READERS: dict[str, Callable[[Section], ValueType]] = {
    "Text.String": _string,
    "Text.Integer": functools.partial(_integer, bits=32),
    "Text.Long": functools.partial(_integer, bits=64),
    "Text.BigInteger": functools.partial(_integer, bits=None),
    "Text.Decimal": functools.partial(_decimal, exact=True),
    "Text.Double": functools.partial(_decimal, exact=False),
    "Text.Date": functools.partial(_date, default="uuuuMMdd", with_time=False),
    "Text.DateTime": functools.partial(_date, default="uuuuMMddHHmmss", with_time=True),
}
