"""What a grammar's patterns say about the text to write."""

import re

from dcnios.formats.grammar import Pattern
from dcnios.formats.regex import tree
from dcnios.formats.regex.delimiters import accepting_crlf
from dcnios.formats.regex.python import Renderer
from dcnios.formats.regex.tree import Atomic, Chars, Either, Repeat, Series

_NEWLINES = (
    tree.series(Repeat(tree.literal("\r"), 0, 1), tree.literal("\n")),
    tree.either(tree.series(tree.literal("\r"), tree.literal("\n")), tree.literal("\n")),
)


def only_text(pattern: Pattern) -> str | None:
    """The one text that it stands for, if there is one."""
    return "\n" if pattern.tree in _NEWLINES else tree.literal_text(pattern.tree)


def checkable(pattern: Pattern, takes_crlf: bool = False) -> tuple[str, str] | None:
    """Its translation and source, unless it looks at text beyond what it matches."""
    if all(isinstance(node, Atomic | Chars | Either | Repeat | Series) for node in tree.walk(pattern.tree)):
        return Renderer()(accepting_crlf(pattern.tree) if takes_crlf else pattern.tree), pattern.source
    return None


def stops_at(pattern: Pattern, delimiter: str) -> bool:
    """Whether it is one repeated class that does not spell the delimiter out."""
    node = pattern.tree
    if not (delimiter and isinstance(node, Repeat) and isinstance(node.item, Chars)):
        return False
    return not any(char in node.item.named and char in node.item.members for char in delimiter)


def delimiter_text(pattern: Pattern, text: str, default: str) -> str | None:
    """What to write for a delimiter; None if reading would not recognise it."""
    translated = checkable(pattern)
    if translated is None:
        return text
    for candidate in (text, only_text(pattern) if text == default else None):
        spellings = () if candidate is None else (candidate, candidate.replace("\r\n", "\n"))
        if any(re.fullmatch(translated[0], spelling) for spelling in spellings):
            return candidate
    return None


def can_hold(pattern: Pattern, char: str) -> bool:
    return tree.can_meet(pattern.tree, char)
