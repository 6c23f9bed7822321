"""Keeps whole the characters whose second byte may look like a delimiter, as in Shift_JIS, GBK and Big5."""

from dataclasses import replace
from functools import cache

from dcnios.formats.encodings import can_be_searched
from dcnios.formats.regex import tree
from dcnios.formats.regex.charsets import Charset
from dcnios.formats.regex.tree import Chars, Lookahead, Node, Repeat

_ASCII = Charset.between("\x00\x7f")


def keeping_pairs(content: Node, codec: str) -> Node:
    """A repeat with a count is left alone, since that counts bytes."""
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
