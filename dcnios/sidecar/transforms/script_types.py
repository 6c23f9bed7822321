"""Follows the types of a Parquet or Avro file's columns through a script.

A record holds bytes as text, so only these types tell a later Write which is which. They must be known before
the first batch goes on. So that batch settles them, and a later value that contradicts them is a failure.
"""

from __future__ import annotations

from typing import Any

from dcnios.sidecar.codecs.base import FieldTypes, Record
from dcnios.sidecar.codecs.schema import ARRAY, BYTES, NULL, RECORD, Declared
from dcnios.sidecar.transforms.field_types import with_bytes_only
from dcnios.sidecar.transforms.script_values import ANY, Converter, Shape
from dcnios.sidecar.types.exact_json import ValidationError

_BYTES = (bytes, bytearray)
_NESTED = (dict, list, tuple)
_LATE = (
    "found bytes in a field that had none in the first records, so it would be written as text. "
    "Give records of a type under 'adds', with this field as a ByteString"
)


def with_stated_bytes(message: Shape, types: FieldTypes) -> Shape:
    """Return the shape of a message type, in which the fields that a file states as bytes are bytes."""
    if not (stated := with_bytes_only(types)):
        return message
    branches: dict[Any, Any] = dict(message) if isinstance(message, dict) else {None: ANY}
    for name, members in stated.items():
        if isinstance(known := branches.get(name, {None: ANY}), dict):
            branches[name] = {**known, **{field: _shape(each) for field, each in members.items()}}
    return branches


def _shape(declared: Declared) -> Shape:
    if BYTES not in repr(declared):
        return ANY
    if declared[0] == ARRAY:
        return [_shape(declared[1])]
    if declared[0] == RECORD:
        return {None: _shape(declared[2]), **{name: _shape(each) for name, each in declared[1].items()}}
    return BYTES


class GivenTypes:
    """This finds the types of the records that a script gives for one input."""

    def __init__(self) -> None:
        self.is_settled = False
        self._types: Declared = NULL
        self._first: list[tuple[Any, Converter]] = []
        self._is_unchanged: dict[tuple[str, str], bool] = {}

    def look_at(self, given: Any, recorded: Any, source: Record | None, converter: Converter) -> None:
        """Take a record's body as the script gave it and as it goes on, and the record that it came of."""
        if self.is_settled:
            _check(given, self._types, converter)
            return
        self._first.append((given, converter))
        for branch, fields in recorded.items():
            before = source[1].get(branch) if source else None
            for name, value in fields.items() if isinstance(fields, dict) else ():
                is_same = isinstance(before, dict) and name in before and before[name] == value
                self._is_unchanged[branch, name] = is_same and self._is_unchanged.get((branch, name), True)

    def settle(self, arriving: FieldTypes) -> FieldTypes:
        """Return the arriving types of the fields that are unchanged so far, and those of any bytes."""
        kept = {
            branch: {name: each for name, each in members.items() if self._is_unchanged.get((branch, name))}
            for branch, members in arriving.items()
        }
        self._types = RECORD, {branch: (RECORD, members, NULL) for branch, members in kept.items()}, NULL
        for given, _ in self._first:
            self._types = _with_bytes(self._types, given)
        for given, converter in self._first:
            _check(given, self._types, converter)
        self._first, self.is_settled = [], True
        return {name: each[1] for name, each in self._types[1].items() if each[0] == RECORD and each[1]}


def _parts(declared: Declared) -> tuple[dict[str, Declared], Declared]:
    """Return the types of the listed members, and the type of any other member or item."""
    if declared[0] == RECORD:
        return declared[1], declared[2]
    return {}, declared[1] if declared[0] == ARRAY else NULL


def _with_bytes(declared: Declared, value: Any) -> Declared:
    """Return the same type, unless the value has bytes where that type has none."""
    if not isinstance(value, _NESTED):
        return BYTES if isinstance(value, _BYTES) and declared != BYTES else declared
    members, others = _parts(declared)
    for name, inner in value.items() if isinstance(value, dict) else ():
        if (found := _with_bytes(known := members.get(name, others), inner)) is not known:
            declared = RECORD, (members := {**members, name: found}), others
    for item in () if isinstance(value, dict) else value:
        if (found := _with_bytes(others, item)) is not others:
            declared = ARRAY, (others := found)
    return declared


def _check(owner: Any, declared: Declared, converter: Converter) -> None:
    members, others = _parts(declared)
    key: Any
    for key, value in owner.items() if isinstance(owner, dict) else enumerate(owner):
        try:
            if isinstance(value, str):
                if members.get(key, others) == BYTES:
                    raise ValidationError("expected bytes, as in other records, found a str")
            elif isinstance(value, _NESTED):
                _check(value, members.get(key, others), converter.member(key))
            elif isinstance(value, _BYTES) and BYTES not in (
                members.get(key, others),
                converter.member(key).kind,
            ):
                raise ValidationError(_LATE)
        except ValidationError as error:
            raise error.inside(key) from None
