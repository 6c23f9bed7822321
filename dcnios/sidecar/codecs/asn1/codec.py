"""This codec reads and writes any number of ASN.1 values in a row. Each value is a record."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from dcnios.sidecar.codecs.asn1.decoding import Decoder, wrong_tag
from dcnios.sidecar.codecs.asn1.framing import (
    MAX_VALUE_BYTES,
    TOO_LONG,
    Asn1Shape,
    BadEncoding,
    TopLevelItems,
    framed,
    identifier,
    limited,
    tag_order,
)
from dcnios.sidecar.codecs.asn1.primitives import PRIMITIVES, signed
from dcnios.sidecar.codecs.base import (
    Batch,
    Codec,
    Path,
    Read,
    Record,
    Write,
    batched,
    own_branch,
    record_at,
    write_batches,
)
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types import checks
from dcnios.sidecar.types.exact_json import MAX_NESTING, TOO_DEEP, ValidationError, expected

Encode = Callable[[Any, int], bytes]
"""It takes a value and its depth."""


class Encoder:
    def __init__(self, shapes: Sequence[Asn1Shape]) -> None:
        self._shapes = shapes
        self.function = cache(self._make_function)

    def _make_function(self, index: int) -> Encode:
        """Return what encodes a value of the shape with this index. That raises ValidationError."""
        shape = self._shapes[index]
        if shape.kind == "CHOICE":
            return self._choice({each.name: each.shape for each in shape.detail})
        simple = _simple(shape)
        constructed = self._members(shape) if shape.kind in ("SEQUENCE", "SET") else self._elements(shape)
        head, check = identifier(shape.tags[0], not simple), shape.limits and limited(shape)

        def encode(value: object, depth: int) -> bytes:
            if depth >= MAX_NESTING:
                raise ValidationError(TOO_DEEP)
            try:
                content = simple(value) if simple else constructed(value, depth + 1)
            except (ValueError, OverflowError):
                raise expected(f"a valid {shape.kind}", value) from None
            if check:
                check(value)
            return framed(head, content)

        return encode

    def _choice(self, alternatives: dict[str, int]) -> Encode:
        def encode(value: Any, depth: int) -> bytes:
            name, chosen = checks.alternative(value, alternatives)
            try:
                return self.function(alternatives[name])(chosen, depth + 1)
            except ValidationError as error:
                raise error.inside(name) from None

        return encode

    def _elements(self, shape: Asn1Shape) -> Encode:
        def encode(value: object, depth: int) -> bytes:
            element = self.function(shape.detail)
            if shape.kind == "EXPLICIT":
                return element(value, depth)
            encoded: list[bytes] = []
            elements = checks.array(value)
            try:
                for each in elements:
                    encoded.append(element(each, depth))
            except ValidationError as error:
                raise error.inside(len(encoded)) from None
            return b"".join(sorted(encoded) if shape.kind == "SET OF" else encoded)

        return encode

    def _members(self, shape: Asn1Shape) -> Encode:
        components: dict[str, Any] = {each.name: (*each, self._is_null(each.shape)) for each in shape.detail}

        def encode(value: object, depth: int) -> bytes:
            given, encoded = checks.members(value, components), []
            for name, index, optional, default, is_null in components.values():
                member = given.get(name)
                if member is None and not (is_null and name in given):
                    if not optional:
                        raise ValidationError("this member is required", name)
                elif (
                    default is None or member != default or (type(member) is bool) != (type(default) is bool)
                ):
                    try:
                        encoded.append(self.function(index)(member, depth))
                    except ValidationError as error:
                        raise error.inside(name) from None
            return b"".join(sorted(encoded, key=tag_order) if shape.kind == "SET" else encoded)

        return encode

    def _is_null(self, index: int) -> bool:
        shape = self._shapes[index]
        return self._is_null(shape.detail) if shape.kind == "EXPLICIT" else shape.kind == "NULL"


def _simple(shape: Asn1Shape) -> Callable[[Any], bytes] | None:
    if shape.kind == "ENUMERATED":
        return lambda value: signed(shape.detail[checks.one_of(value, shape.detail)])
    return PRIMITIVES[shape.kind].encode if shape.kind in PRIMITIVES else None


@dataclass(frozen=True)
class Asn1Codec(Codec):
    """Values of the shape whose index is in `roots` go to the branch at the same place in `paths`."""

    is_binary = True

    shapes: tuple[Asn1Shape, ...]
    paths: tuple[Path, ...]
    roots: tuple[int, ...]

    def read(self, read: Read) -> Iterator[Batch]:
        return batched(self._records(TopLevelItems(read)))

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        return write_batches(batches, write, lambda batch: b"".join(map(self._encoded, batch)))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.shapes)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.shapes)

    def _records(self, items: TopLevelItems) -> Iterator[tuple[Record, int]]:
        by_tag = {tag: each for each in zip(self.paths, self.roots) for tag in self.shapes[each[1]].tags}
        number = 1
        try:
            for item, length in items:
                if item[0] >> 1 not in by_tag:
                    raise wrong_tag(item, by_tag)
                path, root = by_tag[item[0] >> 1]
                yield record_at(path, self._decoder.value(root, item)), length
                number += 1
        except BadEncoding as error:
            raise Park(error.at(f"value {number}, offset {items.offset + error.offset}")) from None
        except RecursionError:
            raise Park(f"value {number}: {TOO_DEEP}") from None

    def _encoded(self, record: Record) -> bytes:
        place, value = own_branch(record, self.paths)
        encoded = self._encoder.function(self.roots[place])(value, 0)
        if len(encoded) > MAX_VALUE_BYTES:
            raise ValidationError(TOO_LONG)
        return encoded
