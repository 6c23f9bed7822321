"""Adjusts patterns to the delimiters around them."""

from dataclasses import replace

from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import Charset
from dcnios.formats.regex.tree import Chars, Lookahead, Node, Repeat, Series

_CR, _LF = tree.literal("\r"), tree.literal("\n")
_OPTIONAL_CR = Repeat(_CR, 0, 1)

NEWLINE = tree.series(_OPTIONAL_CR, _LF)


def single_character(node: Node) -> str | None:
    return node.members.only() if isinstance(node, Chars) else None


def is_class_repeat(node: Node) -> bool:
    return isinstance(node, Repeat) and isinstance(node.item, Chars)


def accepting_crlf(node: Node) -> Node:
    """Makes a newline, however the pattern spells it, match both LF and CRLF."""
    if node == _LF:
        return NEWLINE
    if isinstance(node, Lookahead) and node.behind:
        return node
    if isinstance(node, Series):
        pairs = zip(node.items, (*node.items[1:], None), strict=False)
        node = Series(tuple(item for item, after in pairs if after != _LF or item not in (_CR, _OPTIONAL_CR)))
    return tree.with_children(node, accepting_crlf)


def stopping_at(node: Node, delimiter: str | None) -> Node:
    """Keeps classes such as [^,] from running over a delimiter that the pattern does not spell out."""
    if delimiter is None or isinstance(node, Lookahead):
        return node
    if isinstance(node, Chars) and delimiter not in node.named:
        return Chars(node.members - Charset.of(delimiter), node.named)
    return tree.with_children(node, lambda child: stopping_at(child, delimiter))


def stopping_before(node: Node, delimiters: list[Node]) -> Node:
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
