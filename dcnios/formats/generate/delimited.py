"""The patterns that read a Separated record: field by field, and as a run of many records."""

from dataclasses import dataclass, replace

from dcnios.formats.grammar import Part, Pattern, Separated
from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import ANY, DOT, Charset
from dcnios.formats.regex.python import Renderer
from dcnios.formats.regex.tree import Atomic, Chars, End, Lookahead, Node, Repeat, Series
from dcnios.sidecar.records.errors import quoted

_CR, _LF = tree.literal("\r"), tree.literal("\n")
_OPTIONAL_CR = Repeat(_CR, 0, 1)
_NEWLINE = tree.series(_OPTIONAL_CR, _LF)
_NOT_INSIDE_CRLF = r"(?!(?<=\r)\n)"


@dataclass(frozen=True)
class FieldPatterns:
    content: str
    delimiter: str
    expected: str
    expected_delimiter: str


@dataclass(frozen=True)
class RunPatterns:
    record: str
    separator: str
    terminator: str


class Delimited:
    def __init__(self, record: Separated) -> None:
        self._record = record
        self._terminator = _accepting_crlf(record.terminator.tree)
        self._ends_line = tree.can_meet(self._terminator, "\n")
        self._stop = "\n" if self._ends_line else _single_character(self._terminator)
        self._separator = _accepting_crlf(_stopping_at(record.separator.tree, self._stop))
        self._separator_char = "\n" if self._separator == _NEWLINE else _single_character(self._separator)
        self.detection = _accepting_crlf(_stopping_at(record.detection.tree, self._stop))
        self._contents = [self._content(part) for part in record.parts]

    def expected(self) -> str:
        detection = self._record.detection
        text = tree.literal_text(detection.tree)
        start = f"starting with {quoted(text)}" if text else f"matching {quoted(detection.source)}"
        return f"{self._record.name} ({start})"

    def fields(self, render: Renderer) -> list[FieldPatterns]:
        guard = _NOT_INSIDE_CRLF if self._ends_line or self._separator == _NEWLINE else ""
        parts = self._record.parts
        fields = []
        for part, content, following in zip(parts, self._contents, (*parts[1:], None), strict=True):
            if following:
                delimiter = render(self._separator) + (guard if tree.can_meet(self._separator, "\r") else "")
                expected = f"{_described(self._record.separator)} and then {following.name}"
            else:
                delimiter = render(tree.either(self._terminator, End(of_line=False)))
                plain = self._terminator == _NEWLINE
                expected = "the end of the line" if plain else _described(self._record.terminator)
            if not self._takes_anything(part):
                # The fault may be that the field's own pattern stopped short.
                expected += f" after {_described(part.extent)}"
            fields.append(
                FieldPatterns(render(content) + guard, delimiter, _described(part.extent), expected)
            )
        return fields

    def whole(self, render: Renderer) -> str:
        body = "".join(field.content + field.delimiter for field in self.fields(render))
        return render(Lookahead(self.detection)) + body

    def run(self) -> RunPatterns | None:
        """None unless splitting at the delimiters is sure to give what reading field by field gives."""
        separator, terminator = self._separator_char, self._stop
        if not separator or not terminator or separator in (terminator, "\r", "\n"):
            return None
        if not self._has_plain_terminator():
            return None
        if not self._detects_within_record(terminator) or not all(map(_matches_one_way, self._contents)):
            return None
        if any(tree.can_meet(content, terminator) for content in self._contents):
            return None
        inner = self._contents[:-1]
        if any(tree.can_meet(content, separator) and not _has_one_length(content) for content in inner):
            return None
        excluded = Charset.of(separator + ("\r" if self._ends_line else ""))
        render = Renderer()
        body = render(self._separator).join(render(_without(content, excluded)) for content in self._contents)
        record = render(Lookahead(self.detection)) + body + render(self._terminator)
        return RunPatterns(record, separator, terminator)

    def _content(self, part: Part) -> Node:
        if isinstance(part.extent, int):
            return Repeat(
                _stopping_at(Chars(ANY), "\n" if self._ends_line else None), part.extent, part.extent
            )
        content = _stopping_at(part.extent.tree, self._stop)
        if not _is_class_repeat(content):
            return content
        longer = [] if self._has_plain_terminator() else [self._terminator]
        if part is not self._record.parts[-1]:
            content = _stopping_at(content, self._separator_char)
            longer += [] if self._separator_char else [self._separator]
        return _stopping_before(content, longer)

    def _has_plain_terminator(self) -> bool:
        return self._terminator == _NEWLINE or _single_character(self._terminator) is not None

    def _takes_anything(self, part: Part) -> bool:
        content = part.extent.tree if isinstance(part.extent, Pattern) else None
        if not (isinstance(content, Repeat) and isinstance(content.item, Chars) and content.most is None):
            return False
        delimiters = Charset.of(f"{self._separator_char or ''}{self._stop or ''}")
        return content.item.members | delimiters | ~DOT == ANY

    def _detects_within_record(self, terminator: str) -> bool:
        """A run sees less of the input than a single record does. That must not turn a miss into a match."""
        asserts = any(isinstance(node, Lookahead | End | Atomic) for node in tree.walk(self.detection))
        return not asserts or (self._ends_line and not tree.can_meet(self.detection, terminator))


def _described(extent: Pattern | int) -> str:
    if isinstance(extent, int):
        return f"{extent} characters" if extent > 1 else "1 character"
    text = tree.literal_text(extent.tree)
    return quoted(text) if text else f"text matching {quoted(extent.source)}"


def _single_character(node: Node) -> str | None:
    return node.members.only() if isinstance(node, Chars) else None


def _accepting_crlf(node: Node) -> Node:
    """Makes a newline, however the pattern spells it, match both LF and CRLF."""
    if node == _LF:
        return _NEWLINE
    if isinstance(node, Series):
        pairs = zip(node.items, (*node.items[1:], None), strict=False)
        node = Series(tuple(item for item, after in pairs if after != _LF or item not in (_CR, _OPTIONAL_CR)))
    return tree.with_children(node, _accepting_crlf)


def _stopping_at(node: Node, delimiter: str | None) -> Node:
    """Keeps classes such as [^,] from running over a delimiter that the pattern does not spell out."""
    if delimiter is None or isinstance(node, Lookahead):
        return node
    if isinstance(node, Chars) and delimiter not in node.named:
        return Chars(node.members - Charset.of(delimiter), node.named)
    return tree.with_children(node, lambda child: _stopping_at(child, delimiter))


def _stopping_before(node: Node, delimiters: list[Node]) -> Node:
    """The same for a repeated class and delimiters that are more than one plain character."""
    if not (isinstance(node, Repeat) and isinstance(node.item, Chars)):
        return node
    stops = [
        Lookahead(delimiter, negative=True)
        for delimiter in delimiters
        if not tree.can_be_empty(delimiter)
        and not any(tree.can_meet(delimiter, char) for char in node.item.named)
    ]
    return replace(node, item=tree.series(*stops, node.item))


def _without(node: Node, excluded: Charset) -> Node:
    if isinstance(node, Chars):
        return Chars(node.members - excluded)
    return tree.with_children(node, lambda child: _without(child, excluded))


def _is_class_repeat(node: Node) -> bool:
    return isinstance(node, Repeat) and isinstance(node.item, Chars)


def _has_one_length(node: Node) -> bool:
    if isinstance(node, Series):
        return all(map(_has_one_length, node.items))
    if isinstance(node, Repeat):
        return node.least == node.most and _has_one_length(node.item)
    return isinstance(node, Chars)


def _matches_one_way(node: Node) -> bool:
    """In a pattern for a whole record, the ways in which its fields can match would multiply."""
    varying = [
        item for item in (node.items if isinstance(node, Series) else (node,)) if not _has_one_length(item)
    ]
    return len(varying) <= 1 and all(map(_is_class_repeat, varying))
