"""The keys of a part, and those that all values share."""

from dataclasses import replace

from dcnios.formats.encodings import can_be_searched, codec_of
from dcnios.formats.grammar import (
    MAX_RECORD_LENGTH,
    BinaryIntegerType,
    Calculated,
    Expression,
    Part,
    Quoting,
    StringType,
)
from dcnios.formats.section import Section
from dcnios.formats.value_types import VALUE_READERS, read_null_input
from dcnios.sidecar.types.binary import MAX_INTEGER_BYTES

_PADDED_SIDES = {"left": "right", "right": "left", "": "both"}


def read_part(section: Section) -> Part:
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


def _fixed(part: Part, section: Section) -> Part:
    length = section.count("length", lowest=1)
    if isinstance(part.value, BinaryIntegerType) and length > MAX_INTEGER_BYTES:
        section.complain("length", f"A Binary.Long holds at most {MAX_INTEGER_BYTES} bytes.")
    elif length > MAX_RECORD_LENGTH:
        section.complain("length", f"A record holds at most {MAX_RECORD_LENGTH} characters.")
    return replace(part, extent=length)


def _matched(part: Part, section: Section) -> Part:
    least, most = section.count("min-length", lowest=0, default=0), section.limit("max-length", None)
    if least > (most or MAX_RECORD_LENGTH):
        section.complain("min-length", f"This is more than max-length, which is {most or MAX_RECORD_LENGTH}.")
    return replace(part, extent=section.pattern("regular-expression"), min_length=least, max_length=most)


def _calculated(part: Part, section: Section) -> Part:
    length = section.expression("input-length-formula", required=True) or Expression("1", section.position())
    return replace(part, extent=Calculated(length, section.expression("input-exists-formula")))


_EXTENT_READERS = {"Fixed": _fixed, "RegExpr": _matched, "Calculated": _calculated}


def _with_value(part: Part, section: Section | None) -> Part:
    if section is None or not (kind := section.kind(VALUE_READERS)):
        return part
    part = replace(part, value=VALUE_READERS[kind](section))
    encoding = "latin-1" if part.is_binary else _encoding(section)
    quoting, null_input = _quoting(section, encoding), read_null_input(section, part.value)
    section.finish()
    return replace(part, encoding=encoding, quoting=quoting, null_input=null_input)


def _encoding(section: Section) -> str:
    try:
        return codec_of(section.text("encoding", "UTF-8"))
    except ValueError as error:
        section.complain("encoding", str(error))
        return "utf-8"


def _quoting(section: Section, encoding: str) -> Quoting:
    texts = {key: section.character(key) for key in ("quote-char", "escape-char")}
    texts["escape-set"] = section.text("escape-set", "")
    for key, text in texts.items():
        if text and not can_be_searched(encoding):
            section.complain(key, f"This is not supported with the multi-byte encoding {encoding}.")
        elif text.encode(encoding, "replace").decode(encoding) != text:
            section.complain(key, f"'{text}' cannot be spelt in {encoding}.")
    quote, escape, escaped = texts.values()
    if escaped and not escape:
        section.complain("escape-set", "This needs an escape-char.")
    # A quote that escapes itself is the doubled quote, which is always understood.
    return Quoting(quote) if escape == quote else Quoting(quote, escape, escaped)
