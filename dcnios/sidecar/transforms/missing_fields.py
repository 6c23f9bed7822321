"""Notices a condition that nothing meets because it reads a field that no record has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dcnios.sidecar.health import Problem, report
from dcnios.sidecar.messages import Outputs
from dcnios.sidecar.records.errors import quoted

_reported: list[Problem] = []


class OpenField(NamedTuple):
    """No format declares this field, so only the data can show that its name is misspelt."""

    message: str | None
    """This is None for a message that is plain JSON."""
    path: tuple[str, ...]
    spelling: str

    @property
    def key(self) -> str:
        return f"{self.message} {self.spelling}"


class MissingFields:
    """Watches one condition during one input. It costs nothing once a record has met the condition."""

    def __init__(self, label: str, fields: Iterable[OpenField], reached: set[str]) -> None:
        """The condition adds each field's key to `reached`, unless an earlier test has already decided."""
        self.reached = reached
        self._label = label
        self._unseen = list(fields)

    def look_in(self, records: Sequence[tuple[str | None, Any]], is_met: bool) -> None:
        unseen = (each for each in self._unseen if not any(_has(record, each) for record in records))
        self._unseen = [] if is_met else list(unseen)

    def problems(self, attributes: dict[str, str]) -> list[tuple[str, str]]:
        """Return what `status` must show, once the input has ended."""
        if not (names := [field.spelling for field in self._unseen if field.key in self.reached]):
            return []
        subject = quoted(attributes["filename"]) if "filename" in attributes else "an input"
        fault = f"{self._label}: nothing in {subject} meets the condition, or has {' or '.join(names)}."
        return [("missing field", f"{fault} Check the spelling. If it may be left out, ask with msgExists.")]


def report_once(outputs: Outputs, problems: Sequence[tuple[str, str]]) -> None:
    """Report only a batch's first problems, since every message of a stream may have them."""
    if problems and not _reported:
        _reported.extend(Problem(*each) for each in problems)
        report(outputs, _reported)


def _has(record: tuple[str | None, Any], field: OpenField) -> bool:
    message, value = record
    for name in field.path:
        if type(value) is not dict or name not in value:
            return False
        value = value[name]
    return message == field.message
