"""An object's first record, and the fields in it. No message here repeats a value, which may be a secret."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from dcnios.errors import nearest
from dcnios.sidecar.types.exact_json import encode

HEADER_ADVICE = "If the columns' names are in a later row, give its number as 'header_row'."

_STEP = re.compile(r"(?:\[([0-9]{1,9})\])?(?:\.|\Z)")


class Unusable(NamedTuple):
    """A cell that is a mistake only if it is asked for."""

    reason: str


@dataclass(frozen=True, repr=False)
class Record:
    fields: dict[str, Any] | None
    """None if there is no record."""
    lacking: str | None = None
    """Where all records have the same fields, so that another is a mistake even with a default: advice."""

    def text_at(self, path: str) -> str:
        """Empty if there is none."""
        value, rest = self.fields, path
        while rest and isinstance(value, dict):
            name, rest, index = _next_step(value, rest)
            if name is None and self.lacking is not None and value is self.fields:
                raise ValueError(f"There is no such field.{self.meant(path)}{self.lacking}")
            value = _item(value[name], index) if name is not None else None
        if isinstance(value, Unusable):
            raise ValueError(value.reason)
        if rest or value is None:
            return ""
        if isinstance(value, dict):
            if "" not in value:
                raise ValueError("This holds further fields. Name one of them after a dot.")
            value = value[""]
        return str(value) if isinstance(value, str) else encode(value)

    def meant(self, path: str) -> str:
        found = nearest(path, self.fields or ())
        return f" Did you mean '{found}'?" if found and not path.startswith(found) else ""


def hoisted(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a sole branch need not have its name before them."""
    inner = _item(next(iter(fields.values())), 0) if len(fields) == 1 else None
    return hoisted(inner) | fields if isinstance(inner, dict) else fields


def _next_step(fields: dict[str, Any], path: str) -> tuple[str | None, str, int]:
    """A name may hold dots itself. Its letter case counts only where it tells two apart."""
    steps = {
        name: step
        for name in fields
        if path[: len(name)].lower() == name.lower() and (step := _STEP.match(path, len(name)))
    }
    if not steps:
        return None, "", 0
    name = max(steps, key=lambda name: (len(name), path.startswith(name)))
    if not path.startswith(name) and sum(len(other) == len(name) for other in steps) > 1:
        raise ValueError("Several fields have this name, in other letter case. Write it as one of them does.")
    return name, path[steps[name].end() :], int(steps[name][1] or 0)


def _item(value: Any, index: int) -> Any:
    items = value if isinstance(value, list) else [value]
    return items[index] if index < len(items) else None
