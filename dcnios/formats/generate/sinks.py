"""What a generated reader does with the values that it has read."""

import json
from typing import Protocol

from dcnios.formats.generate.module import Module, constant, indent
from dcnios.formats.grammar import BytesType, DateType, ListTerminal, Mapping, Part, Record, StringType


class Sink(Protocol):
    """Writes the statements that consume records.

    At run time, `out` is what `entry` made. Values are canonical text or None, in the order of `parts`.
    """

    def entry(self, scan: str, body: list[str], seconds: float) -> list[str]:
        """Defines what the module offers. `scan` is an expression over `read`."""

    def function(self, name: str, body: list[str]) -> list[str]:
        """Defines a function of `scan`, `out` and `depth`."""

    def call(self, function: str) -> str:
        """An expression for what such a function returns."""

    def one(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        """Statements over `values`, a list of one record's values."""

    def many(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        """Statements over `columns`, a list of values for each part."""

    def whole(self, mapping: Mapping, body: str) -> list[str]:
        """Statements over `body`, an expression for the JSON of a message that is no flat record."""

    def with_inner_last(self, reading: list[str], consuming: list[str]) -> list[str]:
        """Both sets of statements, with the messages that `reading` gives held back until the end."""


class JsonSink:
    def __init__(self, module: Module) -> None:
        self._module = module

    def opening(self) -> str:
        return f"{self._helper('JsonLines')}(write)"

    def entry(self, scan: str, body: list[str], seconds: float) -> list[str]:
        statements = [
            f"scan, out = {scan}, {self.opening()}",
            f"with {self._module.runtime('watchdog', 'Watchdog')}(scan, {seconds}):",
            *indent(body),
            "out.flush()",
            "return out.count",
        ]
        return ["def read_records(read, write):", *indent(statements)]

    def function(self, name: str, body: list[str]) -> list[str]:
        return [f"def {name}(scan, out, depth):", *indent(body)]

    def call(self, function: str) -> str:
        return f"{function}(scan, out, depth + 1)"

    def one(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        template = "%s".join(text.replace("%", "%%") for text in _frame(mapping, parts))
        encoders = ("number" if sort_of(part) == "number" else "string" for part in parts)
        values = "".join(f"{self._helper(name)}(values[{index}]), " for index, name in enumerate(encoders))
        return [f"out.add({constant(template)} % ({values}))"]

    def many(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        encoders = (self._helper(f"{sort_of(part)}_column") for part in parts)
        columns = ", ".join(f"{name}(columns[{index}])" for index, name in enumerate(encoders))
        return [f"out.add_columns({constant(_frame(mapping, parts))}, {columns})"]

    def whole(self, mapping: Mapping, body: str) -> list[str]:
        outer = (mapping.message, *mapping.path)
        opening, closing = "".join("{" + member_key(name) for name in outer), "}" * len(outer) + "\n"
        return [f"out.add({constant(opening)} + {body} + {constant(closing)})"]

    def with_inner_last(self, reading: list[str], consuming: list[str]) -> list[str]:
        return [
            "held, outer_out = [], out",
            f"out = {self._helper('JsonLines')}(held.append)",
            *reading,
            "out.flush()",
            "held_count, out = out.count, outer_out",
            *consuming,
            "out.add_bytes(b''.join(held), held_count)",
        ]

    def _helper(self, name: str) -> str:
        return self._module.runtime("json_lines", name)


def record_members(module: Module, record: Record) -> str:
    """An expression over `values` for the record's parts as members of a JSON object."""
    encoders = [
        module.runtime("json_lines", "number" if sort_of(part) == "number" else "string")
        for part in record.parts
    ]
    keys = [member_key(part.name) for part in record.parts]
    if isinstance(record, ListTerminal):
        return f"{constant(keys[0] + '[')} + ','.join(map({encoders[0]}, values)) + ']'"
    template = ",".join(key.replace("%", "%%") + "%s" for key in keys)
    values = "".join(f"{name}(values[{index}]), " for index, name in enumerate(encoders))
    return f"{constant(template)} % ({values})"


def sort_of(part: Part) -> str:
    if isinstance(part.value, StringType | BytesType):
        return "string"
    return "date" if isinstance(part.value, DateType) else "number"


def _frame(mapping: Mapping, parts: tuple[Part, ...]) -> tuple[str, ...]:
    """The text of a line before each value, and after the last."""
    first, *others = (part.name for part in parts)
    outer = (mapping.message, *mapping.path, first)
    opening = "".join("{" + member_key(name) for name in outer)
    return (opening, *("," + member_key(name) for name in others), "}" * len(outer) + "\n")


def member_key(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) + ":"
