"""This finds a file that two sources of files could both take.

Sources are given as the settings of their sidecar jobs, since that is what a deployed flow holds too.
"""

import os
import re
import string
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import PurePosixPath
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from dcnios.sidecar.connectors.files.selection import Selection

_FLAGS = re.IGNORECASE | re.DOTALL
_MOST_STEPS = 50_000
_NAMES_PER_STATE = 4
"""The search ignores assertions such as `(?!a)`, so the first name that it finds may not do."""

JobSettings = Mapping[str, Any]

Remainder = tuple[tuple[str, Any], ...]
"""This is what is left of a regular expression to match."""


def shared_file(one: JobSettings, other: JobSettings) -> str | None:
    """Return the path of a file that both would take, if there can be one."""
    if _login(one) != _login(other):
        return None
    for outer, inner in ((one, other), (other, one)):
        if _reaches(outer, inner):
            name = _shared_name(one, other)
            return name and os.path.join(inner["input"], name)
    return None


def are_apart(one: str, other: str) -> bool:
    """Return whether neither local folder holds the other. This is quick, since every pair is compared."""
    one, other = _real_path(one), _real_path(other)
    return not one.startswith(other) and not other.startswith(one)


def _login(source: JobSettings) -> tuple[str, str, int, str] | None:
    """Treat each user as a separate place, since most servers give each user a root of their own."""
    server = source.get("server")
    return server and (server["protocol"], server["host"].lower(), server["port"], server["user"])


def _reaches(outer: JobSettings, inner: JobSettings) -> bool:
    """Return whether the outer source looks into the inner one's folder."""
    for top, folder, *archives in _spellings(outer, inner):
        if folder == top:
            return True
        if outer["recursive"] and folder.is_relative_to(top):
            is_hidden = any(part.startswith(".") for part in folder.relative_to(top).parts)
            is_filed = any(folder.is_relative_to(each) and each.is_relative_to(top) for each in archives)
            if not is_hidden and not is_filed:
                return True
    return False


def _spellings(outer: JobSettings, inner: JobSettings) -> Iterator[list[PurePosixPath]]:
    """Where a login starts is not known, so the two usual places are tried."""
    folders = (outer["input"], inner["input"], outer["done"], outer["error"])
    if server := outer.get("server"):
        for home in ("/", f"/home/{server['user']}"):
            yield [PurePosixPath(os.path.normpath(os.path.join(home, folder))) for folder in folders]
    else:
        yield [PurePosixPath(_real_path(folder)) for folder in folders]


@cache
def _real_path(folder: str) -> str:
    return os.path.join(os.path.realpath(folder), "")


def _shared_name(one: JobSettings, other: JobSettings) -> str | None:
    selections = [Selection(source["pattern"], source.get("marker")) for source in (one, other)]
    names = _common_matches(one["pattern"], other["pattern"])
    return next((name for name in names if name and all(each.wants(name) for each in selections)), None)


def _common_matches(one: str, other: str) -> Iterator[str]:
    """Walk both expressions in step, and yield the texts that bring both to their end, shortest first."""
    alphabet = f"x{string.digits}{string.ascii_lowercase}_-. {one}{other}".lower().replace("/", "")
    letters = dict.fromkeys(alphabet)
    waiting = deque([("", _parsed(one), _parsed(other))])
    visits: Counter[tuple[Remainder, Remainder]] = Counter()
    for _ in range(_MOST_STEPS):
        if not waiting:
            return
        text, left, right = waiting.popleft()
        for first in _unfolded(left):
            for second in _unfolded(right):
                if not first and not second:
                    yield text
                elif first and second:
                    state = first[1:], second[1:]
                    for letter in filter(first[0][1], filter(second[0][1], letters)):
                        if visits[state] == _NAMES_PER_STATE:
                            break
                        if text or letter != ".":  # A hidden name is never taken.
                            visits[state] += 1
                            waiting.append((text + letter, *state))


def _parsed(pattern: str) -> Remainder:
    def convert(items: Any) -> Iterator[tuple[str, Any]]:
        for code, argument in items:
            if code.name in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
                yield "letter", letter_test(items.state, (code, argument))
            elif code.name == "SUBPATTERN":
                yield from convert(argument[-1])
            elif code.name == "BRANCH":
                yield "either", tuple(tuple(convert(branch)) for branch in argument[1])
            elif code.name.endswith("_REPEAT"):
                most = None if argument[1] == _parser.MAXREPEAT else argument[1]
                yield "repeat", (argument[0], most, tuple(convert(argument[2])))

    def letter_test(state: Any, item: Any) -> Callable[[str], object]:
        return _compiler.compile(_parser.SubPattern(state, [item]), _FLAGS).match  # type: ignore[no-any-return]

    return tuple(convert(_parser.parse(pattern)))


@cache
def _unfolded(start: Remainder) -> list[Remainder]:
    """Return the ways to go on. Each is empty, or starts with a letter."""
    found, waiting = [], [start]
    seen: set[Remainder] = set()
    while waiting and len(seen) < _MOST_STEPS:
        if (remainder := waiting.pop()) in seen:
            continue
        seen.add(remainder)
        if not remainder or remainder[0][0] == "letter":
            found.append(remainder)
            continue
        (sort, argument), rest = remainder[0], remainder[1:]
        if sort == "either":
            waiting += [branch + rest for branch in argument]
            continue
        least, most, body = argument
        if most != 0:
            waiting.append((*body, ("repeat", (max(least - 1, 0), most and most - 1, body)), *rest))
        if not least:
            waiting.append(rest)
    return found
