"""The expression that builds what shows, without reading them, that a run's lines would read back."""

from collections.abc import Sequence

from dcnios.formats.date_patterns import date_tokens
from dcnios.formats.generate.module import Module, constant
from dcnios.formats.generate.patterns import DelimitedPatterns, RecordPatterns, patterns_of
from dcnios.formats.generate.runs import record_start, run_layout
from dcnios.formats.generate.values import converter
from dcnios.formats.grammar import (
    MAX_RECORD_LENGTH,
    DateType,
    DecimalType,
    Grammar,
    IntegerType,
    Part,
    Quoting,
    Record,
    StringType,
)
from dcnios.formats.regex.charsets import ANY, Charset
from dcnios.formats.regex.python import Renderer
from dcnios.formats.regex.tree import Chars, Repeat

_WIDEST_NUMBER = 500


def assurance(grammar: Grammar, module: Module, record: Record, rivals: Sequence[Record]) -> str | None:
    """`rivals` are looked for before the record. None unless the record is one line, read by itself."""
    patterns = patterns_of(record, grammar)
    if grammar.is_bytewise or not patterns.ends_line or not run_layout(record, grammar):
        return None
    if any(part.quoting != Quoting() for part in record.parts):
        return None
    start = record_start(patterns, grammar, rivals)
    if not start.stays_in_line:
        return None
    separator = (patterns.separator_char or "") if isinstance(patterns, DelimitedPatterns) else ""
    readings = ", ".join(_reading(module, patterns, part, separator) for part in record.parts)
    arguments = f"{constant(Renderer()(start.pattern))}, {start.reach}, {MAX_RECORD_LENGTH}"
    return f"writing_assurance.Assurance([{readings}], {arguments})"


def _reading(module: Module, patterns: RecordPatterns, part: Part, separator: str) -> str:
    delimiters = "" if patterns.is_line_ending(part) else separator + "\r\n"
    is_clear = part.pad_char not in delimiters
    facts = (
        delimiters,
        _content(patterns, part, separator),
        is_clear and (_keeps_numerals(part, separator) or _keeps_dates(part, separator)),
        _stripped(part) if is_clear and delimiters else None,
    )
    return f"writing_assurance.Reading({converter(module, part)}, *{constant(facts)})"


def _content(patterns: RecordPatterns, part: Part, separator: str) -> str | None:
    content = patterns.content(part)
    if isinstance(part.extent, int) or patterns.is_line_ending(part):
        return None
    if isinstance(content, Repeat) and isinstance(content.item, Chars):
        takes_any = content.item.members | Charset.of(separator + "\r\n") == ANY
        if takes_any and (content.least, content.most) == (0, None):
            return None
    return Renderer()(content)


def _keeps_numerals(part: Part, separator: str) -> bool:
    value = part.value
    if isinstance(value, DecimalType) and value.exact and value.point in (".", ","):
        marks = {"-", ".", value.point}
        if value.grouping in marks - {"."} or (value.implied_point and value.point != "."):
            return False
    elif isinstance(value, IntegerType):
        marks = {"-"}
    else:
        return False
    width = part.extent if isinstance(part.extent, int) else part.min_length
    is_padded_plainly = part.pad_char in ("0", " ") and width <= _WIDEST_NUMBER
    is_untouched = marks.isdisjoint(part.strip_chars + separator) and not separator.isdigit()
    return is_padded_plainly and is_untouched and not part.null_pattern


def _keeps_dates(part: Part, separator: str) -> bool:
    if not isinstance(part.value, DateType) or part.null_pattern or part.pad_char != " ":
        return False
    tokens = date_tokens(part.value.formats[0])
    if not part.value.with_time and any(letters[:1] == "H" for letters, _ in tokens):
        return False
    pattern = "".join(map("".join, tokens))
    is_unstripped = {pattern[0], pattern[-1]}.isdisjoint(part.strip_chars)
    return is_unstripped and not (separator and (separator.isalnum() or separator in pattern))


def _stripped(part: Part) -> str | None:
    """None unless the part is plain text, and reading takes off whatever padding it is given."""
    if not (isinstance(part.value, StringType) and part.is_plain):
        return None
    if isinstance(part.extent, int) or part.min_length:
        side = "left" if part.justification == "right" else "right"
        if part.pad_char not in part.strip_chars or part.padded_side not in (side, "both"):
            return None
    return part.strip_chars
