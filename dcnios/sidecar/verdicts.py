"""How a job says that a message did not go through. The exception's text is the reason a user reads."""

from __future__ import annotations


class Park(Exception):
    """Trying again would fail the same way."""

    result: int | None = None
    """What the task gave although it failed, such as an exit code."""


class Retry(Exception):
    """The fault may pass."""
