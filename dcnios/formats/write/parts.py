"""Generates the expression that writes one part.

Its guards let the usual values through, which are sure to read back. All others go to the part's FieldWriter.
"""

from dataclasses import dataclass, fields, replace

from dcnios.formats.encodings import can_be_searched
from dcnios.formats.generate.fields import Conversions
from dcnios.formats.generate.module import Constant, Module, constant
from dcnios.formats.generate.patterns import RecordPatterns
from dcnios.formats.grammar import (
    BinaryIntegerType,
    BytesType,
    Calculated,
    DateType,
    DecimalType,
    Grammar,
    IntegerType,
    Part,
    Pattern,
    Quoting,
    StringType,
)
from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import ANY, Charset
from dcnios.formats.regex.delimiters import is_class_repeat
from dcnios.formats.regex.python import Renderer
from dcnios.formats.regex.tree import Atomic, Chars, Lookahead, Node, Repeat
from dcnios.formats.write import patterns
from dcnios.sidecar.codecs.grammar_writer.fields import FieldWriter

_ASCII = bytes(range(128))
_NOT_IN_JSON = Charset.between("\x00\x1f") | Charset.of('"\\')
_NOT_INSIDE_CRLF = r"(?!(?<=\r)\n)"
_STRIPS = {"left": "lstrip", "right": "rstrip", "both": "strip"}
# A longer number goes to the FieldWriter, since it may be more than a double or the reader can take.
_LONGEST_NUMBER = 300
# With more forbidden characters than this, one pattern is quicker than a search for each.
_MOST_SEARCHES = 6


@dataclass(frozen=True)
class Neighbors:
    """`followers` are the texts that can come after a part. One of the `delimiters`, if any, matches each."""

    followers: tuple[str, ...]
    delimiters: tuple[Node, ...] = ()
    forbidden: tuple[str, ...] = ()
    separator: str = ""
    terminator: str = ""


class PartWriter:
    """Its expressions may assign to `text`. With `encoding`, they give text that still has to be encoded."""

    def __init__(
        self, module: Module, grammar: Grammar, reading: RecordPatterns, part: Part, around: Neighbors
    ) -> None:
        self._module, self._grammar, self._reading = module, grammar, reading
        self._part, self._around = part, around
        self._pattern = part.extent if isinstance(part.extent, Pattern) else None
        self._marks = (
            part.quoting.quote + part.quoting.escape + (part.quoting.escape and part.quoting.escaped)
        )
        self._is_number = isinstance(part.value, IntegerType | DecimalType)
        self._is_sized = bool(not self._pattern or part.min_length)
        stops = patterns.characters(*around.delimiters) | Charset.of("" if grammar.is_binary else "\r\n")
        if self._marks:
            stops |= Charset.of(around.separator)
        self._allowed = self._pattern and patterns.narrowed(self._pattern.tree, stops)
        self.constant = patterns.fixed_text(grammar, part)
        self.is_optional = self.constant is not None or part.null_output is not None or _may_not_exist(part)
        self.encoding = part.encoding if grammar.is_bytewise and self._can_encode_later() else None
        self._is_in_bytes = grammar.is_bytewise and not self.encoding and not part.is_binary
        self.field = self._define_field()

    def expression(self, value: str) -> str:
        """Write the variable `value`. A calculated part's length is in `length`."""
        is_calculated = isinstance(self._part.extent, Calculated)
        general = f"{self.field}.write(document, {value}{', length' * is_calculated})"
        if self._is_remembered():
            return f"type({value}) is str and {self._proven()}({value}) or {general}"
        width = "length" if is_calculated else None if self._pattern else str(self._part.extent)
        branches = [
            f"{text} if {' and '.join(guards)} else " for guards, text in self._shortcuts(value, width)
        ]
        return "".join(branches) + general

    def in_json(self, name: str) -> tuple[str, str] | None:
        """Return a pattern for the usual values in JSON, and the expression that writes its group `name`."""
        part, allowed = self._part, self._allowed or Repeat(Chars(ANY), 0, None)
        if self._is_remembered():
            text = Renderer()(Repeat(Chars(~_NOT_IN_JSON), 0, None))
            if self.constant == "\n":
                newlines = self._module.shared("newlines", ascii({r"\n": "\n", r"\r\n": "\r\n"}))
                text, name = r"\\n|\\r\\n", f"{newlines}[{name}]"
            return f'"({text})"', f"({self._proven()}({name}) or {self.field}.write(document, {name}))"
        if isinstance(part.extent, Calculated) or part.null_pattern or part.is_binary or self._is_in_bytes:
            return None
        if not (self._has_shortcuts() and isinstance(allowed, Repeat) and isinstance(allowed.item, Chars)):
            return None
        width = part.extent if isinstance(part.extent, int) else None
        longest = part.max_length if width is None else width
        members = allowed.item.members - Charset.of(self._marks) - self._not_as_bytes(allowed)
        if (
            allowed.least
            or allowed.most is not None
            or (self._is_sized and not (self._pad_comes_off() and part.pad_char in members))
        ):
            return None
        if self._is_number:
            found = _number_in_json(part.value, name, min(longest or _LONGEST_NUMBER, _LONGEST_NUMBER))
            if not found or not all(char in members for char in self._alphabet()):
                return None
            return f"({found[0]})", self._padded(found[1], width)
        edge = Renderer()(Chars(Charset.of(part.strip_chars)))
        text = Renderer()(Repeat(Chars(members - _NOT_IN_JSON), 0, longest))
        pattern = f'"(?!{edge})({text})(?<!{edge})"' if part.strip_chars else f'"({text})"'
        return pattern, self._padded(name, width)

    def _define_field(self) -> str:
        part, grammar, around = self._part, self._grammar, self._around
        if not part.pad_char.encode(part.encoding, "ignore"):
            raise ValueError(f"The pad-char of {part.name} does not exist in its encoding.")
        is_line_ending = self._reading.is_line_ending(part)
        delimiters = around.separator + around.terminator if self._pattern and self._marks else ""
        if grammar.is_bytewise:
            # The delimiters are bytes, and quoting is done before the text is encoded.
            delimiters = delimiters.encode("latin-1").decode(part.encoding, "ignore")
        options: dict[str, Constant] = {
            "bounds": self._bounds(guarded=not (is_line_ending or grammar.is_binary)),
            "followers": around.followers,
            "width": part.extent if isinstance(part.extent, int) else None,
            "shortest": part.min_length,
            "longest": part.max_length,
            "pad": part.pad_char,
            "null_pad": _null_pad(part),
            "pads_left": part.justification == "right",
            "stripped": part.strip_chars,
            "encoding": part.encoding if grammar.is_bytewise else None,
            "decoded": bool(self.encoding),
            "pattern": patterns.checkable(self._pattern, is_line_ending) if self._pattern else None,
            "forbidden": around.forbidden,
            "constant": self.constant,
            "is_optional": self.is_optional,
            "null_pattern": Renderer()(part.null_pattern.tree) if part.null_pattern else None,
            "null_output": part.null_output,
            "null_input": part.null_input,
            "quote": part.quoting.quote,
            "escape": part.quoting.escape,
            "escaped": part.quoting.escaped,
            "delimiters": delimiters,
        }
        module, conversions = self._module, Conversions(self._module, self._reading)
        arguments = [
            constant(self._reading.record.name),
            constant(part.name),
            "None" if isinstance(part.value, StringType) else module.instance(part.value),
            module.shared("parse", f"lambda text: {conversions.value(part, 'text')}"),
            *(
                f"{f.name}={constant(options[f.name])}"
                for f in fields(FieldWriter)
                if options.get(f.name, f.default) != f.default
            ),
        ]
        return module.define(
            part.name, f"{module.library(FieldWriter.__module__, 'FieldWriter')}({', '.join(arguments)})"
        )

    def _bounds(self, guarded: bool) -> str:
        render, delimiters = Renderer(), self._around.delimiters
        guard = _NOT_INSIDE_CRLF if guarded else ""
        if isinstance(self._part.extent, Calculated):
            return guard
        following = render(patterns.partial(Lookahead(tree.either(*delimiters)))) if delimiters else ""
        return render(patterns.partial(self._reading.content(self._part))) + guard + following

    def _can_encode_later(self) -> bool:
        """Say whether the guards can check the text itself, so that a line is encoded only once."""
        encoding = self._part.encoding
        is_single_byte = can_be_searched(encoding) and len("é中가".encode(encoding, "replace")) == 3
        extends_ascii = _ASCII.decode(encoding, "replace") == _ASCII.decode()
        return is_single_byte and not self._part.is_binary and (extends_ascii or not self._pattern)

    def _is_remembered(self) -> bool:
        repeats = isinstance(self._part.value, DateType) or self.constant is not None
        return repeats and not isinstance(self._part.extent, Calculated)

    def _proven(self) -> str:
        return self._module.shared("proven", f"{self.field}.proven.get")

    def _shortcuts(self, value: str, width: str | None) -> list[tuple[list[str], str]]:
        part, kind = self._part, self._part.value
        if isinstance(kind, DateType) or not self._has_shortcuts():
            return []
        if isinstance(kind, BinaryIntegerType):
            small = [
                f"type({value}) is int",
                f"0 < {width} < 9",
                f"0 <= {value} < 1 << 8 * {width} - ({width} > 7)",
            ]
            return [(small, f"{value}.to_bytes({width}, {constant(kind.byte_order)}).decode('latin-1')")]
        formatted = (
            f"{self._module.shared('format', self._module.instance(kind) + '.format')}({value})"
            if not isinstance(kind, StringType)
            else ""
        )
        if isinstance(kind, BytesType):
            return [([f"{value} is not None", f"len(text := {formatted}) == {width}"], "text")]
        if isinstance(kind, StringType):
            text, given = value, [f"type({value}) is str", f"{value}.isprintable()"]
            if self._is_in_bytes and not (part.encoding.startswith("utf-") or can_be_searched(part.encoding)):
                given.append(f"{value}.isascii()")
            strip = "strip" if part.quoting.quote else _STRIPS[part.padded_side]
            guards = [f"{value}.{strip}({constant(part.strip_chars)}) == {value}"] if part.strip_chars else []
        else:
            text, spelling = "text", self._spelling(kind, value, formatted)
            given = [f"{value} is not None", f"len(text := {spelling}) < {_LONGEST_NUMBER}"]
            guards = ["'E' not in text", "'e' not in text"] if not getattr(kind, "exact", True) else []
        guards += [f"{constant(mark)} not in {text}" for mark in self._marks if self._may_hold(mark)]
        fitting, fitted = self._fitting(text, width)
        return [([*given, *guards, *fitting], fitted), *self._in_quotes(given, text)]

    def _spelling(self, kind: IntegerType | DecimalType, value: str, formatted: str) -> str:
        """Take a number's own digits where they are the ones to write, which saves formatting it."""
        if isinstance(kind, IntegerType):
            bound = 1 << (kind.bits or 64) - 1
            is_usual = f"type({value}) is int and {-bound} <= {value} < {bound}"
            return f"(str({value}) if {is_usual} else {formatted})" if kind.base == 10 else formatted
        if kind.use_grouping:
            return formatted
        fewest, most = _fraction_digits(kind)
        tests = [
            f"type({value}) is {self._module.library('decimal', 'Decimal')}",
            f"'E' not in (text := str({value}))",
        ]
        if fewest or most is not None:
            places = most if fewest <= (most or 0) else None if most is not None else fewest
            if not places:
                return formatted
            tests.append(f"text[{-places - 1}:{-places}] == '.'")
        return f"({_with_point(kind, 'text')} if {' and '.join(tests)} else {formatted})"

    def _fitting(self, text: str, width: str | None) -> tuple[list[str], str]:
        """Return the guards on a text's length and characters, and the expression for it with its padding."""
        part, guards = self._part, []
        is_null = part.null_pattern and self._matcher(part.null_pattern.tree)
        guards += [f"not {is_null}({text})"] if is_null else []
        if self._is_in_bytes:
            fitted = f"{self.field}.fitted({text}, {width}, {constant(part.pad_char)})"
            guards.append(f"len(text := {fitted}) == {width}" if width else f"(text := {fitted}) is not None")
            return guards + self._character_guards("text"), "text"
        if width:
            guards.append(f"len({text}) {'<=' if self._pad_comes_off() else '=='} {width}")
        else:
            guards += [f"len({text}) <= {part.max_length}"] if part.max_length is not None else []
            guards += (
                [f"len({text}) >= {part.min_length}"] if part.min_length and not self._pad_comes_off() else []
            )
        padded = self._padded(text, width)
        guards += [f"not {is_null}({padded})"] if is_null and padded != text else []
        return guards + self._character_guards(padded), padded

    def _character_guards(self, text: str) -> list[str]:
        allowed = self._allowed
        if not allowed:
            return []
        allowed = patterns.narrowed(allowed, self._not_as_bytes(allowed))
        if (
            isinstance(allowed, Repeat)
            and isinstance(allowed.item, Chars)
            and (allowed.least, allowed.most, allowed.lazy) == (0, None, False)
        ):
            ranges = (~allowed.item.members).ranges
            if sum(high - low + 1 for low, high in ranges) <= _MOST_SEARCHES:
                chars = (chr(code) for low, high in ranges for code in range(low, high + 1))
                return [
                    f"{constant(char)} not in {text}"
                    for char in chars
                    if self._is_in_bytes or self._may_hold(char)
                ]
        # Without a delimiter, reading takes the pattern's first match, and does not look for another.
        return [f"{self._matcher(allowed if self._around.delimiters else Atomic(allowed))}({text})"]

    def _in_quotes(self, given: list[str], text: str) -> list[tuple[list[str], str]]:
        part, quote = self._part, self._part.quoting.quote
        if (
            not quote
            or part.quoting.escape
            or self._is_in_bytes
            or self._is_sized
            or part.max_length is not None
        ):
            return []
        if quote in part.strip_chars or (part.null_pattern and tree.can_meet(part.null_pattern.tree, quote)):
            return []
        if not (quote + self._around.separator).isascii() or not getattr(part.value, "exact", True):
            return []
        needs = " or ".join(f"{constant(char)} in {text}" for char in self._around.separator + quote)
        mark = constant(quote)
        return [([*given, f"({needs})"], f"{mark} + {text}.replace({mark}, {constant(2 * quote)}) + {mark}")]

    def _has_shortcuts(self) -> bool:
        part = self._part
        if part.is_binary:
            return not (self._pattern or part.strip_chars or part.null_pattern or self._marks)
        if self._is_sized and (not part.pad_char.isprintable() or part.pad_char in self._marks):
            return False
        if self._is_in_bytes and self._is_sized and (part.null_pattern or not self._pad_comes_off()):
            return False
        return (not self._is_number or self._keeps_numbers()) and (
            not self._pattern or self._ends_in_time(self._pattern)
        )

    def _ends_in_time(self, pattern: Pattern) -> bool:
        """Say whether reading stops at the end of any text that has only the allowed characters."""
        part, around = self._part, self._around
        if not patterns.is_plain(pattern.tree) or self._reading.is_line_ending(part):
            return False
        following = "".join(around.followers)
        if self._marks and not (
            all(around.followers) and set(following).isdisjoint(self._marks + part.strip_chars)
        ):
            return False
        if tree.only_length(pattern.tree) is not None:
            return True
        content = self._reading.content(replace(part, quoting=Quoting()))
        stops = [Lookahead(delimiter, negative=True) for delimiter in around.delimiters]
        starts = (
            each if self._grammar.is_binary else each.replace("\r\n", "\n") for each in around.followers
        )
        return all(
            (start and not tree.can_meet(content, start[0]))
            or (is_class_repeat(pattern.tree) and len(stops) == 1 and stops[0] in tree.walk(content))
            for start in starts
        )

    def _keeps_numbers(self) -> bool:
        """Say whether every number that can be formatted reads back, if it is not too long."""
        part, kind = self._part, self._part.value
        stripped = set(self._alphabet()) if part.quoting.quote else {"-"}
        if (
            not stripped.isdisjoint(part.strip_chars)
            or max(part.min_length, part.extent if isinstance(part.extent, int) else 0) > _LONGEST_NUMBER
        ):
            return False
        if not isinstance(kind, DecimalType):
            return True
        if kind.point not in (".", ",") or kind.grouping not in ("", *(set(".,' ") - {kind.point})):
            return False
        return not kind.implied_point or (kind.point == "." and bool(kind.precision))

    def _pad_comes_off(self) -> bool:
        part = self._part
        if self._is_number and part.pad_char in "0 ":
            return part.pad_char == " " or not getattr(part.value, "use_grouping", False)
        side = "left" if part.justification == "right" else "right"
        is_stripped = part.pad_char in part.strip_chars and part.padded_side in (side, "both")
        return is_stripped and not (self._is_number and part.pad_char.isalnum())

    def _padded(self, text: str, width: str | int | None) -> str:
        part, size = self._part, width or self._part.min_length
        if not size:
            return text
        if self._is_number and part.pad_char == "0":
            return f"{text}.zfill({size})"
        pad = "" if part.pad_char == " " else f", {self._module.shared('pad', constant(part.pad_char))}"
        return f"{text}.{'rjust' if part.justification == 'right' else 'ljust'}({size}{pad})"

    def _alphabet(self) -> str:
        kind = self._part.value
        others = (
            f"{kind.point}{kind.grouping * kind.use_grouping}+eE"
            if isinstance(kind, DecimalType)
            else "ABCDEF"
        )
        return "-0123456789" + others

    def _may_hold(self, char: str) -> bool:
        return char in self._alphabet() + self._part.pad_char if self._is_number else char.isprintable()

    def _not_as_bytes(self, allowed: Node) -> Charset:
        """Return the characters for which a pattern over bytes cannot be tried before encoding."""
        beyond = ~Charset.between("\x00\x7f")
        classes = (each.members for each in tree.walk(allowed) if isinstance(each, Chars))
        is_alike = all(not (beyond & Charset.between("\x80\xff") - members).ranges for members in classes)
        return beyond if self.encoding and not is_alike else Charset()

    def _matcher(self, node: Node) -> str:
        compiled = f"{self._module.library('re', 'compile')}({constant(Renderer()(node))})"
        return self._module.shared("matches", f"{compiled}.fullmatch")


def _may_not_exist(part: Part) -> bool:
    return isinstance(part.extent, Calculated) and part.extent.exists is not None


def _fraction_digits(kind: DecimalType) -> tuple[int, int | None]:
    return (
        (kind.fewest_digits, kind.most_digits) if kind.precision is None else (kind.precision, kind.precision)
    )


def _with_point(kind: DecimalType, text: str) -> str:
    if kind.implied_point:
        return f'str(int({text}.replace(".", "")))'
    return text if kind.point == "." else f'{text}.replace(".", ",")'


def _number_in_json(kind: object, name: str, longest: int) -> tuple[str, str] | None:
    """Return a pattern for the numbers whose digits are written as they stand, and their expression."""
    if isinstance(kind, IntegerType):
        digits = min(longest, len(str(1 << (kind.bits or 64) - 1)) - 1)
        negative = f"|-[1-9][0-9]{{0,{digits - 2}}}" if digits > 1 else ""
        return (f"[1-9][0-9]{{0,{digits - 1}}}|0{negative}", name) if kind.base == 10 else None
    if not isinstance(kind, DecimalType) or kind.use_grouping:
        return None
    fewest, most = _fraction_digits(kind)
    places = min(_LONGEST_NUMBER // 3, longest // 2) if most is None else most
    digits = longest - places - 2 + kind.implied_point
    if digits < 1 or not max(fewest, 1) <= places:
        return None
    fraction = rf"\.[0-9]{{{max(fewest, 1)},{places}}}"
    return f"-?(?:[1-9][0-9]{{0,{digits - 1}}}|0){fraction if fewest else f'(?:{fraction}|)'}", _with_point(
        kind, name
    )


def _null_pad(part: Part) -> str:
    """Return what fills the part around a null, so that reading finds nothing more there."""
    pad, stripped = part.pad_char, part.strip_chars
    if part.null_output is not None:
        return pad
    usable = [
        char for char in (pad, " ", *stripped) if char in stripped and char.encode(part.encoding, "ignore")
    ]
    if usable and isinstance(part.value, StringType):
        return usable[0]
    # Zeros would read back as a number.
    return " " if pad.isalnum() else pad
