"""Joins the transforms to the database code, while that still takes numbers as text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from dcnios.sidecar.code import Code
from dcnios.sidecar.others.exact_json import DECODER, dump
from dcnios.sidecar.transforms import formula
from dcnios.sidecar.transforms.formula import Row as Row
from dcnios.sidecar.types.exact_json import decode, encode
from dcnios.sidecar.verdicts import Park


class Bindings:
    def __init__(self, label: str, source: str, kinds: dict[str, str]) -> None:
        self.kinds = kinds
        self._new = formula.Bindings(label, Code(source), kinds)
        self.of_message = self._new.of_message

    def of_record(self, record: Any, attributes: dict[str, str], number: int) -> Any:
        return self._new.of_records([(record[0], decode(dump(record[1])))], attributes, [number])[0]

    def row(self, values: Any) -> Row:
        return dict(DECODER.decode(encode(self._new.row(values))))

    def failure(self, record: Any, number: int, reason: str) -> Park:
        return self._new.failure((record[0], decode(dump(record[1]))), number, reason)


@dataclass(frozen=True)
class OldLookup:
    _code: Code

    def find(self, lookups: Any, alive: Any) -> Any:
        return self._code.load().finder.find(DECODER.decode(encode(lookups)), alive)

    def branch(self, row: Any) -> Any:
        return decode(dump(self._code.load().shape.branch(row)))
