"""This module makes a format of ASN.1 modules.

It chooses the types that are messages, builds the codec's table of shapes, and gives the dictionary's types.
"""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dcnios.compiler.asn1.modules import (
    BUILT_IN,
    LISTS,
    RECORDS,
    Asn1Component,
    ModuleError,
    Modules,
    ResolvedType,
)
from dcnios.compiler.dictionary import (
    Array,
    Declaration,
    Enumeration,
    Member,
    NamedType,
    RecordType,
    Simple,
    Type,
)
from dcnios.compiler.format import CodecFormat, Format
from dcnios.errors import InvalidFile, Position, Problem, invalid_file, suggestion
from dcnios.sidecar.codecs.asn1 import framing
from dcnios.sidecar.codecs.asn1.codec import Asn1Codec
from dcnios.sidecar.codecs.asn1.framing import make_tag, show_tag
from dcnios.sidecar.codecs.asn1.primitives import PRIMITIVES

_UNIVERSAL = {"ENUMERATED": 10, "SEQUENCE": 16, "SEQUENCE OF": 16, "SET": 17, "SET OF": 17}
_UNIVERSAL |= {kind: primitive.number for kind, primitive in PRIMITIVES.items()}

Limits = tuple[framing.Ranges, ...]

_SIMPLE = {
    "BOOLEAN": Simple.BOOLEAN,
    "INTEGER": Simple.LONG,
    "REAL": Simple.DOUBLE,
    "OCTET STRING": Simple.BYTE_STRING,
    "NULL": Simple.ANY,
    "UTCTime": Simple.DATE_TIME,
    "GeneralizedTime": Simple.DATE_TIME,
}


@dataclass
class _Row:
    kind: str
    tag: int | None
    module: str
    limits: Limits = ()
    detail: Any = None


class ShapeTable:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._rows: list[_Row] = []
        self._indexes: dict[tuple[int, int | None, Limits], int] = {}
        self._tags: dict[int, tuple[int, ...]] = {}
        self.mistakes: list[ModuleError] = []

    def add(self, typed: ResolvedType, automatic_tag: int | None = None) -> int:
        try:
            self._modules.resolve(typed)
            if automatic_tag is None:
                return self._tagged(typed, None, ())
            tag = make_tag("CONTEXT", automatic_tag)
            if self._is_bare_choice(typed):
                return self._append(_Row("EXPLICIT", tag, typed.module, (), self._tagged(typed, None, ())))
            return self._tagged(typed, tag, ())
        except ModuleError as mistake:
            self.mistakes.append(mistake)
            return self._append(_Row("CHOICE", None, typed.module, (), []))

    def tags(self, index: int) -> tuple[int, ...]:
        row = self._rows[index]
        if row.tag is not None:
            return (row.tag,)
        if index not in self._tags:
            found = (tag for _, inner, _, _ in row.detail or () for tag in self.tags(inner))
            self._tags[index] = tuple(dict.fromkeys(found))
        return self._tags[index]

    def rows(self) -> tuple[framing.Asn1Shape, ...]:
        for row in self._rows:
            if row.kind in RECORDS:
                self._check_tags(row)
        return tuple(
            framing.Asn1Shape(row.kind, self.tags(index), row.detail, row.limits)
            for index, row in enumerate(self._rows)
        )

    def _tagged(self, typed: ResolvedType, replacement: int | None, limits: Limits) -> int:
        """`replacement` is an implicit tag that takes the place of the type's outermost one."""
        limits += self._limits(typed)
        written = typed.spec.get("tag")
        if not written:
            return self._untagged(typed, replacement, limits)
        own = make_tag(written.get("class", "CONTEXT"), self._modules.integer(written["number"], typed))
        tag = own if replacement is None else replacement
        mode = written.get("kind") or self._modules.parsed[typed.module].get("tags", "EXPLICIT")
        if mode == "EXPLICIT" or self._is_choice_within(typed):
            return self._append(_Row("EXPLICIT", tag, typed.module, (), self._untagged(typed, None, limits)))
        return self._untagged(typed, tag, limits)

    def _untagged(self, typed: ResolvedType, tag: int | None, limits: Limits) -> int:
        if typed.kind not in BUILT_IN:
            return self._tagged(self._modules.target(typed), tag, limits)
        key = id(typed.spec), tag, limits
        if key not in self._indexes:
            if tag is None and typed.kind != "CHOICE":
                tag = make_tag("UNIVERSAL", _UNIVERSAL[typed.kind])
            row = _Row(typed.kind, tag, typed.module, limits)
            self._indexes[key] = self._append(row)
            row.detail = self._detail(typed)
        return self._indexes[key]

    def _detail(self, typed: ResolvedType) -> object:
        if typed.kind in LISTS:
            return self.add(typed.item)
        if typed.kind in RECORDS:
            return [
                framing.ShapeMember(
                    each.name, self.add(each.typed, each.automatic_tag), each.optional, self._default(each)
                )
                for each in self._modules.components(typed)
            ]
        return dict(enumerated(self._modules, typed)) if typed.kind == "ENUMERATED" else None

    def _is_bare_choice(self, typed: ResolvedType) -> bool:
        return "tag" not in typed.spec and self._is_choice_within(typed)

    def _is_choice_within(self, typed: ResolvedType) -> bool:
        """Say whether an untagged CHOICE, which has no tag to replace, is under the type's own tag."""
        if typed.kind in BUILT_IN:
            return typed.kind == "CHOICE"
        return self._is_bare_choice(self._modules.target(typed))

    def _limits(self, typed: ResolvedType) -> Limits:
        resolved = self._modules.resolve(typed)
        is_sized = resolved.kind in LISTS or resolved.kind.upper().endswith("STRING")
        written = typed.spec.get("restricted-to") if resolved.kind == "INTEGER" else None
        if is_sized and not resolved.spec.get("named-bits"):
            written = typed.spec.get("size")
        if not written or None in written:  # An extensible constraint allows anything.
            return ()

        def bound(value: object) -> int | None:
            return None if value in ("MIN", "MAX") else self._modules.integer(value, typed)

        pairs = [each if isinstance(each, tuple) else (each, each) for each in written]
        if not all(re.fullmatch(r"[\w-]+", str(end)) for pair in pairs for end in pair):
            return ()  # These are not plain ranges.
        return (tuple((bound(low), bound(top)) for low, top in pairs),)

    def _default(self, component: Asn1Component) -> object:
        typed = component.typed
        if "default" not in typed.spec:
            return None
        written, resolved = typed.spec["default"], self._modules.resolve(typed)
        if resolved.kind == "INTEGER":
            return self._modules.integer(written, typed)
        if resolved.kind == "BOOLEAN" and written in (True, False, "TRUE", "FALSE"):
            return written in (True, "TRUE")
        if resolved.kind == "ENUMERATED" and written in dict(enumerated(self._modules, resolved)):
            return written
        if resolved.kind == "OCTET STRING" and str(written).startswith("0x") and len(written) % 2 == 0:
            return base64.b64encode(bytes.fromhex(written[2:])).decode()
        if resolved.kind == "BIT STRING" and str(written).startswith("0b"):
            return written[2:]
        if resolved.kind in LISTS and written == []:
            return []
        if resolved.kind.endswith("String") and self._modules.is_quoted_default(typed.module, str(written)):
            return str(written)
        message = f"The DEFAULT of {component.name} is not supported in this form. Make it OPTIONAL."
        raise ModuleError(typed.module, component.name, message)

    def _check_tags(self, row: _Row) -> None:
        rivals: dict[int, str] = {}
        for name, index, optional, _ in row.detail or ():
            for tag in self.tags(index):
                if tag in rivals:
                    message = (
                        f"{rivals[tag]} and {name} cannot be told apart: both have the tag {show_tag(tag)}."
                    )
                    self.mistakes.append(ModuleError(row.module, name, message))
                rivals[tag] = name
            if row.kind == "SEQUENCE" and not optional:
                rivals.clear()

    def _append(self, row: _Row) -> int:
        self._rows.append(row)
        return len(self._rows) - 1


def enumerated(modules: Modules, typed: ResolvedType) -> tuple[tuple[str, int], ...]:
    names: dict[int, str] = {}
    for name, written in filter(None, typed.spec["values"]):
        number = modules.integer(written, typed)
        if (earlier := names.setdefault(number, name)) != name:
            message = f"{earlier} and {name} both have the number {number}. Give each its own."
            raise ModuleError(typed.module, name, message)
    return tuple((name, number) for number, name in names.items())


class MessageType(NamedTuple):
    """Values of the type `name` go to the branch at `path`."""

    path: tuple[str, ...]
    name: str
    position: Position


def asn1_format(texts: Mapping[str, str], wanted: Sequence[MessageType] = ()) -> Format:
    """`texts` are by file name. With no `wanted`, the messages are the types that no other type uses."""
    modules = Modules(texts)
    whole = Position(next(iter(texts)))
    try:
        if not (wanted := wanted or list(_outermost(modules))):
            message = "No type stands out as the message. Name it under 'messages' in a YAML format file."
            raise invalid_file(whole, message)
        return _format(modules, wanted)
    except ModuleError as mistake:
        raise InvalidFile([modules.problem(mistake)]) from None
    except RecursionError:
        message = "A definition here holds itself with no tag between, or the types nest too deeply."
        raise invalid_file(whole, message) from None


def _format(modules: Modules, wanted: Sequence[MessageType]) -> Format:
    table, problems = ShapeTable(modules), []
    roots: list[tuple[MessageType, ResolvedType, int]] = []
    for each in wanted:
        try:
            typed, automatic_tag = _find(modules, each.name)
        except LookupError as error:
            problems.append(Problem(each.position, ".".join(each.path), str(error)))
        else:
            roots.append((each, typed, table.add(typed, automatic_tag)))
    rows = table.rows()
    owners: dict[int, MessageType] = {}
    for each, _, index in roots:
        for tag in table.tags(index):
            if (other := owners.setdefault(tag, each)) is not each:
                message = (
                    f"{other.name} and {each.name} both start with the tag {show_tag(tag)}. "
                    "Name only one of them under 'messages' in a YAML format file."
                )
                problems.append(Problem(each.position, "", message))
    if problems := problems + list(map(modules.problem, table.mistakes)):
        raise InvalidFile(problems)
    types = _Types(modules)
    branches = tuple(Declaration(each.path, types.of(typed), each.position) for each, typed, _ in roots)
    codec = Asn1Codec(rows, tuple(each.path for each, _, _ in roots), tuple(index for _, _, index in roots))
    identity = repr((modules.words(), [(each.path, each.name) for each in wanted]))
    return CodecFormat(identity, branches, tuple(types.named.values()), codec)


def _outermost(modules: Modules) -> Iterator[MessageType]:
    def used(spec: object) -> Iterator[object]:
        if isinstance(spec, dict):
            yield from (spec.get("type"), spec.get("components-of"))
            spec = [spec.get("members"), spec.get("element")]
        for inner in spec if isinstance(spec, list) else ():
            yield from used(inner)

    definitions = {name.partition(".")[::2]: typed for name, typed in modules.definitions().items()}
    inner = {other for (_, name), typed in definitions.items() for other in used(typed.spec) if other != name}
    for module, name in definitions:
        if name not in inner:
            yield MessageType((name, module), f"{module}.{name}", modules.position(module, name))


def _find(modules: Modules, name: str) -> tuple[ResolvedType, int | None]:
    """`name` is Type or Module.Type, perhaps followed by one alternative of that CHOICE."""
    head, _, last = name.rpartition(".")
    type_name, alternative = (head, last) if head and last[:1].islower() else (name, "")
    definitions = modules.definitions()
    found = [full for full in definitions if type_name in (full, full.partition(".")[2])]
    if len(found) > 1:
        raise LookupError(f"Say which is meant: {' or '.join(found)}.")
    if not found:
        known = (full if "." in type_name else full.partition(".")[2] for full in definitions)
        raise LookupError(f"There is no type '{type_name}'.{suggestion(type_name, known)}")
    typed = definitions[found[0]]
    if not alternative:
        return ResolvedType({"type": found[0].partition(".")[2]}, typed.module), None
    if typed.kind != "CHOICE" or "tag" in typed.spec:
        raise LookupError(f"{type_name} is not an untagged CHOICE, so only the whole of it can be a message.")
    components = {each.name: each for each in modules.components(typed)}
    if alternative not in components:
        raise LookupError(f"{type_name} has no '{alternative}'.{suggestion(alternative, components)}")
    return components[alternative].typed, components[alternative].automatic_tag


class _Types:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self.named: dict[str, Member] = {}

    def of(self, typed: ResolvedType) -> Type:
        if typed.kind not in BUILT_IN:
            return self._named(typed)
        if typed.kind in LISTS:
            return Array(self.of(typed.item))
        if typed.kind in RECORDS:
            members = (
                Member(each.name, self.of(each.typed), each.optional and "default" not in each.typed.spec)
                for each in self._modules.components(typed)
            )
            return RecordType(tuple(members), is_choice=typed.kind == "CHOICE")
        if typed.kind == "ENUMERATED":
            return Enumeration(enumerated(self._modules, typed))
        return _SIMPLE.get(typed.kind, Simple.STRING)

    def _named(self, reference: ResolvedType) -> Type:
        target = self._modules.target(reference)
        if target.kind not in (*LISTS, *RECORDS, "ENUMERATED"):
            return self.of(target)
        name = f"{target.module}.{reference.kind}"
        if name not in self.named:
            self.named[name] = Member(name, Simple.ANY)  # This holds its place while it refers to itself.
            position = self._modules.position(target.module, reference.kind)
            self.named[name] = Member(name, self.of(target), False, position)
        return NamedType(name)
