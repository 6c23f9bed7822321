"""What a generated reader does with the values that it has read."""

import json
from typing import Protocol

from dcnios.formats.generate.module import Module, constant
from dcnios.formats.grammar import DateType, Mapping, Part, StringType


class Sink(Protocol):
    """Writes the statements that consume records.

    At run time, `out` is what `opening` made. Values are canonical text or None, in the order of `parts`.
    """

    def opening(self) -> str:
        """An expression over `write` for an object with `flush()` and `count`."""

    def one(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        """Statements over `values`, a list of one record's values."""

    def many(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        """Statements over `columns`, a list of values for each part."""


class JsonSink:
    def __init__(self, module: Module) -> None:
        self._module = module

    def opening(self) -> str:
        return f"{self._helper('JsonLines')}(write)"

    def one(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        template = "%s".join(text.replace("%", "%%") for text in _frame(mapping, parts))
        encoders = ("number" if _kind(part) == "number" else "string" for part in parts)
        values = "".join(f"{self._helper(name)}(values[{index}]), " for index, name in enumerate(encoders))
        return [f"out.add({constant(template)} % ({values}))"]

    def many(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        encoders = (self._helper(f"{_kind(part)}_column") for part in parts)
        columns = ", ".join(f"{name}(columns[{index}])" for index, name in enumerate(encoders))
        return [f"out.add_columns({constant(_frame(mapping, parts))}, {columns})"]

    def _helper(self, name: str) -> str:
        return self._module.runtime("json_lines", name)


def _kind(part: Part) -> str:
    if isinstance(part.value, StringType):
        return "string"
    return "date" if isinstance(part.value, DateType) else "number"


def _frame(mapping: Mapping, parts: tuple[Part, ...]) -> tuple[str, ...]:
    """The text of a line before each value, and after the last."""
    first, *others = (part.name for part in parts)
    outer = (mapping.message, *mapping.path, first)
    opening = "".join("{" + _key(name) for name in outer)
    return (opening, *("," + _key(name) for name in others), "}" * len(outer) + "\n")


def _key(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) + ":"
