"""This module parses Java's regular expressions. It refuses, by name, what has no exact translation."""

import contextlib
import functools
import re
import sys
import unicodedata

from dcnios.compiler.regex import tree
from dcnios.compiler.regex.tree import (
    Atomic,
    BackReference,
    Capture,
    Chars,
    Charset,
    Either,
    End,
    Lookahead,
    Node,
    Repeat,
    either,
    literal,
    only_length,
    series,
)
from dcnios.sidecar.codecs.grammar.window import MAX_LOOKBEHIND

MAX_NESTING = 20
MAX_COUNT = 1 << 20

_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_WORD = Chars(tree.SHORTHANDS["w"])
_LINE_BREAK = either(series(literal("\r"), literal("\n")), Chars(tree.SHORTHANDS["v"], frozenset("\r\n")))


class PatternError(Exception):
    """Its text is a sentence that says what is wrong with a pattern."""


@functools.lru_cache(1024)
def parse_java(source: str) -> Node:
    return _Parser(_without_quoting(source)).parse()


def _without_quoting(source: str) -> str:
    def spelt_out(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(f"\\x{{{ord(char):x}}}" for char in match[1])

    return re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", spelt_out, source)


def _unsupported(name: str, spelling: str) -> PatternError:
    return PatternError(f"The pattern uses {name}, '{spelling}', which is not supported.")


def _word_boundary(present: bool) -> Node:
    return either(
        *(
            series(Lookahead(_WORD, negative, behind=True), Lookahead(_WORD, negative != present))
            for negative in (False, True)
        )
    )


def _lookbehind(body: Node, negative: bool) -> Node:
    """Split a lookbehind into its alternatives, since Python allows only one length in each."""
    looks = []
    for branch in body.items if isinstance(body, Either) else (body,):
        length = only_length(branch)
        if length is None or length > MAX_LOOKBEHIND:
            sort = "of varying length" if length is None else f"of more than {MAX_LOOKBEHIND} characters"
            raise _unsupported(f"a lookbehind {sort}", "(?<!" if negative else "(?<=")
        looks.append(Lookahead(branch, negative, behind=True))
    return series(*looks) if negative else either(*looks)


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._position = 0
        self._flags: frozenset[str] = frozenset()
        self._depth = 0
        self._anchors = 0
        self._refers_back = bool(re.search(r"\\[1-9k]", source.replace("\\\\", "")))
        self._group_names: list[str | None] = []
        self._closed_groups: set[int] = set()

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

    def _token(self, pattern: str) -> re.Match[str] | None:
        """Take a token. Under (?x), skip spaces and comments first."""
        if "x" in self._flags:
            self._take(r"(?:[ \t-\r]|#[^\n\r]*)*")
        return self._take(pattern)

    def _next(self, message: str) -> str:
        if match := self._take("."):
            return match[0]
        raise PatternError(message)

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
        while not self._token(r"(?=[|)]|\Z)"):
            if flags := self._take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(flags)
            elif anchor := self._take(r"\^|\\[AG]"):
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
        if unknown := [flag for flag in on + off if flag not in "ismxdu"]:
            raise _unsupported("a flag", f"(?{unknown[0]})")
        self._flags = self._flags.union(on).difference(off)

    def _quantified(self, item: Node) -> Node:
        match = self._token(r"(?:([*+?])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})([?+]?)")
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
            line = ~Charset.of("\n") if "d" in self._flags else tree.DOT
            return Chars(tree.ANY if "s" in self._flags else line)
        if special := self._take(r"\\(?:b\{g\}|X)"):
            raise _unsupported("a grapheme cluster", special[0])
        if boundary := self._take(r"\\[bB]"):
            return _word_boundary(present=boundary[0] == r"\b")
        if reference := self._take(r"\\(?:([1-9])|k<(\w+)>)"):
            return self._back_reference(reference)
        if end := self._take(r"\$|\\[zZ]"):
            return End(of_line=end[0] != r"\z")
        if self._take(r"\\R"):
            return _LINE_BREAK
        if stray := self._take(r"[*+?{]"):
            raise PatternError(
                f"In the pattern, '{stray[0]}' repeats nothing. For the character itself, write [{stray[0]}]."
            )
        return self._chars(self._member())

    def _back_reference(self, match: re.Match[str]) -> Node:
        if match[1]:
            number = int(match[1])
            # As in Java, a further digit belongs to the number only if there is such a group.
            while (digit := self._take("(?=([0-9]))")) and number * 10 + int(digit[1]) <= len(
                self._group_names
            ):
                number = number * 10 + int(self._next(""))
        else:
            number = self._group_names.index(match[2]) + 1 if match[2] in self._group_names else 0
        if number not in self._closed_groups:
            raise _unsupported("a reference to a group that is not complete before it", match[0])
        if self._flags >= {"i", "u"}:
            raise _unsupported("a back reference under (?iu)", match[0])
        return BackReference(number, any_case="i" in self._flags)

    def _group(self, at_start: bool) -> Node:
        self._descend()
        outer_flags = self._flags
        kind, number = self._group_opening()
        body = self._alternatives(at_start and not kind.startswith("?<"))
        if not self._take(r"\)"):
            raise PatternError("The pattern has a '(' that is never closed.")
        self._flags = outer_flags
        self._depth -= 1
        if number and self._refers_back:
            self._closed_groups.add(number)
            return Capture(body, number)
        if kind.startswith("?<"):
            return _lookbehind(body, negative=kind == "?<!")
        if not kind:
            return body
        return Atomic(body) if kind == "?>" else Lookahead(body, negative=kind == "?!")

    def _group_opening(self) -> tuple[str, int]:
        """Return the mark of a special group, and the number of one that captures."""
        if kind := self._take(r"\?(?:<?[=!]|>)"):
            return kind[0], 0
        if flags := self._take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:"):
            self._set_flags(flags)
            return "", 0
        name = self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
        if not name and (odd := self._take(r"\?.?")):
            raise PatternError(f"In the pattern, '({odd[0]}' is not a kind of group that Java knows.")
        self._group_names.append(name[1] if name else None)
        return "", len(self._group_names)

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
        if self._token("&&"):
            raise _unsupported("an intersection with nothing", "&&")
        members, named = Charset(), frozenset[str]()
        while True:
            if self._position == len(self._source):
                raise PatternError("The pattern has a '[' that is never closed.")
            item = self._class() if self._take(r"\[") else self._class_range()
            members, named = members | item.members, named | item.named
            if self._token(r"(?=\]|&&)"):
                return Chars(members, named)

    def _class_range(self) -> Chars:
        low = self._member()
        if not isinstance(low, str) or not self._token(r"-(?=[^\[\]])"):
            return self._chars(low)
        self._token("")
        high = self._member()
        if not isinstance(high, str) or high < low:
            raise PatternError(f"In the pattern, the range that starts at {low!r} has no valid end.")
        return Chars(self._cased(Charset.between(low + high)))

    def _chars(self, member: str | Charset) -> Chars:
        if isinstance(member, Charset):
            return Chars(member)
        return Chars(self._cased(Charset.of(member)), frozenset(member))

    def _cased(self, members: Charset) -> Charset:
        if "i" not in self._flags:
            return members
        return members.in_any_unicode_case() if "u" in self._flags else members.in_either_case()

    def _member(self) -> str | Charset:
        """Read a character or a predefined class. These read the same inside brackets and out."""
        char = self._next("The pattern ends too early.")
        if char != "\\":
            return char
        if (coded := self._coded_character()) is not None:
            return coded
        if named := self._take(r"([pP])(?:\{([^}]*)\}|([A-Z]))"):
            members = tree.named_class(named[2] or named[3] or "")
            if members is None or "i" in self._flags:
                raise _unsupported("a named class" + (" under (?i)" if members else ""), f"\\{named[0]}")
            return members if named[1] == "p" else ~members
        char = self._next("The pattern ends with a lone backslash.")
        if not (char.isascii() and char.isalnum()):
            return char
        if char.lower() in tree.SHORTHANDS:
            return tree.SHORTHANDS[char] if char.islower() else ~tree.SHORTHANDS[char.lower()]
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
        if name := self._take(r"N\{([ -z]+)\}"):
            with contextlib.suppress(KeyError):
                if len(char := unicodedata.lookup(name[1])) == 1:
                    return char
            raise PatternError(f"In the pattern, '\\{name[0]}' is not a character.")
        if octal := self._take("0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if control := self._take("c([ -~])"):
            return chr(ord(control[1]) ^ 0x40)
        return None
