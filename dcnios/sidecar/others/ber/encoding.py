"""From JSON values to DER, which every BER reader takes too."""

from __future__ import annotations

from collections.abc import Sequence

from dcnios.sidecar.others import checked
from dcnios.sidecar.others.ber.framing import framed
from dcnios.sidecar.others.ber.primitives import PRIMITIVES, signed
from dcnios.sidecar.others.ber.shapes import Shape, check_limits
from dcnios.sidecar.others.exact_json import TOO_DEEP, Misfit, dump, expected
from dcnios.sidecar.others.streams import MAX_NESTING

Encoded = tuple[int, bytes]
"""The outermost tag, and all the bytes."""


def encode(shapes: Sequence[Shape], index: int, value: object, depth: int = 0) -> Encoded:
    shape = shapes[index]
    if depth >= MAX_NESTING:
        raise Misfit(TOO_DEEP)
    if shape.kind == "CHOICE":
        by_name = {each.name: each.shape for each in shape.detail}
        name, chosen = checked.alternative(value, by_name)
        return _inner(shapes, by_name[name], chosen, depth, name)
    is_simple = shape.kind in PRIMITIVES or shape.kind == "ENUMERATED"
    content = _simple(shape, value) if is_simple else b"".join(_children(shapes, shape, value, depth))
    check_limits(shape, value)
    return shape.tags[0], framed(shape.tags[0], not is_simple, content)


def _simple(shape: Shape, value: object) -> bytes:
    if shape.kind == "ENUMERATED":
        return signed(shape.detail[checked.one_of(value, shape.detail)])
    try:
        return PRIMITIVES[shape.kind].encode(value)
    except (ValueError, OverflowError):
        raise expected(f"a valid {shape.kind}", value) from None


def _children(shapes: Sequence[Shape], shape: Shape, value: object, depth: int) -> list[bytes]:
    if shape.kind == "EXPLICIT":
        return [encode(shapes, shape.detail, value, depth + 1)[1]]
    if shape.kind.endswith(" OF"):
        places = enumerate(checked.array(value))
        items = [_inner(shapes, shape.detail, item, depth, place)[1] for place, item in places]
        return sorted(items) if shape.kind == "SET OF" else items
    given = checked.members(value, [each.name for each in shape.detail])
    members = []
    for name, index, optional, default in shape.detail:
        if name not in given or (given[name] is None and not _is_null(shapes, index)):
            if not optional:
                raise Misfit("this member is required", name)
        elif default is None or dump(given[name]) != default:
            members.append(_inner(shapes, index, given[name], depth, name))
    if shape.kind == "SET":
        members.sort(key=lambda member: (member[0] & 3, member[0]))
    return [content for _, content in members]


def _is_null(shapes: Sequence[Shape], index: int) -> bool:
    shape = shapes[index]
    return _is_null(shapes, shape.detail) if shape.kind == "EXPLICIT" else shape.kind == "NULL"


def _inner(shapes: Sequence[Shape], index: int, value: object, depth: int, step: str | int) -> Encoded:
    try:
        return encode(shapes, index, value, depth + 1)
    except Misfit as error:
        raise error.inside(step) from None
