"""This module builds the patterns that match a record's start and each of its fields."""

import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from dcnios.compiler.grammar.model import (
    Calculated,
    DelimitedRecord,
    Grammar,
    ListTerminal,
    Part,
    Pattern,
    RecordElement,
    StringType,
    can_be_searched,
)
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer
from dcnios.compiler.regex.tree import (
    ANY,
    DOT,
    END,
    NEWLINE,
    Chars,
    Charset,
    End,
    Lookahead,
    Node,
    Repeat,
    accepting_crlf,
    is_class_repeat,
    single_character,
    stopping_at,
    stopping_before,
)
from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.types.numbers import DecimalType, IntegerType
from dcnios.sidecar.types.sized_numbers import ZonedType

_ASCII = Charset.between("\x00\x7f")

NOT_INSIDE_CRLF = r"(?!(?<=\r)\n)"
_FILLED = tree.either(tree.literal(" "), tree.series(tree.literal("0"), Chars(Charset.between("09"))))
_ANY_BYTE = Chars(Charset.between("\x00\xff"))


def keeping_pairs(content: Node, codec: str) -> Node:
    """Keep a repeat from splitting a two-byte character. One with a count is left alone: it counts bytes."""
    if not isinstance(content, Repeat) or content.most is not None or content.least > 1:
        return content
    if can_be_searched(codec) or "a".encode(codec) != b"a":
        return content
    firsts, seconds = _pair_bytes(codec)
    taken = content.item.members if isinstance(content.item, Chars) else Charset.of("")
    if not ((seconds & _ASCII) - taken).ranges:
        return content
    pair = tree.series(Chars(firsts), Chars(seconds))
    character = tree.either(pair, tree.series(Lookahead(pair, negative=True), content.item))
    return replace(content, item=tree.series(Lookahead(content.item), character))


@cache
def _pair_bytes(codec: str) -> tuple[Charset, Charset]:
    candidates = (bytes((first, second)) for first in range(0x80, 0x100) for second in range(0x100))
    pairs = [pair for pair in candidates if _is_one_character(pair, codec)]
    firsts, seconds = ("".join({chr(pair[index]) for pair in pairs}) for index in (0, 1))
    return Charset.of(firsts), Charset.of(seconds)


def _is_one_character(data: bytes, codec: str) -> bool:
    text = data.decode(codec, "replace")
    return len(text) == 1 and text != "\ufffd"


def with_quoting(content: Node, part: Part, bytewise: bool, delimiters: str) -> Node:
    def any_of(chars: str) -> Node:
        spellings = (
            char.encode(part.encoding, "replace").decode("latin-1") if bytewise else char for char in chars
        )
        return tree.either(*(tree.series(*map(tree.literal, spelling)) for spelling in spellings))

    def or_escaped(item: Node) -> Node:
        if not quoting.escape:
            return item
        pair = tree.series(any_of(quoting.escape), any_of(quoting.escaped) if quoting.escaped else Chars(ANY))
        return tree.either(pair, tree.series(_not(pair), item))

    quoting = part.quoting
    if isinstance(content, Repeat):
        content = replace(content, item=or_escaped(content.item))
    if not quoting.quote:
        return content
    quote = any_of(quoting.quote)
    blanks = "".join(char for char in part.strip_chars if char not in delimiters + quoting.quote)
    padding = Repeat(any_of(blanks), 0, None) if blanks else tree.series()
    opening = quote if part.padded_side == "right" else tree.series(padding, quote)
    closing = tree.series(quote, _not(quote), tree.series() if part.padded_side == "left" else padding)
    inside = tree.either(tree.series(quote, quote), or_escaped(tree.series(_not(quote), Chars(ANY))))
    return tree.either(
        tree.series(opening, Repeat(inside, 0, None), closing), tree.series(_not(opening), content)
    )


def _not(node: Node) -> Node:
    return Lookahead(node, negative=True)


def _trimmed(part: Part, length: int) -> Node:
    """Return what is left of a fixed part at the end of a trimmed line.

    A number that is filled from the left never ends in spaces, so less of it means that the line was cut.
    """
    rest = Repeat(Chars(ANY - Charset.of("\r\n")), 0, length - 1)
    value, at_end = part.value, End(of_line=True)
    if not isinstance(value, IntegerType | DecimalType | ZonedType):
        return tree.series(rest, at_end)
    short: Node = tree.series(_not(_FILLED), rest)
    is_implied = isinstance(value, ZonedType) or getattr(value, "implied_point", False)
    if is_implied or part.justification == "right" or part.pad_char == "0":
        short = tree.series()
    if getattr(value, "trailing_sign", False):
        short = tree.either(replace(rest, least=length - 1), short)
    return tree.series(tree.either(short, Repeat(tree.literal(" "), 0, length - 1)), at_end)


class FieldPatterns(NamedTuple):
    content: str
    delimiter: str
    expected: str
    expected_delimiter: str
    advice_if_short: str = ""


def patterns_of(record: RecordElement, grammar: Grammar) -> "RecordPatterns":
    if isinstance(record, DelimitedRecord):
        return DelimitedPatterns(record, grammar)
    return RecordPatterns(record, grammar)


class RecordPatterns:
    """These patterns are for adjacent parts. `stop` is the character that a class does not run over."""

    def __init__(self, record: RecordElement, grammar: Grammar) -> None:
        self.record = record
        self.parts = record.parts or (Part("", record.detection, StringType(), "", "both"),)
        self.bytewise = grammar.is_bytewise
        self._singles: dict[object, Node] = {}
        self._binary = grammar.is_binary
        self.ends_line = self._ends_line()
        self.stop = self._stop()
        self.detection = self._detection()

    def expected(self) -> str:
        detection = self.record.detection
        text = tree.literal_text(detection.tree)
        start = f"starting with {quoted(text)}" if text else f"matching {quoted(detection.source)}"
        return f"{self.record.name} ({start})"

    def fields(self, render: Renderer) -> list[FieldPatterns]:
        return [self.field(index, render) for index in range(len(self.parts))]

    def whole(self, render: Renderer) -> str:
        """Return a pattern for as much of the record as needs no formula."""
        pattern = render(Lookahead(self.detection))
        for part, field in zip(self.parts, self.fields(render), strict=True):
            if isinstance(part.extent, Calculated) or part.is_optional:
                break
            pattern += field.content + field.delimiter
        return pattern

    def closing_part(self) -> Part | None:
        """Return the part that ends a MultiPart after its optional ones, such as its newline."""
        last = self.parts[-1]
        is_closing = isinstance(last.extent, Pattern) and not last.is_optional
        return last if is_closing and not isinstance(self.record, DelimitedRecord) else None

    def early_end(self) -> Node:
        """Return what comes in place of an optional part that is left out."""
        closing = self.closing_part()
        if closing is None:
            return END
        content = self.content(closing)
        if not self.ends_line:
            return content
        # A line ending that may be empty would match everywhere.
        return content if self.implies_newline(closing) else End(of_line=True)

    def lead_in(self, index: int, render: Renderer) -> str:
        """Return what comes between an optional part that is there and the part before it."""
        return ""

    def items(self, part: Part) -> Node:
        """Return a pattern for an item of a list, whatever it holds."""
        anything = Repeat(Chars(ANY - Charset.of(part.item_separator)), 0, None)
        return with_quoting(anything, part, self.bytewise, part.item_separator)

    def lean_field(self, index: int, render: Renderer) -> FieldPatterns:
        """Return the field without its guard against splitting CRLF, if what follows refuses LF anyway."""
        field = self.field(index, render)
        following = self.parts[index + 1 : index + 2]
        if following and not following[0].is_optional and self._refuses_newline(following[0]):
            return field._replace(content=field.content.removesuffix(NOT_INSIDE_CRLF))
        return field

    def is_line_ending(self, part: Part) -> bool:
        return self.ends_line and part is self.parts[-1] and not isinstance(self.record, DelimitedRecord)

    def implies_newline(self, part: Part) -> bool:
        """Say whether the part needs a newline, which the last line of the input may lack."""
        if not (self.is_line_ending(part) and isinstance(part.extent, Pattern)):
            return False
        return not tree.can_be_empty(part.extent.tree)

    def open_class(self, part: Part) -> Charset | None:
        """Return the class of a part that repeats one class, and so runs up to its delimiter."""
        return None

    def content(self, part: Part) -> Node:
        # Parts of one name differ only by these, and hashing a whole part would take long.
        key = (part.name, part.quoting, part.item_separator, part.strip_chars, part is self.parts[-1])
        item = self._singles.get(key) or self._singles.setdefault(key, self._single(part))
        if not part.item_separator:
            return item
        more = Repeat(tree.series(tree.literal(part.item_separator), item), 0, None)
        return Repeat(tree.series(item, more), 0, 1)

    def _single(self, part: Part) -> Node:
        if isinstance(part.extent, Calculated):
            return tree.series()
        if isinstance(part.extent, int):
            whole = Repeat(
                stopping_at(Chars(ANY), "\n" if self.ends_line else None), part.extent, part.extent
            )
            return tree.either(whole, _trimmed(part, part.extent)) if self.record.is_trimmed else whole
        if self.is_line_ending(part):
            ending = self._adjusted(part.extent)
            before = _before_newline(ending)
            return tree.series(before, tree.either(NEWLINE, END)) if before else tree.either(ending, END)
        content = keeping_pairs(stopping_at(part.extent.tree, self.stop), part.encoding)
        return with_quoting(content, part, self.bytewise, (self.stop or "") + part.item_separator)

    def field(self, index: int, render: Renderer) -> FieldPatterns:
        part = self.parts[index]
        content, expected = self.content(part), self._expected(part)
        if self.is_line_ending(part):
            plain = content == tree.either(NEWLINE, END)
            return FieldPatterns(render(content), "", "the end of the line" if plain else expected, "")
        guard, advice = NOT_INSIDE_CRLF if self.ends_line else "", ""
        if self.ends_line and isinstance(part.extent, int) and not self.record.is_trimmed:
            advice = f"If trailing spaces were removed, give {self.record.name} `trimmed-lines = true`."
        return FieldPatterns(render(content) + guard, "", expected, "", advice)

    def _refuses_newline(self, following: Part) -> bool:
        return isinstance(following.extent, int) and not self.record.is_trimmed

    def _detection(self) -> Node:
        pattern = self.record.detection
        if pattern.tree == _ANY_BYTE:
            # This is how layline.io, which matches bytes, says that a record may start with anything.
            pattern = replace(pattern, tree=Chars(ANY))
        detection, given = self._adjusted(pattern), pattern.tree
        meets_newline = tree.can_meet(given, "\n") or tree.can_meet(given, "\r")
        if not (self.ends_line and meets_newline and self.record.parts) or tree.names(given, "\n"):
            return detection
        # A class stops at the newline, but on an empty line that is all there is to recognise.
        if re.match(Renderer()(given), "\n"):
            return tree.either(detection, NEWLINE)
        return tree.series(Lookahead(NEWLINE, negative=True), detection)

    def _ends_line(self) -> bool:
        last = self.parts[-1].extent
        if self._binary or not self.record.parts or not isinstance(last, Pattern):
            return False
        shows_nothing = not any(
            (node.members & Charset.between("!~")).ranges for node in tree.classes(last.tree)
        )
        return _before_newline(accepting_crlf(last.tree)) is not None or (
            shows_nothing and tree.names(last.tree, "\n")
        )

    def _stop(self) -> str | None:
        return "\n" if self.ends_line else None

    def _adjusted(self, pattern: Pattern) -> Node:
        return pattern.tree if self._binary else accepting_crlf(stopping_at(pattern.tree, self.stop))

    def _expected(self, part: Part) -> str:
        if isinstance(part.extent, Calculated):
            return ""
        if isinstance(part.extent, int):
            return f"{part.extent} {'byte' if self.bytewise else 'character'}{'s' if part.extent > 1 else ''}"
        return _described(part.extent) + (" or in closed quotes" if part.quoting.quote else "")


class DelimitedPatterns(RecordPatterns):
    """`separator_char` is the separator if that is one character, or a newline."""

    record: DelimitedRecord

    def __init__(self, record: DelimitedRecord, grammar: Grammar) -> None:
        given = record.terminator.tree
        self.terminator = given if grammar.is_binary else accepting_crlf(given)
        super().__init__(record, grammar)
        self.separator = self._adjusted(record.separator)
        self.separator_char = _one_character(self.separator)
        # The last line of the input may lack its terminator, or just the newline of that.
        before = None if self._binary or self.terminator == NEWLINE else _before_newline(self.terminator)
        self._endings = [self.terminator, *([tree.series(before, END)] if before else [])]
        self._ending = self.terminator if self._binary else tree.either(*self._endings, END)

    def open_class(self, part: Part) -> Charset | None:
        members = tree.unlimited_class(self.content(part), least=1)
        char = _one_character(self.terminator if part.name == self.parts[-1].name else self.separator)
        return members if members and char and char not in members else None

    def early_end(self) -> Node:
        return self._ending

    def lead_in(self, index: int, render: Renderer) -> str:
        return self.separator_before(self.parts[index].name, render).content

    def _single(self, part: Part) -> Node:
        if not isinstance(part.extent, Pattern):
            return super()._single(part)
        content = stopping_at(part.extent.tree, self.stop)
        if is_class_repeat(content):
            longer = [] if _one_character(self.terminator) else [*self._endings]
            if part.name != self.parts[-1].name or isinstance(self.record, ListTerminal):
                content = stopping_at(content, self.separator_char)
                longer += [] if self.separator_char else [self.separator]
            content = stopping_before(content, longer)
        delimiters = self._delimiters() + part.item_separator
        return with_quoting(keeping_pairs(content, part.encoding), part, self.bytewise, delimiters)

    def whole(self, render: Renderer) -> str:
        if not isinstance(self.record, ListTerminal):
            return super().whole(render)
        return f"(?:{super().whole(render)}|{render(Lookahead(self.detection))}{self.list_ends(render)[0]})"

    def separator_before(self, name: str, render: Renderer) -> FieldPatterns:
        guard = self._guard() if tree.can_meet(self.separator, "\r") else ""
        expected = f"{_described(self.record.separator)} and then {name}"
        return FieldPatterns(render(self.separator) + guard, "", expected, "")

    def ending(self, render: Renderer) -> FieldPatterns:
        plain = self.terminator == NEWLINE
        expected = "the end of the line" if plain else _described(self.record.terminator)
        return FieldPatterns(render(self._ending), "", expected, "")

    def open_field(self, index: int, render: Renderer) -> FieldPatterns:
        """Return a field that leaves its delimiter unread, since a list or formula decides which is due."""
        part = self.parts[index]
        delimiter = render(Lookahead(tree.either(self.separator, self._ending)))
        expected = f"{_described(self.record.separator)} or {self.ending(render).expected}"
        content = render(self.content(part)) + self._guard()
        return FieldPatterns(content, delimiter, self._expected(part), expected + self._after(part))

    def list_ends(self, render: Renderer) -> tuple[str, str]:
        """Return what ends a list before its first item, and after any."""
        if not tree.can_be_empty(self.terminator):
            return render(self._ending), render(self._ending)
        item = self.content(self.parts[0])
        first, later = (
            render(tree.series(Lookahead(more, negative=True), self._ending))
            for more in (item, tree.series(self.separator, item))
        )
        return first, later

    def field(self, index: int, render: Renderer) -> FieldPatterns:
        part, following = self.parts[index], self.parts[index + 1 : index + 2]
        if following and following[0].is_optional:
            return self.open_field(index, render)
        delimiter = self.separator_before(following[0].name, render) if following else self.ending(render)
        content = render(self.content(part)) + self._guard()
        advice = ""
        if following and self.ends_line:
            advice = (
                f"If a record may end here, give {following[0].name} and any later parts `optional = true`."
            )
        expected = delimiter.expected + self._after(part)
        return FieldPatterns(content, delimiter.content, self._expected(part), expected, advice)

    def _ends_line(self) -> bool:
        return not self._binary and tree.can_meet(self.terminator, "\n")

    def _stop(self) -> str | None:
        return "\n" if self.ends_line else single_character(self.terminator)

    def _refuses_newline(self, following: Part) -> bool:
        return self.separator_char not in (None, "\n")

    def _guard(self) -> str:
        return NOT_INSIDE_CRLF if self.ends_line or self.separator == NEWLINE else ""

    def _delimiters(self) -> str:
        return f"{self.separator_char or ''}{self.stop or ''}"

    def _after(self, part: Part) -> str:
        """Name the field's own pattern, if the cause of an error may be that it stopped short."""
        content = part.extent.tree if isinstance(part.extent, Pattern) else None
        if isinstance(content, Repeat) and isinstance(content.item, Chars) and content.most is None:
            takes_anything = content.item.members | Charset.of(self._delimiters()) | ~DOT == ANY
            if takes_anything:
                return ""
        return f" after {self._expected(part)}"


def _one_character(delimiter: Node) -> str | None:
    return "\n" if delimiter == NEWLINE else single_character(delimiter)


def _before_newline(node: Node) -> Node | None:
    if isinstance(node, tree.Series) and tree.series(*node.items[-2:]) == NEWLINE:
        return tree.series(*node.items[:-2])
    return None


def _described(pattern: Pattern) -> str:
    text = tree.literal_text(pattern.tree)
    return quoted(text) if text else f"text matching {quoted(pattern.source)}"
