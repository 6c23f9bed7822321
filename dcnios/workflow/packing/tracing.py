"""Follows a value's macros without filling them in: what of it is typed, and which files it may read."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from dcnios.errors import Position
from dcnios.workflow.macros import DEEPEST, Macro, Macros, pieces

OUTSIDE = "\0"
"""Stands for what is not typed in a workflow file."""

_LONGEST = 1 << 16


@dataclass
class Trace:
    text: str = ""
    files: dict[tuple[Path, str], bool] = field(default_factory=dict)
    """Each `${file:…}` by its folder and path, and whether it may be missing."""
    object_files: set[Path] = field(default_factory=set)
    parameters: dict[Position, str] = field(default_factory=dict)
    """Those that it uses, innermost first, each with its own text."""

    def take_in(self, other: "Trace") -> str:
        self.files |= other.files
        self.object_files |= other.object_files
        self.parameters |= other.parameters
        return other.text


class Tracer:
    """It ignores `--set`, and follows every default, since the zip may be used with other values."""

    def __init__(self) -> None:
        self._known: dict[tuple[Macros, str], Trace] = {}

    def trace(self, text: str, folder: Path, macros: Macros, depth: int = 0) -> Trace:
        found, parts = Trace(), []
        # Filling it in reports the mistake.
        with suppress(ValueError):
            for piece in pieces(text) if depth <= DEEPEST else ():
                parts.append(
                    piece if isinstance(piece, str) else self._follow(piece, folder, macros, depth, found)
                )
        found.text = "".join(parts)[:_LONGEST]
        return found

    def _follow(self, macro: Macro, folder: Path, macros: Macros, depth: int, found: Trace) -> str:
        source, key, default = macro
        fallback = self.trace(default, folder, macros, depth + 1) if default else Trace()
        typed = found.take_in(replace(fallback, files=dict.fromkeys(fallback.files, True)))
        if source in ("param", "lay") and key in macros.parameters:
            return found.take_in(self._parameter(key, macros, depth)) or typed or OUTSIDE
        if source == "file":
            found.files[folder, key] = default is not None
        elif source == "value" and macros.objects and (file := macros.objects.file_of(key)):
            found.object_files.add(file)
        return typed or OUTSIDE

    def _parameter(self, name: str, macros: Macros, depth: int) -> Trace:
        if (macros, name) not in self._known:
            self._known[macros, name] = Trace()  # For one that refers to itself.
            text, folder, scope, position = macros.parameters[name]
            found = self._known[macros, name] = self.trace(text, folder, scope or macros, depth + 1)
            found.parameters[position] = found.text
        return self._known[macros, name]
