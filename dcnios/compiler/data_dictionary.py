"""This module reads a data-dictionary format, whose types are declared in YAML and encoded as JSON."""

import json
import re

from dcnios.compiler.dictionary import (
    Array,
    Declaration,
    Enumeration,
    Member,
    NamedType,
    RecordType,
    Simple,
    Type,
    checking_row,
)
from dcnios.compiler.format import CodecFormat, Format
from dcnios.config.keys import KeyReader
from dcnios.config.nodes import Node, Pairs, Scalar
from dcnios.errors import suggestion
from dcnios.sidecar.codecs.typed_json import JsonMessage, TypedJsonCodec

_KINDS = ("sequence", "choice", "enumeration", "array")
_OPTIONAL = "optional "

Conditions = list[tuple[tuple[str, ...], str]]


def message_paths(keys: KeyReader, node: Node) -> list[tuple[tuple[str, ...], Scalar, Node]]:
    """Return the entries under `messages`, each with its key split at the dots."""
    entries = keys.entries(node, "messages")
    for name, _ in entries:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+){1,8}", name.text):
            keys.report(name, name.text, "Expected a message type and a branch, like Order.SHOP.")
    return [(tuple(name.text.split(".")), name, value) for name, value in entries]


def data_dictionary_format(document: Node) -> Format:
    keys = KeyReader()
    top = keys.section(document, "", ("namespace", "types", "messages"))
    if len(top) < 3:
        keys.stop_if_wrong()
    reader = _TypeReader(keys, keys.text(top["namespace"], "namespace"), keys.entries(top["types"], "types"))
    declarations: list[Declaration] = []
    messages: list[JsonMessage] = []
    for path, name, node in message_paths(keys, top["messages"]):
        of, conditions = reader.message(node, name.text)
        for earlier, _, its_conditions in messages:
            if set(its_conditions) <= set(conditions):
                reason = f"{'.'.join(earlier)} would take all its objects. Tell them apart with 'when'."
                keys.report(name, name.text, f"This message is never read: {reason}")
        declarations.append(Declaration(path, of, name.position))
        messages.append(JsonMessage(path, _name(of), conditions))
    keys.stop_if_wrong()
    table = {name: checking_row(member.type, _name) for name, member in reader.types.items()}
    types = tuple(reader.types.values())
    identity = json.dumps([table, messages])
    return CodecFormat(identity, tuple(declarations), types, TypedJsonCodec(table, messages))


class _TypeReader:
    def __init__(self, keys: KeyReader, namespace: str, entries: list[tuple[Scalar, Node]]) -> None:
        self._keys = keys
        self._known: dict[str, Type] = {simple.value: simple for simple in Simple}
        for name, _ in entries:
            if name.text in self._known:
                keys.report(name, name.text, "A built-in type has this name. Choose another.")
            self._known[name.text] = NamedType(f"{namespace}.{name.text}")
        members = (
            Member(_name(self._known[name.text]), self._definition(node, name.text), False, name.position)
            for name, node in entries
        )
        self.types = {member.name: member for member in members}

    def message(self, node: Node, key: str) -> tuple[Type, Conditions]:
        given = self._keys.section(node, key, ("type",), ("when",)) if isinstance(node, Pairs) else {}
        if isinstance(node, Pairs) and "type" not in given:
            return Simple.ANY, []
        node = given.get("type", node)
        written = self._keys.text(node, key)
        of = self._lookup(written, node, key)
        if written in self._known and not isinstance(self._resolve(of), RecordType):
            self._keys.report(node, key, "A message's type is a sequence or a choice.")
        conditions: Conditions = []
        for path, value in self._keys.entries(given["when"], "when") if "when" in given else ():
            conditions.append((tuple(path.text.split(".")), self._keys.text(value, path.text)))
            self._check_path(of, path)
        return of, conditions

    def _check_path(self, of: Type, path: Scalar) -> None:
        for step in path.text.split("."):
            record = self._resolve(of)
            if record is Simple.ANY or (isinstance(record, RecordType) and record.others):
                return
            members = (
                {each.name: each.type for each in record.members} if isinstance(record, RecordType) else {}
            )
            if step not in members:
                self._keys.report(path, path.text, f"There is no member '{step}'.{suggestion(step, members)}")
                return
            of = members[step]

    def _resolve(self, of: Type) -> Type:
        return self.types[of.name].type if isinstance(of, NamedType) else of

    def _definition(self, node: Node, key: str) -> Type:
        given = self._keys.section(node, key, (), (*_KINDS, "extendable"))
        kinds = [kind for kind in _KINDS if kind in given]
        if len(kinds) != 1:
            self._keys.report(node, key, f"A type has exactly one of the keys {', '.join(_KINDS)}.")
            return RecordType((), others=Simple.ANY)
        (kind,) = kinds
        flag = given.get("extendable")
        extendable = "false" if flag is None else self._keys.text(flag, "extendable").lower()
        if extendable not in (("true", "false") if kind == "sequence" else ("false",)):
            self._keys.report(given["extendable"], "extendable", "This is true or false, for a sequence.")
        if kind == "array":
            return Array(self._lookup(self._keys.text(given[kind], kind), given[kind], kind))
        entries = self._keys.entries(given[kind], kind)
        if kind == "enumeration":
            return self._enumeration(entries)
        members = tuple(self._member(name, value) for name, value in entries)
        return RecordType(members, kind == "choice", Simple.ANY if extendable == "true" else None)

    def _member(self, name: Scalar, node: Node) -> Member:
        written = self._keys.text(node, name.text)
        of = self._lookup(written.removeprefix(_OPTIONAL).strip(), node, name.text)
        return Member(name.text, of, written.startswith(_OPTIONAL), name.position)

    def _enumeration(self, entries: list[tuple[Scalar, Node]]) -> Enumeration:
        names: dict[int, str] = {}
        for name, node in entries:
            if not isinstance(node, Scalar) or not re.fullmatch("-?[0-9]{1,18}", node.text):
                self._keys.report(node, name.text, "Expected an integer.")
            elif (earlier := names.setdefault(int(node.text), name.text)) != name.text:
                self._keys.report(node, name.text, f"{earlier} has this number too.")
        return Enumeration(tuple((name, number) for number, name in names.items()))

    def _lookup(self, written: str, node: Node, key: str) -> Type:
        if written and written not in self._known:
            self._keys.report(node, key, f"There is no type '{written}'.{suggestion(written, self._known)}")
        return self._known.get(written, Simple.ANY)


def _name(of: Type) -> str:
    return of.name if isinstance(of, NamedType) else str(of)
