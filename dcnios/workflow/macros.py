"""This module fills in macros such as ${param:…} and ${env:…}, and marks those that differ per message.

It records which parts of a text came from outside the workflow's files, so that they cannot change the
meaning of the text around them. No error repeats a value, since that may be a secret.
"""

import getpass
import os
import platform
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from dcnios.errors import Position, suggestion
from dcnios.flow.text import Interpolation, Lookup, Text, date_pattern

LONGEST_VALUE = 1 << 20
LONGEST_IN_ALL = 32 << 20
DEEPEST = 20
PLACEHOLDER = re.compile(r"(?<!\(\?P)<[A-Za-z][\w .-]*>|\(\w+ \| \w+\)")
"""This matches the placeholders of sample files. `(?P<name>` belongs to a regular expression."""

_OPENING = re.compile(r"\$\$\{|\$\{(param|lay|env|file|sys|value|attr|msg|date):")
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


class Places:
    """This resolves the paths of an unpacked workflow. `folder` holds the file that names a path."""

    def workflow(self, named: Path) -> tuple[Path, str]:
        """Return the file to read for `-f`, and its name in messages."""
        return named, str(named)

    def for_cli(self, folder: Path, written: str) -> Path:
        return self.for_nifi(folder, written)

    def for_nifi(self, folder: Path, written: str) -> Path:
        return folder / os.path.expanduser(written)

    def as_shown(self, message: str) -> str:
        return message


def embedded(text: Text) -> Iterator[tuple[Interpolation, str]]:
    """Yield each interpolation that is only a part of the text, with its value."""
    whole = str(text)
    size = len(whole.strip())
    for each in text.fillings:
        if (value := whole[each.start : each.end]) and len(value.strip()) < size:
            yield each, value


def kept_inside(path: Text) -> str:
    first_slash = str(path).find("/")
    for each, value in embedded(path):
        if 0 <= first_slash < each.start and ".." in value.split("/"):
            raise ValueError(f"{each} has a '..' step, which would lead out of the folder before it.")
    return str(path)


class _External(NamedTuple):
    """This is a value from outside the files. It stays apart until it becomes an Interpolation."""

    source: str
    key: str
    text: str

    def __str__(self) -> str:
        return self.text


Parts = list[str | Lookup | _External]


class LimitExceeded(ValueError):
    """No further value can be filled in."""


class MissingValue(ValueError):
    """A value or file is not available on this machine."""


class MissingSecret(MissingValue):
    """An environment variable or a credential is missing, which only the machine that deploys must have."""


class Reported(Exception):
    """A macro has no value because of a mistake elsewhere, which has been reported there."""


class NeedsDatabase(Exception):
    """Only a database server has the value, and this command reaches none."""


class Objects(Protocol):
    def value(self, key: str, has_default: bool) -> str:
        """Return the value of `Object.Field`. It is empty only if there is a default."""

    def file_of(self, key: str) -> Path | None:
        """Return the file from which that value would come."""


class Macro(NamedTuple):
    source: str
    key: str
    default: str | None


class Parameter(NamedTuple):
    text: str
    folder: Path
    """This is the folder of the file that defines the parameter."""
    scope: "Macros | None" = None
    """If a calling file passes the parameter, these are that file's macros."""
    position: Position = Position("")


class Macros:
    """A mistake is a ValueError. Of the values that macros yield, only parameters hold macros."""

    def __init__(
        self, parameters: Mapping[str, Parameter], given: Mapping[str, str], places: Places | None = None
    ) -> None:
        self.objects: Objects | None = None
        self.asked_for: set[str] = set()
        self.parameters = parameters
        self._places = places or Places()
        self._known: dict[str, Parts] = {
            name: [_External("param", name, value)] for name, value in given.items()
        }
        self._outside = cache(self._read_outside)
        self._budget_owner = self
        self._spent = 0

    def with_parameters(self, parameters: Mapping[str, Parameter], given: Mapping[str, str]) -> "Macros":
        """Return the macros of another file. All files share one limit on their size."""
        macros = Macros(parameters, given, self._places)
        macros._budget_owner = self._budget_owner
        return macros

    def expand(self, text: str, folder: Path) -> Text:
        return _as_text(self._expand(text, folder, ()))

    def _expand(self, text: str, folder: Path, trail: tuple[str, ...]) -> Parts:
        if len(trail) > DEEPEST:
            raise ValueError(f"Macros may nest up to {DEEPEST} levels deep.")
        self._spend(len(text))
        parts: Parts = []
        length = 0
        for piece in pieces(text):
            if isinstance(piece, str):
                parts.append(piece)
                continue
            value = self._value(*piece, folder, trail)
            size = sum(len(str(part)) for part in value)
            self._spend(size + _COST_OF_A_MACRO * (1 + len(value)))
            length += size
            if length > LONGEST_VALUE:
                raise ValueError(
                    f"A value may have up to {LONGEST_VALUE >> 20} MB once macros are filled in."
                )
            parts += value
        return _joined(parts)

    def _spend(self, characters: int) -> None:
        self._budget_owner._spent += characters
        if self._budget_owner._spent > LONGEST_IN_ALL:
            raise LimitExceeded(
                f"With its macros filled in, a file may have up to {LONGEST_IN_ALL >> 20} MB."
            )

    def _value(
        self, source: str, key: str, default: str | None, folder: Path, trail: tuple[str, ...]
    ) -> Parts:
        if not key:
            raise ValueError(f"${{{source}:}} needs a name after the colon.")
        if source in ("attr", "msg", "date"):
            fallback = None if default is None else _as_text(self._expand(default, folder, (*trail, "")))
            return [_lookup(source, key, fallback)]
        if source in ("param", "lay"):
            found, advice = self._parameter(key, trail), "Add it under 'parameters', or use --set."
            if found is None and default is None:
                advice += suggestion(key, self.parameters)
        elif source == "value":
            if not self.objects:
                raise ValueError(
                    "${value:…} cannot be used here, since 'values' may come from an included file."
                )
            found, advice = [_External(source, key, self.objects.value(key, default is not None))], ""
        else:
            text, advice = self._outside(source, key, folder)
            found = None if text is None else [_External(source, key, text) if source == "env" else text]
        if default is not None and not (found and any(map(str, found))):
            return self._expand(default, folder, (*trail, ""))
        if found is None:
            missing = MissingSecret if source == "env" else MissingValue
            raise missing(f"${{{source}:{key}}} has no value. {advice}")
        return found

    def _parameter(self, name: str, trail: tuple[str, ...]) -> Parts | None:
        self.asked_for.add(name)
        if name not in self._known and name in self.parameters:
            if name in trail:
                raise ValueError(f"Parameter '{name}' refers to itself.")
            text, folder, scope, _ = self.parameters[name]
            if PLACEHOLDER.fullmatch(text):
                raise ValueError(f"Parameter '{name}' is a placeholder. Replace it with your own value.")
            expanding, trail = (scope, ()) if scope else (self, (*trail, name))
            self._known[name] = expanding._expand(text, folder, trail)
        return self._known.get(name)

    def _read_outside(self, source: str, key: str, folder: Path) -> tuple[str | None, str]:
        if source == "env":
            return os.environ.get(key), f"Set the environment variable {key}, or add a default after ':-'."
        if source == "sys":
            return _SYSTEM[key]() if key in _SYSTEM else None, suggestion(key, _SYSTEM).strip()
        path = self._places.for_cli(folder, key)
        try:
            with path.open(encoding="utf-8-sig") as file:
                return file.read(LONGEST_VALUE + 2).rstrip("\n"), ""
        except OSError as error:
            return None, f"Cannot read {os.path.normpath(path)}: {error.strerror}."
        except UnicodeDecodeError:
            raise ValueError(f"{key} is not UTF-8 text. Save it as UTF-8.") from None


def pieces(text: str) -> Iterator[str | Macro]:
    position = 0
    while opening := _OPENING.search(text, position):
        yield text[position : opening.start()]
        if opening[1]:
            position = closing_brace(text, opening) + 1
            key, has_default, default = text[opening.end() : position - 1].partition(":-")
            yield Macro(opening[1], key.strip(), default if has_default else None)
        else:
            position = opening.end()
            yield "${"
    yield text[position:]


def _lookup(source: str, key: str, default: Text | None) -> Lookup:
    if default and default.lookups:
        raise ValueError("The default of a per-message macro cannot be another one.")
    if source == "date":
        date_pattern(key)
    elif source == "attr" and not re.fullmatch(r"[\w. -]+", key):
        raise ValueError("An attribute's name has letters, digits, spaces and . _ - only.")
    return Lookup(source, key, None if default is None else str(default))


def closing_brace(text: str, opening: re.Match[str]) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, opening.end()):
        depth += -1 if brace[0] == "}" else 1
        if not depth:
            return brace.start()
    raise ValueError(f"'{opening[0]}' is never closed. Write '${opening[0]}' to keep it as text.")


def _as_text(parts: Parts) -> Text:
    fillings, end = [], 0
    for part in parts:
        start, end = end, end + len(str(part))
        if isinstance(part, _External):
            fillings.append(Interpolation(part.source, part.key, start, end))
    joined = _joined([part.text if isinstance(part, _External) else part for part in parts])
    return Text(tuple(part for part in joined if not isinstance(part, _External)), tuple(fillings))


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
