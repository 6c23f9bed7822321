"""Widens a part's pattern so that quoted and escaped delimiters are data."""

from dataclasses import replace

from dcnios.formats.grammar import Part
from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import ANY
from dcnios.formats.regex.tree import Chars, Lookahead, Node, Repeat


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
