"""JSON whose objects must be of a data dictionary's types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dcnios.sidecar.others import checked
from dcnios.sidecar.others.branches import Path, frame, json_line, own_branch, write_each
from dcnios.sidecar.others.exact_json import TOO_DEEP, Misfit, dump
from dcnios.sidecar.others.json_input import JsonInput
from dcnios.sidecar.others.streams import MAX_NESTING, Read, Write

Conditions = Sequence[tuple[Path, str]]

_SIMPLE: dict[str, Callable[[object], object]] = {
    "String": checked.string,
    "Long": checked.long,
    "Decimal": checked.decimal,
    "Double": checked.double,
    "Boolean": checked.boolean,
    "Date": checked.day,
    "DateTime": checked.date_time,
    "ByteString": checked.byte_string,
    "Any": lambda value: value,
}


class TypedJson:
    def __init__(
        self, types: Mapping[str, tuple[str, Any]], messages: Sequence[tuple[Path, str, Conditions]]
    ) -> None:
        """A type is its kind, and its item's type, its names, or each member's type and optionality."""
        self._types = types
        self._messages = messages
        self._paths = [path for path, _, _ in messages]
        self._frames = list(map(frame, self._paths))

    def read_lines(self, read: Read) -> Iterator[str]:
        return JsonInput(read).converted(self._record)

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        return write_each(read, write, self._encode)

    def _record(self, value: dict[str, Any]) -> str:
        index = self._recognise(value)
        self.check(value, self._messages[index][1])
        before, after = self._frames[index]
        return before + dump(value) + after

    def _encode(self, record: dict[str, Any]) -> bytes:
        index, value = own_branch(record, self._paths)
        self.check(value, self._messages[index][1])
        if (read_as := self._recognise(value)) != index:
            raise Misfit(f"this record would be read back as {'.'.join(self._paths[read_as])}")
        return json_line(value)

    def _recognise(self, value: dict[str, Any]) -> int:
        for index, (_, _, conditions) in enumerate(self._messages):
            if all(_text_at(value, path) == wanted for path, wanted in conditions):
                return index
        options = (
            " and ".join(f"{'.'.join(path)} is {wanted}" for path, wanted in conditions)
            for _, _, conditions in self._messages
        )
        raise Misfit(f"expected an object whose {', or whose '.join(options)}")

    def check(self, value: object, type_name: str, depth: int = 0) -> None:
        """Raises Misfit."""
        if type_name in _SIMPLE:
            _SIMPLE[type_name](value)
            return
        if depth >= MAX_NESTING:
            raise Misfit(TOO_DEEP)
        for step, inner, inner_type in self._contents(value, *self._types[type_name]):
            try:
                self.check(inner, inner_type, depth + 1)
            except Misfit as error:
                raise error.inside(step) from None

    def _contents(self, value: object, kind: str, detail: Any) -> Sequence[tuple[str | int, object, str]]:
        if kind == "enumeration":
            checked.one_of(value, detail)
            return []
        if kind == "array":
            return [(index, item, detail) for index, item in enumerate(checked.array(value))]
        if kind == "choice":
            name, chosen = checked.alternative(value, detail)
            return [(name, chosen, detail[name][0])]
        given = checked.members(value, detail, extendable=kind == "extendable")
        for name, (_, optional) in detail.items():
            if not optional and given.get(name) is None:
                raise Misfit("this member is required", name)
        return [(name, given[name], of) for name, (of, _) in detail.items() if given.get(name) is not None]


def _text_at(value: object, path: Path) -> str | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if isinstance(value, bool):
        return dump(value)
    return value if isinstance(value, str) else None
