"""A record that a mapping builds. What it shares with another record is copied before it changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dcnios.sidecar.expressions.values import as_type, described


class Target:
    def __init__(self, start: dict[str, Any]) -> None:
        self.body = dict(start)
        self.is_assigned = False
        self._own: dict[int, object] = {}

    def put(self, path: Sequence[Any], value: Any) -> None:
        """An index may be one past the end, which adds an item. A failure is a ValueError."""
        if isinstance(value, (dict, list)):
            # It may be, or hold, a part of this very record.
            value = value.copy()
            self._own.clear()
        self.is_assigned = True
        owner: Any = self.body
        for step, following in zip(path, path[1:]):
            key = _key(owner, step)
            inner = owner.get(key) if isinstance(owner, dict) else owner[key]
            if id(inner) not in self._own:
                inner = owner[key] = _copy(inner, following)
                self._own[id(inner)] = inner
            owner = inner
        owner[_key(owner, path[-1])] = value


def _key(owner: Any, step: Any) -> Any:
    if isinstance(owner, dict):
        return as_type(step, "String", "a member's name")
    index = as_type(step, "Long", "an index")
    if not 0 <= index <= len(owner):
        raise ValueError(f"item {index} cannot be set in an array of {len(owner)}")
    if index == len(owner):
        owner.append(None)
    return index


def _copy(inner: Any, following: Any) -> Any:
    if inner is None:
        return {} if type(following) is str else []
    if not isinstance(inner, (dict, list)):
        raise ValueError(f"{described(inner)} is in the way, and has no fields")
    return inner.copy()
