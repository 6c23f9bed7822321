"""A workflow in its file's own terms, for telling a user what changes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from dcnios.errors import Position


@dataclass(frozen=True)
class Key:
    text: str = field(repr=False)
    """With its macros filled in. In an Outline, a secret's is a fingerprint."""
    is_secret: bool = False
    position: Position | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Outline:
    """Empty where it is not known."""

    elements: Mapping[str, Mapping[str, Key]] = field(default_factory=dict)
    """The keys that the file gives, by paths such as `headers.Accept` and `Merge.maxMessages`."""
    conditions: Mapping[str, str] = field(default_factory=dict)
    """By the connection's label."""


def connection_label(source: str, target: str, on_error: bool) -> str:
    """A call's ports go by the call's name, as in the file."""
    on_error |= source.endswith("/error")
    source, target = re.sub("/(output|error)$", "", source), target.removesuffix("/input")
    target = re.sub("^End of (.+)", r"\1/output", target)
    return f"{source} -> {target}" + (" on error" if on_error else "")
