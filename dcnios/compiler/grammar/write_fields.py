"""This module works out which values of a part are sure to read back, and defines its FieldWriter."""

from dataclasses import dataclass, fields, replace

from dcnios.compiler.grammar import write_patterns
from dcnios.compiler.grammar.model import (
    Calculated,
    Grammar,
    ListTerminal,
    Part,
    Pattern,
    Quoting,
    StringType,
    can_be_searched,
)
from dcnios.compiler.grammar.read_fields import Conversions
from dcnios.compiler.grammar.read_patterns import NOT_INSIDE_CRLF, DelimitedPatterns, RecordPatterns
from dcnios.compiler.module import Constant, Module, constant
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer
from dcnios.compiler.regex.tree import Charset, Lookahead, Node, is_class_repeat
from dcnios.sidecar.codecs.grammar.write_fields import FieldWriter
from dcnios.sidecar.types.binary import BytesType
from dcnios.sidecar.types.dates import DateType
from dcnios.sidecar.types.numbers import DecimalType, IntegerType
from dcnios.sidecar.types.sized_numbers import PackedType, SizedNumber

# A longer number takes no shortcut, since it may be more than a double or the reader can take.
LONGEST_NUMBER = 300
_ASCII = bytes(range(128))


@dataclass(frozen=True)
class Neighbors:
    """`followers` are the texts that can come after a part. One of the `delimiters`, if any, matches each."""

    followers: tuple[str, ...]
    delimiters: tuple[Node, ...] = ()
    forbidden: tuple[str, ...] = ()
    separator: str = ""
    terminator: str = ""

    def in_list(self, separator: str) -> "Neighbors":
        """Return the neighbors of one item of the part."""
        delimiters = self.delimiters and tuple(dict.fromkeys((*self.delimiters, tree.literal(separator))))
        followers = tuple(dict.fromkeys((*self.followers, separator)))
        forbidden = (*self.forbidden, separator)
        return Neighbors(followers, delimiters, forbidden, self.separator + separator, self.terminator)


class PartFacts:
    """A part in a single-byte encoding usually `encodes_later`, with its line. Otherwise it `is_in_bytes`."""

    def __init__(self, grammar: Grammar, reading: RecordPatterns, part: Part, around: Neighbors) -> None:
        self.item_separator, self.constant = part.item_separator, write_patterns.fixed_text(grammar, part)
        self.is_optional = (
            self.constant is not None
            or part.null_output is not None
            or part.may_be_absent
            or part.is_optional
        )
        if self.item_separator:
            self.is_optional = part.is_optional
            part, around = part.item, around.in_list(self.item_separator)
        self._grammar, self._reading, self.part, self.around = grammar, reading, part, around
        self.pattern = part.extent if isinstance(part.extent, Pattern) else None
        quoting = part.quoting
        self.marks = quoting.quote + quoting.escape + (quoting.escape and quoting.escaped)
        self.is_number = isinstance(part.value, IntegerType | DecimalType)
        self.encodes_later = part.encoding if grammar.is_bytewise and self._can_encode_later() else None
        self.is_in_bytes = grammar.is_bytewise and not self.encodes_later and not part.is_binary
        # A code has so few values that their texts are remembered.
        self.is_code = self.constant is not None or (isinstance(part.value, BytesType) and part.extent == 1)
        self._is_sized = bool(not self.pattern or part.min_length)

    def define_field(self, module: Module) -> str:
        part, grammar, around = self.part, self._grammar, self.around
        if not part.pad_char.encode(part.encoding, "ignore"):
            raise ValueError(f"The pad-char of {part.name} does not exist in its encoding.")
        is_line_ending = self._reading.is_line_ending(part)
        delimiters = around.separator + around.terminator if self.pattern and self.marks else ""
        if self.pattern and part.quoting.escape and not part.quoting.quote:
            delimiters += write_patterns.left_out(self.pattern)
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
            "decoded": bool(self.encodes_later),
            "pattern": write_patterns.checkable(self.pattern, is_line_ending) if self.pattern else None,
            "forbidden": around.forbidden,
            "constant": self.constant,
            "is_optional": self.is_optional,
            "is_list": bool(self.item_separator) or isinstance(self._reading.record, ListTerminal),
            "null_pattern": Renderer()(part.null_pattern.tree) if part.null_pattern else None,
            "null_output": part.null_output,
            "null_input": part.null_input,
            "quote": part.quoting.quote,
            "escape": part.quoting.escape,
            "escaped": part.quoting.escaped,
            "delimiters": delimiters,
        }
        conversions = Conversions(module, self._reading)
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
        writer = module.runtime("grammar.write_fields", "FieldWriter")
        return module.define(part.name, f"{writer}({', '.join(arguments)})")

    def _bounds(self, guarded: bool) -> str:
        render, delimiters = Renderer(), self.around.delimiters
        guard = NOT_INSIDE_CRLF if guarded else ""
        if isinstance(self.part.extent, Calculated):
            return guard
        following = render(write_patterns.ahead(tree.either(*delimiters))) if delimiters else ""
        return render(write_patterns.partial(self._reading.content(self.part))) + guard + following

    def _can_encode_later(self) -> bool:
        """Say whether the guards can check the text itself, so that a line is encoded only once."""
        encoding = self.part.encoding
        is_single_byte = can_be_searched(encoding) and len("é中가".encode(encoding, "replace")) == 3
        extends_ascii = _ASCII.decode(encoding, "replace") == _ASCII.decode()
        return is_single_byte and not self.part.is_binary and (extends_ascii or not self.pattern)

    def allowed(self) -> Node | None:
        """Return the part's pattern, without the characters at which reading could stop."""
        if not self.pattern:
            return None
        # Reading stops at the record's terminator in any field, not only in the last.
        endings = [self._reading.terminator] if isinstance(self._reading, DelimitedPatterns) else []
        stops = write_patterns.first_characters(*self.around.delimiters, *endings)
        stops |= Charset.of("" if self._grammar.is_binary else "\r\n")
        allowed = tree.narrowed(
            self._without_escapes(self.pattern.tree),
            stops | Charset.of(self.marks and self.around.separator) | Charset.of(self.item_separator),
        )
        # The pattern is for bytes, so before encoding it is right only for ASCII, or if it takes all others.
        beyond_ascii = Charset.between("\x80\xff")
        if self.encodes_later and any((beyond_ascii - each.members).ranges for each in tree.classes(allowed)):
            return tree.narrowed(allowed, ~Charset.between("\x00\x7f"))
        return allowed

    def _without_escapes(self, node: Node) -> Node:
        return write_patterns.without_escapes(node, "\n" + "".join(self.around.followers))

    def can_quote_plainly(self) -> bool:
        """Say whether any text reads back in quotes, once those inside it are doubled."""
        part, quote = self.part, self.part.quoting.quote
        if part.quoting.escape or self.is_in_bytes or self._is_sized or part.max_length is not None:
            return False
        is_null = part.null_pattern and tree.can_meet(part.null_pattern.tree, quote or " ")
        return quote not in part.strip_chars and not is_null and (quote + self.around.separator).isascii()

    def has_shortcuts(self) -> bool:
        part = self.part
        if self.is_code or (isinstance(part.value, DateType) and "HH" not in part.value.formats[0]):
            return False
        if part.is_binary or isinstance(part.value, SizedNumber):
            return not self.is_in_bytes and not (
                self.pattern
                or part.strip_chars not in ("", " " * (not part.is_binary))
                or part.null_pattern
                or self.marks
            )
        if self._is_sized and (not part.pad_char.isprintable() or part.pad_char in self.marks):
            return False
        if self.is_in_bytes and self._is_sized and (part.null_pattern or not self.pad_comes_off()):
            return False
        return (not self.is_number or self._keeps_numbers()) and (
            not self.pattern or self._ends_in_time(self.pattern)
        )

    def _ends_in_time(self, pattern: Pattern) -> bool:
        """Say whether reading stops at the end of any text that has only the allowed characters."""
        part, around = self.part, self.around
        if not write_patterns.is_plain(pattern.tree) or self._reading.is_line_ending(part):
            return False
        following = "".join(around.followers)
        if self.marks and not (
            all(around.followers) and set(following).isdisjoint(self.marks + part.strip_chars)
        ):
            return False
        if tree.only_length(pattern.tree) is not None:
            return True
        content = self._reading.content(replace(part, quoting=Quoting()))
        if self._without_escapes(pattern.tree) != pattern.tree:
            content = self._without_escapes(content)
        stops = [Lookahead(delimiter, negative=True) for delimiter in around.delimiters]
        starts = (
            each if self._grammar.is_binary else each.replace("\r\n", "\n") for each in around.followers
        )
        return all(
            (start and not tree.can_meet(write_patterns.without_lookaheads(content), start[0]))
            or (is_class_repeat(pattern.tree) and len(stops) == 1 and stops[0] in tree.walk(content))
            for start in starts
        )

    def _keeps_numbers(self) -> bool:
        """Say whether every number that can be formatted reads back, if it is not too long."""
        part, kind = self.part, self.part.value
        stripped = set(self.alphabet()) if part.quoting.quote else {"-"}
        if (
            not stripped.isdisjoint(part.strip_chars)
            or max(part.min_length, part.extent if isinstance(part.extent, int) else 0) > LONGEST_NUMBER
        ):
            return False
        if not isinstance(kind, DecimalType):
            return True
        if kind.point not in (".", ",") or kind.grouping not in ("", *(set(".,' ") - {kind.point})):
            return False
        return not kind.implied_point or (kind.point == "." and bool(kind.precision))

    def pad_comes_off(self) -> bool:
        part = self.part
        if self.is_number and part.pad_char in "0 ":
            return part.pad_char == " " or not getattr(part.value, "use_grouping", False)
        side = "left" if part.justification == "right" else "right"
        is_stripped = part.pad_char in part.strip_chars and part.padded_side in (side, "both")
        return is_stripped and not (self.is_number and part.pad_char.isalnum())

    def alphabet(self) -> str:
        kind = self.part.value
        others = (
            f"{kind.point}{kind.grouping * kind.use_grouping}+eE"
            if isinstance(kind, DecimalType)
            else "ABCDEF"
        )
        return "-0123456789" + others + getattr(kind, "positive_sign", "")


def _null_pad(part: Part) -> str:
    """Return what fills the part around a null, so that reading finds nothing more there."""
    pad, stripped = part.pad_char, part.strip_chars
    if part.null_output is not None:
        return pad
    if isinstance(part.value, PackedType) and pad == " ":
        return " ".encode("cp037").decode("latin-1")
    usable = [
        char for char in (pad, " ", *stripped) if char in stripped and char.encode(part.encoding, "ignore")
    ]
    if usable and isinstance(part.value, StringType):
        return usable[0]
    # Zeros would read back as a number.
    return " " if pad.isalnum() else pad
