"""Mistakes that show when the keys of one record are taken together."""

from collections.abc import Iterator, Sequence

from dcnios.errors import Problem
from dcnios.formats.formulas import compile_over
from dcnios.formats.grammar import (
    Calculated,
    DelimitedRecord,
    Expression,
    Grammar,
    ListTerminal,
    MultiPart,
    Part,
    Pattern,
    Record,
)
from dcnios.formats.regex import tree
from dcnios.sidecar.records.errors import visible


def find_record_errors(record: Record, grammar: Grammar) -> Iterator[Problem]:
    if _can_read_nothing(record):
        advice = "a terminator" if isinstance(record, DelimitedRecord) else "a part that cannot be empty"
        yield Problem(record.position, "name", f"'{record.name}' can match no text at all. Give it {advice}.")
    for index, part in enumerate(record.parts):
        if isinstance(part.extent, Calculated):
            yield from _formula_errors(
                "input-length-formula", part.extent.length, record.parts, index, "Long"
            )
            yield from _formula_errors(
                "input-exists-formula", part.extent.exists, record.parts, index, "Boolean"
            )
    if isinstance(record, MultiPart):
        yield from _formula_errors("token-group-length-formula", record.length, record.parts, None, "Long")
    if grammar.is_bytewise:
        for pattern in filter(_names_more_than_bytes, _patterns(record)):
            message = f"This grammar is read as bytes, so spell '{pattern.source}' with \\x00 to \\xFF."
            yield Problem(record.position, "name", visible(message))


def _formula_errors(
    key: str, expression: Expression | None, parts: Sequence[Part], index: int | None, wanted: str
) -> Iterator[Problem]:
    """`index` is that of the first part which is still unread."""
    if expression is None:
        return
    try:
        uses = compile_over(expression, parts, wanted).uses
    except ValueError as error:
        reason = str(error)
        yield Problem(
            expression.position, key, reason[0].upper() + reason[1:] + ("" if reason.endswith("?") else ".")
        )
        return
    for part in () if index is None else parts[index:]:
        if part.name in uses:
            message = f"'{part.name}' has not been read yet. A formula can use only the parts before its own."
            yield Problem(expression.position, key, message)


def _can_read_nothing(record: Record) -> bool:
    extents = [record.detection] if not record.parts or isinstance(record, MultiPart) else []
    if isinstance(record, DelimitedRecord):
        extents += [record.terminator, record.separator] if len(record.parts) > 1 else [record.terminator]
    parts = [part.extent for part in record.parts]
    if isinstance(record, ListTerminal):
        parts.append(record.detection)
    return all(isinstance(extent, Pattern) and tree.can_be_empty(extent.tree) for extent in extents + parts)


def _patterns(record: Record) -> list[Pattern]:
    delimiters = [record.separator, record.terminator] if isinstance(record, DelimitedRecord) else []
    extents = [part.extent for part in record.parts if isinstance(part.extent, Pattern)]
    return [record.detection, *delimiters, *extents]


def _names_more_than_bytes(pattern: Pattern) -> bool:
    classes = (node for node in tree.walk(pattern.tree) if isinstance(node, tree.Chars))
    return any(char > "\xff" for node in classes for char in node.named)
