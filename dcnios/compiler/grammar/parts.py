"""This module reads the keys of a record's parts and of their values."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from dcnios.compiler.grammar.model import (
    Calculated,
    GrammarExpression,
    Part,
    Quoting,
    StringType,
    ValueType,
    can_be_searched,
    codec_of,
)
from dcnios.compiler.grammar.sections import HoconSection
from dcnios.sidecar.codecs.errors import BadValue
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH
from dcnios.sidecar.types.binary import MAX_INTEGER_BYTES, BinaryIntegerType, BytesType
from dcnios.sidecar.types.date_patterns import DatePattern
from dcnios.sidecar.types.dates import BASE_YEAR, DateType, format_iso, parse_iso
from dcnios.sidecar.types.numbers import DecimalType, IntegerType

_MAX_FRACTIONAL_DIGITS = 100
_MAX_BASE_YEAR = 9900
_BYTE_ORDERS: dict[str, Literal["big", "little"]] = {
    **dict.fromkeys(("BIG_ENDIAN", "BIG-ENDIAN", "MSBF"), "big"),
    **dict.fromkeys(("LITTLE_ENDIAN", "LITTLE-ENDIAN", "LSBF"), "little"),
}

_PADDED_SIDES = {"left": "right", "right": "left", "": "both"}


def _read_null_input(section: HoconSection, value: ValueType) -> str | None:
    text = section.optional_text("null-input-value")
    try:
        return None if text is None else _as_in_a_record(text, value)
    except BadValue as error:
        section.report("null-input-value", f"Expected {error.expected}, found '{text}'.")
        return None


def _as_in_a_record(text: str, value: ValueType) -> str | None:
    match value:
        case StringType():
            return text
        case IntegerType(bits=bits):
            return IntegerType(bits=bits).parse(text)
        case BinaryIntegerType():
            return IntegerType(bits=64).parse(text)
        case DecimalType(exact=exact):
            return DecimalType(exact=exact).parse(text)
        case DateType(with_time=with_time):
            return _iso(text, with_time)
        case BytesType():
            return value.parse(value.format(text.replace(" ", "") if value.as_hex else text))


def _iso(text: str, with_time: bool) -> str:
    try:
        spelt = format_iso(parse_iso(text))
    except ValueError:
        spelt = ""
    if not spelt or not (with_time or spelt.startswith(f"{text}T")):
        raise BadValue(f"a date such as 2020-08-20{'T00:00:00Z' if with_time else ''}")
    return spelt if with_time else text


def _integer(section: HoconSection, bits: int | None) -> ValueType:
    return IntegerType(int(section.one_of("base", ("8", "10", "16"), "10")), bits)


def _decimal(section: HoconSection, exact: bool) -> ValueType:
    point, grouping = section.text("decimal-separator", "."), section.text("grouping-separator", "")
    for key, mark in (("decimal-separator", point), ("grouping-separator", grouping or ",")):
        if len(mark) != 1 or mark.isalnum() or mark in "+-\r\n":
            section.report(key, f"Expected one character that is no letter, digit or sign, found '{mark}'.")
    if point == grouping:
        section.report("grouping-separator", f"'{point}' is the decimal-separator too. Set them apart.")
    use_grouping = section.flag("use-grouping")
    if use_grouping and not grouping:
        grouping = "." if point == "," else ","
    precision, fewest, most = (
        _digits(section, key) for key in ("fixed-precision", "min-fractional-digits", "max-fractional-digits")
    )
    if most is not None and (fewest or 0) > most:
        section.report("min-fractional-digits", f"This is more than max-fractional-digits, which is {most}.")
    implied = bool(precision) and not section.has("decimal-separator")
    return DecimalType(point, grouping, exact, precision, implied, fewest or 0, most, use_grouping)


def _digits(section: HoconSection, key: str) -> int | None:
    count = section.count(key, lowest=0, default=0)
    if count > _MAX_FRACTIONAL_DIGITS:
        section.report(key, f"Expected at most {_MAX_FRACTIONAL_DIGITS}, found '{count}'.")
    return count if section.has(key) else None


def _date(section: HoconSection, default: str, with_time: bool) -> ValueType:
    formats = [("format", section.text("format", default))]
    formats += [("alternative-formats", source) for source in section.texts("alternative-formats")]
    for key, source in formats:
        try:
            DatePattern(source)
        except ValueError as error:
            section.report(key, str(error))
    base_year = section.count("base-year", lowest=1, default=BASE_YEAR)
    if base_year > _MAX_BASE_YEAR:
        section.report("base-year", f"Expected at most {_MAX_BASE_YEAR}, found '{base_year}'.")
    return DateType(tuple(source for _, source in formats), with_time, base_year)


def _binary_integer(section: HoconSection) -> ValueType:
    return BinaryIntegerType(_BYTE_ORDERS[section.one_of("byte-order", _BYTE_ORDERS, "BIG_ENDIAN")])


_VALUE_READERS: dict[str, Callable[[HoconSection], ValueType]] = {
    "Text.String": lambda _: StringType(),
    "Text.Integer": functools.partial(_integer, bits=32),
    "Text.Long": functools.partial(_integer, bits=64),
    "Text.BigInteger": functools.partial(_integer, bits=None),
    "Text.Decimal": functools.partial(_decimal, exact=True),
    "Text.Double": functools.partial(_decimal, exact=False),
    "Text.Date": functools.partial(_date, default="uuuuMMdd", with_time=False),
    "Text.DateTime": functools.partial(_date, default="uuuuMMddHHmmss", with_time=True),
    "Binary.ByteString": lambda _: BytesType(as_hex=False),
    "Binary.HexString": lambda _: BytesType(as_hex=True),
    "Binary.Long": _binary_integer,
}


def read_part(section: HoconSection) -> Part:
    part = Part(section.name("name"), 1, StringType(), "", "both")
    kind = section.kind(("RegExpr", "Fixed", "Calculated"))
    if kind is None:
        return part
    part = _with_value(part, section.section("value", required=True))
    part = _EXTENT_READERS[kind](part, section)
    is_padded = kind != "RegExpr"
    justification = section.one_of("justification", ("left", "right"), "left" if is_padded else "")
    part = replace(
        part,
        strip_chars=section.text("strip-chars", " " if is_padded and not part.is_binary else ""),
        padded_side=_PADDED_SIDES[justification],
        justification=justification or "left",
        pad_char=section.character("pad-char") or " ",
        null_output=section.optional_text("null-output-value"),
    )
    if kind != "Calculated":
        part = replace(part, null_pattern=section.optional_pattern("null-regular-expression"))
    section.finish()
    return part


def _fixed(part: Part, section: HoconSection) -> Part:
    length = section.count("length", lowest=1)
    if isinstance(part.value, BinaryIntegerType) and length > MAX_INTEGER_BYTES:
        section.report("length", f"A Binary.Long holds at most {MAX_INTEGER_BYTES} bytes.")
    elif length > MAX_RECORD_LENGTH:
        section.report("length", f"A record holds at most {MAX_RECORD_LENGTH} characters.")
    return replace(part, extent=length)


def _matched(part: Part, section: HoconSection) -> Part:
    least, most = section.count("min-length", lowest=0, default=0), section.limit("max-length", None)
    if least > (most or MAX_RECORD_LENGTH):
        section.report("min-length", f"This is more than max-length, which is {most or MAX_RECORD_LENGTH}.")
    return replace(part, extent=section.pattern("regular-expression"), min_length=least, max_length=most)


def _calculated(part: Part, section: HoconSection) -> Part:
    length = section.expression("input-length-formula", required=True) or GrammarExpression(
        "1", section.position()
    )
    return replace(part, extent=Calculated(length, section.expression("input-exists-formula")))


_EXTENT_READERS = {"Fixed": _fixed, "RegExpr": _matched, "Calculated": _calculated}


def _with_value(part: Part, section: HoconSection | None) -> Part:
    if section is None or not (kind := section.kind(_VALUE_READERS)):
        return part
    part = replace(part, value=_VALUE_READERS[kind](section))
    encoding = "latin-1" if part.is_binary else _encoding(section)
    quoting, null_input = _quoting(section, encoding), _read_null_input(section, part.value)
    section.finish()
    return replace(part, encoding=encoding, quoting=quoting, null_input=null_input)


def _encoding(section: HoconSection) -> str:
    try:
        return codec_of(section.text("encoding", "UTF-8"))
    except ValueError as error:
        section.report("encoding", str(error))
        return "utf-8"


def _quoting(section: HoconSection, encoding: str) -> Quoting:
    texts = {key: section.character(key) for key in ("quote-char", "escape-char")}
    texts["escape-set"] = section.text("escape-set", "")
    for key, text in texts.items():
        if text and not can_be_searched(encoding):
            section.report(key, f"This is not supported with the multi-byte encoding {encoding}.")
        elif text.encode(encoding, "replace").decode(encoding) != text:
            section.report(key, f"'{text}' cannot be spelt in {encoding}.")
    quote, escape, escaped = texts.values()
    if escaped and not escape:
        section.report("escape-set", "This needs an escape-char.")
    # A quote that escapes itself is the doubled quote, which is always understood.
    return Quoting(quote) if escape == quote else Quoting(quote, escape, escaped)
