"""Finds the records that can be read many at a time, with the same result as field by field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dcnios.formats.generate.module import Constant, Module, constant
from dcnios.formats.generate.patterns import DelimitedPatterns, RecordPatterns, patterns_of
from dcnios.formats.grammar import (
    MAX_RECORD_LENGTH,
    Calculated,
    Grammar,
    MultiPart,
    Pattern,
    Quoting,
    Record,
    Separated,
)
from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import ANY, Charset
from dcnios.formats.regex.delimiters import NEWLINE, is_class_repeat
from dcnios.formats.regex.python import Renderer
from dcnios.formats.regex.tree import Atomic, Chars, Either, End, Lookahead, Node, Repeat, Series

_CR = tree.literal("\r")


@dataclass(frozen=True)
class RunLayout:
    """A class of the sidecar's `runs`, the pattern of one record, and the class's further arguments."""

    sort: str
    record: Node
    arguments: tuple[Constant, ...]

    def expression(self, module: Module, fields: str) -> str:
        arguments = [constant(Renderer()(self.record)), fields, *map(constant, self.arguments)]
        return f"{module.runtime('runs', self.sort)}({', '.join(arguments)})"


@dataclass(frozen=True)
class RecordStart:
    """What shows that a record comes next. A first part `reach` long decides it."""

    pattern: Node
    reach: int
    stays_in_line: bool


def record_start(patterns: RecordPatterns, grammar: Grammar, rivals: Sequence[Record]) -> RecordStart:
    """`rivals` are looked for before the record."""
    others = [patterns_of(rival, grammar).detection for rival in rivals]
    pattern = tree.series(*(Lookahead(other, negative=True) for other in others), patterns.detection)
    detections = [patterns.detection, *others]
    is_separated = isinstance(patterns, DelimitedPatterns) and patterns.separator_char and patterns.parts[1:]
    reach = max(map(_reach, detections)) - bool(is_separated)
    return RecordStart(pattern, reach, all(map(_stays_in_line, detections)))


def run_layout(record: Record, grammar: Grammar, rivals: Sequence[Record] = ()) -> RunLayout | None:
    if not record.parts or record.actions or record.references:
        return None
    if any(isinstance(part.extent, Calculated) for part in record.parts):
        return None
    patterns = [record.detection, *(part.extent for part in record.parts)]
    if any(isinstance(pattern, Pattern) and tree.looks_back(pattern.tree) for pattern in patterns):
        return None
    own = patterns_of(record, grammar)
    start = record_start(own, grammar, rivals)
    if rivals and not (own.ends_line and start.stays_in_line):
        return None
    if isinstance(record, Separated):
        return _separated(record, grammar, start)
    if isinstance(record, MultiPart) and not record.length:
        return _fixed(own, start)
    return None


def _separated(record: Separated, grammar: Grammar, start: RecordStart) -> RunLayout | None:
    # A record that holds no quote or escape reads as if the grammar had none. Others are left out of runs.
    marks = "".join(part.quoting.quote + part.quoting.escape for part in record.parts)
    bare = replace(record, parts=tuple(replace(part, quoting=Quoting()) for part in record.parts))
    patterns = DelimitedPatterns(bare, grammar.is_bytewise, grammar.is_binary)
    separator, terminator = patterns.separator_char, patterns.stop
    if not separator or not terminator or separator in (terminator, "\r", "\n"):
        return None
    if not patterns.has_plain_terminator() or not _detects_within_record(patterns):
        return None
    if (terminator == "\n") != (patterns.terminator == NEWLINE):
        return None
    if marks and (grammar.is_bytewise or {separator, terminator, "\r"} & set(marks)):
        return None
    contents = [patterns.content(part) for part in patterns.parts]
    if not all(map(_matches_one_way, contents)) or any(tree.can_meet(each, terminator) for each in contents):
        return None
    if any(tree.can_meet(each, separator) and _length(each) is None for each in contents[:-1]):
        return None
    excluded = Charset.of(separator + marks + ("\r" if patterns.ends_line else ""))
    fields = [_without(content, excluded) for content in contents]
    body = [item for field in fields for item in (patterns.separator, field)][1:]
    whole = tree.series(Lookahead(start.pattern), *body, patterns.terminator)
    if set(fields) == {Repeat(Chars(ANY - Charset.of(separator + "\r\n")), 0, None)} and patterns.ends_line:
        return RunLayout("OpenRun", whole, (separator, Renderer()(start.pattern), start.reach))
    return RunLayout("SeparatedRun", whole, (separator, terminator))


def _fixed(patterns: RecordPatterns, start: RecordStart) -> RunLayout | None:
    contents = [patterns.content(part) for part in patterns.parts]
    ending: list[Node] = []
    if patterns.ends_line:
        if contents.pop() != tree.either(NEWLINE, End(of_line=False)):
            return None
        if any(tree.can_meet(content, "\n") for content in contents):
            return None
        ending = [NEWLINE]
    lengths = tuple(length for content in contents if (length := _length(content)))
    if not lengths or len(lengths) < len(contents) or not _detects_within_record(patterns):
        return None
    if ending:
        # Or a line that is one character short would be filled up by the first half of its CRLF.
        contents[-1] = _without(contents[-1], _CR.members)
    return RunLayout("FixedRun", tree.series(Lookahead(start.pattern), *contents, *ending), (lengths,))


def _detects_within_record(patterns: RecordPatterns) -> bool:
    """A run sees less of the input than a single record does. That must not turn a miss into a match."""
    asserts = any(isinstance(node, Lookahead | End | Atomic) for node in tree.walk(patterns.detection))
    return not asserts or (patterns.ends_line and not tree.can_meet(patterns.detection, "\n"))


def _reach(detection: Node) -> int:
    """How much of a line it can look at."""
    is_plain = all(isinstance(node, Chars | Either | Repeat | Series) for node in tree.walk(detection))
    length = tree.only_length(detection) if is_plain else None
    return MAX_RECORD_LENGTH if length is None else length


def _stays_in_line(detection: Node) -> bool:
    if tree.looks_back(detection) or tree.can_meet(detection, "\n"):
        return False
    return End(of_line=False) not in tree.walk(detection)


def _without(node: Node, excluded: Charset) -> Node:
    if isinstance(node, Chars):
        return Chars(node.members - excluded)
    return tree.with_children(node, lambda child: _without(child, excluded))


def _length(node: Node) -> int | None:
    """None unless the pattern is a row of classes with one length."""
    if isinstance(node, Series):
        lengths = list(map(_length, node.items))
        return None if None in lengths else sum(filter(None, lengths))
    if isinstance(node, Repeat) and node.least == node.most:
        length = _length(node.item)
        return length and length * node.least
    return 1 if isinstance(node, Chars) else None


def _matches_one_way(node: Node) -> bool:
    """In a pattern for a whole record, the ways in which its fields can match would multiply."""
    items = node.items if isinstance(node, Series) else (node,)
    varying = [item for item in items if _length(item) is None]
    return len(varying) <= 1 and all(map(is_class_repeat, varying))
