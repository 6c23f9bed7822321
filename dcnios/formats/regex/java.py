"""Reads Java's regular expression syntax. What has no exact translation is refused by name."""

import re
import sys

from dcnios.formats.regex import charsets
from dcnios.formats.regex.charsets import Charset
from dcnios.formats.regex.tree import (
    Atomic,
    Chars,
    End,
    Lookahead,
    Node,
    Repeat,
    either,
    literal,
    series,
)

MAX_NESTING = 20
MAX_COUNT = 1 << 20

_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_UNSUPPORTED_ESCAPES = {
    **dict.fromkeys("123456789k", "a back reference"),
    **dict.fromkeys("bB", "a word boundary"),
    "G": "the end of the previous match",
    "X": "a grapheme cluster",
    "N": "a character by name",
}
_LINE_BREAK = either(series(literal("\r"), literal("\n")), Chars(charsets.SHORTHANDS["v"], frozenset("\r\n")))


class PatternError(Exception):
    """Says what is wrong with a pattern, as a sentence."""


def parse_java(source: str) -> Node:
    return _Parser(_without_quoting(source)).parse()


def _without_quoting(source: str) -> str:
    def spelt_out(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(f"\\x{{{ord(char):x}}}" for char in match[1])

    return re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", spelt_out, source)


def _unsupported(name: str, spelling: str) -> PatternError:
    return PatternError(f"The pattern uses {name}, '{spelling}', which is not supported.")


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._position = 0
        self._flags: frozenset[str] = frozenset()
        self._depth = 0
        self._anchors = 0

    def parse(self) -> Node:
        node = self._alternatives(at_start=True)
        if self._position < len(self._source):
            raise PatternError("The pattern has a ')' that closes nothing.")
        return node

    def _take(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern, re.DOTALL).match(self._source, self._position)
        if match:
            self._position = match.end()
        return match

    def _next(self, complaint: str) -> str:
        if match := self._take("."):
            return match[0]
        raise PatternError(complaint)

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise PatternError(f"The pattern nests more than {MAX_NESTING} deep.")

    def _alternatives(self, at_start: bool) -> Node:
        branches = [self._branch(at_start)]
        while self._take(r"\|"):
            branches.append(self._branch(at_start))
        return either(*branches)

    def _branch(self, at_start: bool) -> Node:
        items: list[Node] = []
        while not self._take(r"(?=[|)]|\Z)"):
            if flags := self._take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(flags)
            elif anchor := self._take(r"\^|\\A"):
                # Every pattern is tried at one position only, so a leading anchor always holds.
                if items or not at_start:
                    raise _unsupported("an anchor that is not at its start", anchor[0])
                self._anchors += 1
            else:
                anchors_before = self._anchors
                atom = self._atom(at_start and not items)
                items.append(self._quantified(atom))
                if items[-1] is not atom and self._anchors > anchors_before:
                    raise _unsupported("an anchor in a repeated group", "^")
        return series(*items)

    def _set_flags(self, match: re.Match[str]) -> None:
        on, off = match[1], match[2] or ""
        if unknown := [flag for flag in on + off if flag not in "ism"]:
            raise _unsupported("a flag", f"(?{unknown[0]})")
        self._flags = self._flags.union(on).difference(off)

    def _quantified(self, item: Node) -> Node:
        match = self._take(r"(?:([*+?])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})([?+]?)")
        if not match:
            return item
        if match[1]:
            least, most = _QUANTIFIERS[match[1]]
        else:
            least = int(match[2])
            most = least if not match[3] else int(match[4]) if match[4] else None
        if most is not None and most < least:
            raise PatternError(f"In the pattern, the counts of '{match[0]}' are the wrong way round.")
        if max(least, most or 0) > MAX_COUNT:
            raise PatternError(f"In the pattern, '{match[0]}' counts past {MAX_COUNT}.")
        repeat = Repeat(item, least, most, lazy=match[5] == "?")
        return Atomic(repeat) if match[5] == "+" else repeat

    def _atom(self, at_start: bool) -> Node:
        if self._take(r"\("):
            return self._group(at_start)
        if self._take(r"\["):
            return self._class()
        if self._take(r"\."):
            return Chars(charsets.ANY if "s" in self._flags else charsets.DOT)
        if end := self._take(r"\$|\\[zZ]"):
            return End(of_line=end[0] != r"\z")
        if self._take(r"\\R"):
            return _LINE_BREAK
        if stray := self._take(r"[*+?{]"):
            raise PatternError(
                f"In the pattern, '{stray[0]}' repeats nothing. For the character itself, write [{stray[0]}]."
            )
        return self._chars(self._member())

    def _group(self, at_start: bool) -> Node:
        self._descend()
        outer_flags = self._flags
        if behind := self._take(r"\?<[=!]"):
            raise _unsupported("a lookbehind", f"({behind[0]}")
        kind = self._take(r"\?[=!>]")
        if not kind and (flags := self._take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:")):
            self._set_flags(flags)
        elif not kind and not self._take(r"\?<[a-zA-Z][a-zA-Z0-9]*>") and (odd := self._take(r"\?.?")):
            raise PatternError(f"In the pattern, '({odd[0]}' is not a kind of group that Java knows.")
        body = self._alternatives(at_start)
        if not self._take(r"\)"):
            raise PatternError("The pattern has a '(' that is never closed.")
        self._flags = outer_flags
        self._depth -= 1
        if not kind:
            return body
        return Atomic(body) if kind[0] == "?>" else Lookahead(body, negative=kind[0] == "?!")

    def _class(self) -> Chars:
        self._descend()
        negated = self._take(r"\^")
        chars = self._class_union()
        while self._take("&&"):
            if self._take(r"[\]&]"):
                raise _unsupported("an intersection with nothing", "&&")
            other = self._class_union()
            chars = Chars(chars.members & other.members, chars.named | other.named)
        self._take(r"\]")
        self._depth -= 1
        if negated:
            return Chars(~chars.members)
        return Chars(chars.members, frozenset(char for char in chars.named if char in chars.members))

    def _class_union(self) -> Chars:
        if self._take("&&"):
            raise _unsupported("an intersection with nothing", "&&")
        members, named = Charset(), frozenset[str]()
        while True:
            if self._position == len(self._source):
                raise PatternError("The pattern has a '[' that is never closed.")
            item = self._class() if self._take(r"\[") else self._class_range()
            members, named = members | item.members, named | item.named
            if self._take(r"(?=\]|&&)"):
                return Chars(members, named)

    def _class_range(self) -> Chars:
        low = self._member()
        if not isinstance(low, str) or not self._take(r"-(?=[^\[\]])"):
            return self._chars(low)
        high = self._member()
        if not isinstance(high, str) or high < low:
            raise PatternError(f"In the pattern, the range that starts at {low!r} has no valid end.")
        return Chars(self._cased(Charset.between(low + high)))

    def _chars(self, member: str | Charset) -> Chars:
        if isinstance(member, Charset):
            return Chars(member)
        return Chars(self._cased(Charset.of(member)), frozenset(member))

    def _cased(self, members: Charset) -> Charset:
        return members.in_either_case() if "i" in self._flags else members

    def _member(self) -> str | Charset:
        """A character or a predefined class; these read the same inside brackets and out."""
        char = self._next("The pattern ends too early.")
        if char != "\\":
            return char
        if (coded := self._coded_character()) is not None:
            return coded
        if named := self._take(r"([pP])(?:\{([^}]*)\}|([A-Z]))"):
            members = charsets.named_class(named[2] or named[3] or "")
            if members is None or "i" in self._flags:
                raise _unsupported("a named class" + (" under (?i)" if members else ""), f"\\{named[0]}")
            return members if named[1] == "p" else ~members
        char = self._next("The pattern ends with a lone backslash.")
        if not (char.isascii() and char.isalnum()):
            return char
        if char.lower() in charsets.SHORTHANDS:
            return charsets.SHORTHANDS[char] if char.islower() else ~charsets.SHORTHANDS[char.lower()]
        if char in _UNSUPPORTED_ESCAPES:
            raise _unsupported(_UNSUPPORTED_ESCAPES[char], f"\\{char}")
        if char not in _CONTROLS:
            raise PatternError(f"In the pattern, '\\{char}' is not a valid escape.")
        return _CONTROLS[char]

    def _coded_character(self) -> str | None:
        if pair := self._take(r"u((?i:d[89ab][0-9a-f]{2}))\\u((?i:d[c-f][0-9a-f]{2}))"):
            return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        if code := self._take(r"x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|x\{[0-9a-fA-F]{1,8}\}"):
            number = int(code[0].strip("xu{}"), 16)
            if number > sys.maxunicode:
                raise PatternError(f"In the pattern, '\\{code[0]}' is not a character.")
            return chr(number)
        if octal := self._take("0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if control := self._take("c([ -~])"):
            return chr(ord(control[1]) ^ 0x40)
        return None
