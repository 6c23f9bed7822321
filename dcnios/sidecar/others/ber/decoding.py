"""From BER items, which DER's are too, to JSON values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dcnios.sidecar.others.ber.framing import BadEncoding, Item, show_tag
from dcnios.sidecar.others.ber.primitives import PRIMITIVES, read_integer
from dcnios.sidecar.others.ber.shapes import Component, Shape, check_limits
from dcnios.sidecar.others.exact_json import DECODER, Misfit


def wrong_tag(item: Item, wanted: Iterable[int]) -> BadEncoding:
    tags = " or ".join(map(show_tag, wanted))
    return BadEncoding(item.offset, f"expected the tag {tags}, found {show_tag(item.tag)}")


def decode(shapes: Sequence[Shape], index: int, item: Item) -> object:
    shape = shapes[index]
    if item.tag not in shape.tags:
        raise wrong_tag(item, shape.tags)
    try:
        value = _value(shapes, shape, item)
        check_limits(shape, value)
    except BadEncoding:
        raise
    except Misfit as error:
        raise BadEncoding(item.offset, str(error)) from None
    except (ValueError, OverflowError):
        found = f"the bytes {item.content[:20].hex(' ')}" if isinstance(item.content, bytes) else "pieces"
        message = f"expected a valid {shape.kind}, found {found if item.content else 'nothing'}"
        raise BadEncoding(item.offset, message) from None
    return value


def _value(shapes: Sequence[Shape], shape: Shape, item: Item) -> object:
    if primitive := PRIMITIVES.get(shape.kind):
        return primitive.decode(_joined(item, shape.kind) if primitive.is_string else _content(item))
    if shape.kind == "ENUMERATED":
        found = int(read_integer(_content(item)))
        for name, number in shape.detail.items():
            if number == found:
                return name
        raise Misfit(f"expected the number of {' or '.join(shape.detail)}, found {found}")
    if shape.kind == "CHOICE":
        chosen = next(each for each in shape.detail if item.tag in shapes[each.shape].tags)
        return {chosen.name: _inner(shapes, chosen.shape, item, chosen.name)}
    if isinstance(item.content, bytes):
        raise Misfit("expected a constructed value, found a primitive one")
    if shape.kind == "EXPLICIT":
        if len(item.content) != 1:
            raise Misfit(f"expected one value inside an explicit tag, found {len(item.content)}")
        return decode(shapes, shape.detail, item.content[0])
    if shape.kind.endswith(" OF"):
        return [_inner(shapes, shape.detail, child, place) for place, child in enumerate(item.content)]
    return _members(shapes, shape, item.offset, item.content)


def _members(shapes: Sequence[Shape], shape: Shape, offset: int, children: list[Item]) -> dict[str, object]:
    waiting: list[Component] = list(shape.detail)
    found = {}
    for child in children:
        component = _take(shapes, waiting, child, in_order=shape.kind == "SEQUENCE")
        found[component.name] = _inner(shapes, component.shape, child, component.name)
    members = {}
    for name, _, optional, default in shape.detail:
        if name in found:
            members[name] = found[name]
        elif default is not None:
            members[name] = DECODER.decode(default)
        elif not optional:
            raise BadEncoding(offset, "this member is required").inside(name)
    return members


def _take(shapes: Sequence[Shape], waiting: list[Component], child: Item, in_order: bool) -> Component:
    for place, component in enumerate(waiting):
        if child.tag in shapes[component.shape].tags:
            del waiting[0 if in_order else place : place + 1]
            return component
        if in_order and not component.optional:
            raise wrong_tag(child, shapes[component.shape].tags).inside(component.name)
    message = f"the module has no member with the tag {show_tag(child.tag)} here. Is it an older version?"
    raise BadEncoding(child.offset, message)


def _inner(shapes: Sequence[Shape], index: int, item: Item, step: str | int) -> object:
    try:
        return decode(shapes, index, item)
    except BadEncoding as error:
        raise error.inside(step) from None


def _content(item: Item) -> bytes:
    if not isinstance(item.content, bytes):
        raise Misfit("expected a primitive value, found a constructed one")
    return item.content


def _joined(item: Item, kind: str) -> bytes:
    if isinstance(item.content, bytes):
        return item.content
    piece_tag = PRIMITIVES["BIT STRING" if kind == "BIT STRING" else "OCTET STRING"].number << 2
    for piece in item.content:
        if piece.tag != piece_tag:
            raise wrong_tag(piece, [piece_tag])
    pieces = [_joined(piece, kind) for piece in item.content]
    if kind != "BIT STRING":
        return b"".join(pieces)
    # Each piece starts with its count of unused bits, which only the last may have.
    if not all(pieces) or any(piece[0] for piece in pieces[:-1]):
        raise ValueError
    return (pieces[-1][:1] if pieces else b"\0") + b"".join(piece[1:] for piece in pieces)
