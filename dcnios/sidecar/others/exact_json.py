"""JSON whose numbers keep their digits."""

from __future__ import annotations

import json
from collections import Counter
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.others.streams import MAX_NESTING
from dcnios.sidecar.records.errors import quoted, visible

TOO_DEEP = f"expected at most {MAX_NESTING} levels of nesting, found more"


class Number(str):
    """A JSON number, as it was spelled."""

    __slots__ = ()


class Misfit(Exception):
    """A value is not what its format wants. Each level that it passes on the way out adds to `path`."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = list(path)

    def inside(self, step: str | int) -> Misfit:
        self.path.insert(0, step)
        return self

    def field(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{visible(step)}" for step in self.path)
        return f"field {''.join(steps).removeprefix('.')}" if self.path else ""

    def at(self, place: str) -> str:
        return f"{', '.join(filter(None, (place, self.field())))}: {self}"


def expected(what: str, value: object) -> Misfit:
    if type(value) is str:
        found = quoted(value)
    elif isinstance(value, (dict, list)):
        found = "an object" if isinstance(value, dict) else "an array"
    else:
        found = dump(value)[:40]
    return Misfit(f"expected {what}, found {found}")


def dump(value: object, depth: int = 0) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Number) else encode_basestring(value)
    if not isinstance(value, (dict, list)):
        return json.dumps(value)
    if depth >= MAX_NESTING:
        raise Misfit(TOO_DEEP)
    if isinstance(value, list):
        return "[" + ",".join([dump(item, depth + 1) for item in value]) + "]"
    members = [f"{encode_basestring(name)}:{dump(member, depth + 1)}" for name, member in value.items()]
    return "{" + ",".join(members) + "}"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise Misfit(f"expected each key of an object once, found {quoted(name)} again")
    return members


def _constant(name: str) -> None:
    raise Misfit(f"expected a JSON value, found {name}")


DECODER = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=_constant, object_pairs_hook=_object
)
