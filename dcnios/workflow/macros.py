"""Fills in ${param:…}, ${env:…}, ${file:…} and ${sys:…}, and marks the per-message macros."""

import getpass
import os
import platform
import re
import tempfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dcnios.errors import suggestion
from dcnios.flow.text import Lookup, Text, date_patterns

LONGEST_VALUE = 1 << 20
LONGEST_IN_ALL = 32 << 20
DEEPEST = 20
PLACEHOLDER = re.compile(r"(?<!\(\?P)<[A-Za-z][\w .-]*>|\(\w+ \| \w+\)")
"""As sample files have them. `(?P<name>` belongs to a regular expression."""

_OPENING = re.compile(r"\$\$\{|\$\{(param|lay|env|file|sys|attr|msg|date):")
_BRACE = re.compile("[{}]")
_COST_OF_A_MACRO = 32
_SYSTEM: dict[str, Callable[[], str]] = {
    "user.home": lambda: str(Path.home()),
    "user.name": getpass.getuser,
    "user.dir": os.getcwd,
    "java.io.tmpdir": tempfile.gettempdir,
    "os.name": platform.system,
    "file.separator": lambda: os.sep,
}

Parts = list[str | Lookup]


class Runaway(ValueError):
    """No further value can be filled in."""


class Absent(ValueError):
    """A value or file is not to be had on this machine."""


class Parameter(NamedTuple):
    text: str
    folder: Path
    """That of the file in which it stands."""
    scope: "Macros | None" = None
    """For one that a calling file passes: that file's macros."""


class Macros:
    """A mistake is a ValueError. Of the values that macros yield, only parameters hold macros."""

    def __init__(self, parameters: Mapping[str, Parameter], given: Mapping[str, str]) -> None:
        self.asked_for: set[str] = set()
        self._parameters = parameters
        self._known: dict[str, Parts] = {name: [value] for name, value in given.items()}
        self._outside = cache(_read_outside)
        self._payer = self
        self._spent = 0

    def with_parameters(self, parameters: Mapping[str, Parameter], given: Mapping[str, str]) -> "Macros":
        """For a further file. The limit in all is shared."""
        macros = Macros(parameters, given)
        macros._payer = self._payer
        return macros

    def expand(self, text: str, folder: Path) -> Text:
        return Text(tuple(self._expand(text, folder, ())))

    def _expand(self, text: str, folder: Path, trail: tuple[str, ...]) -> Parts:
        if len(trail) > DEEPEST:
            raise ValueError(f"Macros may nest up to {DEEPEST} levels deep.")
        self._spend(len(text))
        parts: Parts = []
        position = length = 0
        while opening := _OPENING.search(text, position):
            parts.append(text[position : opening.start()])
            if not opening[1]:
                parts.append("${")
                position = opening.end()
                continue
            position = _closing_brace(text, opening) + 1
            key, has_default, default = text[opening.end() : position - 1].partition(":-")
            value = self._value(opening[1], key.strip(), default if has_default else None, folder, trail)
            size = sum(len(str(part)) for part in value)
            self._spend(size + _COST_OF_A_MACRO * (1 + len(value)))
            length += size
            if length > LONGEST_VALUE:
                raise ValueError(
                    f"A value may have up to {LONGEST_VALUE >> 20} MB once macros are filled in."
                )
            parts += value
        return _joined([*parts, text[position:]])

    def _spend(self, characters: int) -> None:
        self._payer._spent += characters
        if self._payer._spent > LONGEST_IN_ALL:
            raise Runaway(f"With its macros filled in, a file may have up to {LONGEST_IN_ALL >> 20} MB.")

    def _value(
        self, source: str, key: str, default: str | None, folder: Path, trail: tuple[str, ...]
    ) -> Parts:
        if not key:
            raise ValueError(f"${{{source}:}} needs a name after the colon.")
        if source in ("attr", "msg", "date"):
            fallback = None if default is None else Text(tuple(self._expand(default, folder, (*trail, ""))))
            return [_lookup(source, key, fallback)]
        if source in ("param", "lay"):
            found, advice = self._parameter(key, trail), "Add it under 'parameters', or use --set."
            if found is None and default is None:
                advice += suggestion(key, self._parameters)
        else:
            text, advice = self._outside(source, key, folder)
            found = None if text is None else [text]
        if default is not None and not (found and any(found)):
            return self._expand(default, folder, (*trail, ""))
        if found is None:
            raise Absent(f"${{{source}:{key}}} has no value. {advice}")
        return found

    def _parameter(self, name: str, trail: tuple[str, ...]) -> Parts | None:
        self.asked_for.add(name)
        if name not in self._known and name in self._parameters:
            if name in trail:
                raise ValueError(f"Parameter '{name}' refers to itself.")
            text, folder, scope = self._parameters[name]
            if PLACEHOLDER.fullmatch(text):
                raise ValueError(f"Parameter '{name}' is a placeholder. Replace it with your own value.")
            expanding, trail = (scope, ()) if scope else (self, (*trail, name))
            self._known[name] = expanding._expand(text, folder, trail)
        return self._known.get(name)


def _read_outside(source: str, key: str, folder: Path) -> tuple[str | None, str]:
    if source == "env":
        return os.environ.get(key), f"Set the environment variable {key}, or add a default after ':-'."
    if source == "sys":
        return _SYSTEM[key]() if key in _SYSTEM else None, suggestion(key, _SYSTEM).strip()
    try:
        with (folder / os.path.expanduser(key)).open(encoding="utf-8-sig") as file:
            return file.read(LONGEST_VALUE + 2).rstrip("\n"), ""
    except OSError as error:
        return None, f"{error.strerror}."
    except UnicodeDecodeError:
        raise ValueError(f"{key} is not UTF-8 text. Save it as UTF-8.") from None


def _lookup(source: str, key: str, default: Text | None) -> Lookup:
    if default and default.lookups:
        raise ValueError("The default of a per-message macro cannot be another one.")
    if source == "date":
        date_patterns(key)
    elif source == "attr" and not re.fullmatch(r"[\w. -]+", key):
        raise ValueError("An attribute's name has letters, digits, spaces and . _ - only.")
    return Lookup(source, key, None if default is None else str(default))


def _closing_brace(text: str, opening: re.Match[str]) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, opening.end()):
        depth += -1 if brace[0] == "}" else 1
        if not depth:
            return brace.start()
    raise ValueError(f"'{opening[0]}' is never closed. Write '${opening[0]}' to keep it as text.")


def _joined(parts: Parts) -> Parts:
    joined: Parts = []
    run: list[str] = []
    for part in [*parts, None]:
        if isinstance(part, str):
            run.append(part)
            continue
        joined += filter(None, ["".join(run), part])
        run = []
    return joined
