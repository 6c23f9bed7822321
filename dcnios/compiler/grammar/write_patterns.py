"""This module works out what a grammar's patterns say about the text to write, and how it will be read."""

import functools
import operator
import re
from dataclasses import replace

from dcnios.compiler.grammar.model import Grammar, Part, Pattern, StringType
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer
from dcnios.compiler.regex.tree import (
    ANY,
    END,
    Atomic,
    Chars,
    Charset,
    Either,
    End,
    Lookahead,
    Node,
    Repeat,
    Series,
    accepting_crlf,
)
from dcnios.sidecar.codecs.grammar.write_fields import UNKNOWN

_FEW_CHARACTERS = 16
_LAST = tree.series(Repeat(Chars(ANY), 0, 1), END)
_EVERYTHING = Repeat(Chars(ANY), 0, None)
_CRLF = tree.series(tree.literal("\r"), tree.literal("\n"))
_NEWLINES = (tree.NEWLINE, tree.either(_CRLF, tree.literal("\n")))


def only_text(pattern: Pattern) -> str | None:
    """Return the one text that it stands for, if there is one."""
    return "\n" if pattern.tree in _NEWLINES else tree.literal_text(pattern.tree)


def checkable(pattern: Pattern, takes_crlf: bool = False) -> tuple[str, str] | None:
    """Return its translation and source, unless it looks at text beyond what it matches."""
    if all(isinstance(node, Atomic | Chars | Either | Repeat | Series) for node in tree.walk(pattern.tree)):
        return Renderer()(accepting_crlf(pattern.tree) if takes_crlf else pattern.tree), pattern.source
    return None


def stops_at(pattern: Pattern, delimiter: str) -> bool:
    """Say whether it is one repeated class that does not spell the delimiter out."""
    node = pattern.tree
    if not (delimiter and isinstance(node, Repeat) and isinstance(node.item, Chars)):
        return False
    return not any(char in node.item.named and char in node.item.members for char in delimiter)


def left_out(pattern: Pattern) -> str:
    """Return the few visible characters at which a pattern such as [^:+]* stops."""
    members = tree.unlimited_class(pattern.tree, least=1)
    return "".join(filter(str.isprintable, "" if members is None else few(~members, _FEW_CHARACTERS) or ""))


def few(members: Charset, most: int) -> str | None:
    """Return the characters, unless there are more than this."""
    codes = [range(low, high + 1) for low, high in members.ranges]
    return "".join(chr(code) for each in codes for code in each) if sum(map(len, codes)) <= most else None


def delimiter_text(pattern: Pattern, text: str, default: str) -> str | None:
    """Return what to write for a delimiter, or None if reading would not recognise it."""
    translated = checkable(pattern)
    if translated is None:
        return text
    for candidate in (text, only_text(pattern) if text == default else None):
        spellings = () if candidate is None else (candidate, candidate.replace("\r\n", "\n"))
        if any(re.fullmatch(translated[0], spelling) for spelling in spellings):
            return candidate
    return None


def fixed_text(grammar: Grammar, part: Part) -> str | None:
    """Return what a part holds if its pattern leaves no choice."""
    if part.is_optional or part.item_separator:
        return None
    if not isinstance(part.extent, Pattern) or not isinstance(part.value, StringType):
        return None
    text = only_text(part.extent)
    try:
        return text.encode("latin-1").decode(part.encoding) if text and grammar.is_bytewise else text
    except UnicodeError:
        return None


def is_plain(node: Node) -> bool:
    """Say whether the pattern decides by the text that it matches, and by nothing else."""
    return all(isinstance(inner, Chars | Either | Repeat | Series) for inner in tree.walk(node))


def characters(*nodes: Node) -> Charset:
    """Return all the characters that the patterns can meet."""
    classes = (each.members for node in nodes for each in tree.classes(node))
    return functools.reduce(operator.or_, classes, Charset())


def first_characters(*nodes: Node) -> Charset:
    """Return all the characters with which a match of the patterns can start."""
    found = Charset()
    for node in nodes:
        match node:
            case Series(items):
                needed = (index for index, item in enumerate(items, 1) if not tree.can_be_empty(item))
                found |= first_characters(*items[: next(needed, None)])
            case Either(items):
                found |= first_characters(*items)
            case Repeat(item):
                found |= first_characters(item)
            case _:
                found |= characters(node)
    return found


def without_lookaheads(node: Node) -> Node:
    return tree.series() if isinstance(node, Lookahead) else tree.with_children(node, without_lookaheads)


def without_escapes(node: Node, following: str) -> Node:
    """Reduce a pattern such as (?:[^+?]|[?].)* to its class, if no other alternative starts as a text does.

    That text is one of the class's characters, or of those `following` it.
    """
    match node:
        case Repeat(Either((Chars(members) as plain, *others))) if not any(map(tree.can_be_empty, others)):
            if not (first_characters(*others) & (members | Charset.of(following))).ranges:
                return replace(node, item=plain)
    return node


def partial(node: Node) -> Node:
    """Adapt a pattern to a text whose last character stands for anything that may follow.

    If the outcome could depend on what follows, the new pattern matches all the text. Otherwise it does what
    the given one does.
    """
    return _EVERYTHING if tree.looks_back(node) else _partial(node)


def surely(node: Node, unsafe: str = "") -> Node:
    """Return a pattern that matches such a text only if it is not empty, and the given one is sure to.

    The text must not start with an `unsafe` character.
    """
    safe = [Lookahead(Chars(Charset.of(unsafe)), negative=True)] if unsafe else []
    matching = node if is_plain(node) else Atomic(partial(node))
    filled = [Lookahead(Repeat(Chars(ANY), 2, 2))] if tree.can_be_empty(node) else []
    return tree.series(*safe, *filled, matching, Lookahead(END, negative=True))


def ahead(node: Node) -> Node:
    """Return a lookahead for such a text. Where it depends on what follows, it takes all the text."""
    return tree.either(Lookahead(surely(node)), partial(Lookahead(node)))


def consumed(node: Node, text: str) -> int | None:
    """Return how much of the text the pattern takes. That is more than all if it depends on what follows."""
    found = re.match(Renderer()(partial(node)), text + UNKNOWN)
    return found.end() if found else None


def json_array(item: str, least: int = 0, most: int | None = None) -> str:
    """Return a pattern for an array, whose one group holds all its items."""
    bare = re.sub(r"(?<!\\)\((?!\?)", "(?:", item)
    return rf"\[((?:{bare}(?:, ?(?!\])|(?=\]))){{{least},{most or ''}}})\]"


def _partial(node: Node) -> Node:
    match node:
        case Chars() | End(of_line=False):
            return tree.either(_LAST, node)
        case End():
            return tree.either(tree.series(Repeat(tree.literal("\r"), 0, 1), _LAST), node)
        case Repeat(Chars() as item, _, most):
            return tree.either(tree.series(Repeat(item, 0, most and most - 1), _LAST), node)
        case Lookahead(Series((*needed, Repeat(_, 0)))):
            return _partial(replace(node, item=tree.series(*needed)))
        case Lookahead(item):
            return tree.either(tree.series(Lookahead(tree.series(_partial(item), END)), _EVERYTHING), node)
    return tree.with_children(node, _partial)
