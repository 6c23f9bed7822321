"""Shows where two contents first differ, with every byte visible."""

import difflib
import re
from collections.abc import Iterator

from dcnios.errors import count
from dcnios.workflow.parcels import Span

_BEFORE, _AFTER = 400, 4000
_WIDTH = 200
_MOST_LINES = 20


def difference(expected: Span, got: Span) -> list[str]:
    """Empty if they are the same. Only the surroundings of the first difference are held in memory."""
    offset, line, line_start = _first_difference(expected, got)
    if offset == expected.size == got.size:
        return []
    start = max(0, offset - _BEFORE)
    if start and line_start > start:
        start += expected.read(start, _BEFORE).index(b"\n") + 1
    elif start:
        start = offset - _WIDTH // 4
    sides = [_lines(each.read(start, offset - start + _AFTER)) for each in (expected, got)]
    heading = f"differs from line {line}, byte {offset - line_start + 1}"
    sizes = f"- expected, {count(expected.size, 'byte')}; + got, {count(got.size, 'byte')}"
    return [f"{heading} ({sizes}):", *list(_first_hunk(*sides))[:_MOST_LINES]]


def excerpt(content: Span) -> str:
    return _visible(content.read(0, _WIDTH)) + ("..." if content.size > _WIDTH else "") or "(no bytes)"


def _first_difference(expected: Span, got: Span) -> tuple[int, int, int]:
    """Its offset, its line, and the offset of that line."""
    offset, line, line_start = 0, 1, 0
    for ours, theirs in zip(expected, got, strict=False):
        same = len(ours) if ours == theirs else _common_length(ours, theirs)
        if breaks := ours.count(b"\n", 0, same):
            line, line_start = line + breaks, offset + ours.rindex(b"\n", 0, same) + 1
        offset += same
        if ours != theirs:
            break
    return offset, line, line_start


def _common_length(ours: bytes, theirs: bytes) -> int:
    unequal = (index for index, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(ours), len(theirs)))


def _lines(data: bytes) -> list[str]:
    """A long line is wrapped."""
    return [_visible(line) for line in re.findall(rb"[^\n]{0,%d}\n|[^\n]{1,%d}" % (_WIDTH, _WIDTH), data)]


def _first_hunk(expected: list[str], got: list[str]) -> Iterator[str]:
    matcher = difflib.SequenceMatcher(None, expected[:1000], got[:1000], autojunk=False)
    for tag, start, end, other_start, other_end in next(iter(matcher.get_grouped_opcodes(1))):
        yield from (("  " if tag == "equal" else "- ") + line for line in expected[start:end][:8])
        if tag != "equal":
            yield from ("+ " + line for line in got[other_start:other_end][:8])


def _visible(data: bytes) -> str:
    text = "".join(map(_spelt, data.decode(errors="surrogateescape")))
    return re.sub(r" \Z", r"\\x20", text)


def _spelt(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    if character.isprintable() and character != "\\":
        return character
    return character.encode("unicode_escape").decode() if character < "\x80" else f"\\u{ord(character):04x}"
