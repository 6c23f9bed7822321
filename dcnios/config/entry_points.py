"""Finds and loads what installed packages add to DCNiOS, and remembers those that fail to load."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from dcnios.errors import DcniosError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

KINDS, FORMATS = "dcnios.kinds", "dcnios.formats"

failures: dict[tuple[str, str], str] = {}
"""This says why each plug-in failed to load, by its group and its name."""

_Loaded = TypeVar("_Loaded")


class PluginError(DcniosError, ValueError):
    """A plug-in cannot be used. As a ValueError, it is reported at the key that names the plug-in."""


@cache
def installed(group: str) -> dict[str, list["EntryPoint"]]:
    """Return a group's entry points by name. Two packages may claim one name."""
    if not _is_any_installed():
        return {}
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group=group), key=lambda each: (each.name, each.value)):
        found.setdefault(entry.name, []).append(entry)
    return found


def load(group: str, name: str, convert: Callable[[Any], _Loaded]) -> _Loaded:
    """Import a plug-in, and return what `convert` makes of it. Raise PluginError if either step fails."""
    entries = installed(group)[name]
    try:
        if len(entries) > 1:
            raise PluginError("More than one package has this name. Uninstall all but one.")
        with redirect_stdout(sys.stderr):  # A command's results go to stdout, and nothing else may.
            return convert(entries[0].load())
    except (Exception, SystemExit) as error:
        packages = " and ".join(f"{each.dist.name} {each.dist.version}" for each in entries if each.dist)
        cause = str(error) if isinstance(error, DcniosError) else f"{type(error).__name__}: {error}"
        failures[group, name] = f"The plug-in '{name}' of {packages} failed to load: {cause}"
        raise PluginError(failures[group, name]) from None


def why_missing(kind: str) -> str:
    """Return a sentence to add to a message if the plug-in of this kind failed to load, or else nothing."""
    from dcnios.config.nodes import fold

    causes = (why for (group, name), why in failures.items() if group == KINDS and fold(name) == fold(kind))
    return "".join(f" {cause}" for cause in causes)


def blame(error: Exception) -> str | None:
    """Describe an error with its place in a format's plug-in, or return None if it passed through none."""
    from traceback import walk_tb

    entries = (entry for named in installed(FORMATS).values() for entry in named)
    packages = {entry.module.partition(".")[0]: entry.name for entry in entries}
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        if name := packages.get(frame.f_globals.get("__name__", "").partition(".")[0]):
            place = f"{os.path.basename(frame.f_code.co_filename)} line {line}"
            return f"The plug-in '{name}' failed in {place}: {type(error).__name__}: {error}"
    return None


@cache
def _is_any_installed() -> bool:
    """Take a quick look, since asking importlib.metadata would slow the start of every command."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    with (
                        suppress(OSError),
                        open(os.path.join(folder, name, "entry_points.txt"), "rb") as file,
                    ):
                        if b"[dcnios." in file.read():
                            return True
    return False
