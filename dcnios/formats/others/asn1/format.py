"""An ASN.1 format: which types are messages, and what the dictionary says of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dcnios.errors import InvalidFile, Position, Problem, suggestion
from dcnios.formats.dictionary import Array, Declaration, Enumeration, Member, Named, Record, Simple, Type
from dcnios.formats.format import CodecFormat, Format
from dcnios.formats.others.asn1.modules import BUILT_IN, LISTS, RECORDS, Mistake, Modules, Typed
from dcnios.formats.others.asn1.table import Table, enumerated
from dcnios.sidecar.codecs.asn1.codec import Asn1Codec
from dcnios.sidecar.codecs.asn1.framing import show_tag

_SIMPLE = {
    "BOOLEAN": Simple.BOOLEAN,
    "INTEGER": Simple.LONG,
    "REAL": Simple.DOUBLE,
    "OCTET STRING": Simple.BYTE_STRING,
    "NULL": Simple.ANY,
    "UTCTime": Simple.DATE_TIME,
    "GeneralizedTime": Simple.DATE_TIME,
}


class Wanted(NamedTuple):
    """Values of the type `name` go to the branch at `path`."""

    path: tuple[str, ...]
    name: str
    position: Position


def asn1_format(texts: Mapping[str, str], wanted: Sequence[Wanted] = ()) -> Format:
    """`texts` are by file name. With no `wanted`, the messages are the types that no other type uses."""
    modules = Modules(texts)
    whole = Position(next(iter(texts)))
    try:
        if not (wanted := wanted or list(_outermost(modules))):
            message = "No type stands out as the message. Name it under 'messages' in a YAML format file."
            raise InvalidFile([Problem(whole, "", message)])
        return _format(modules, wanted)
    except Mistake as mistake:
        raise InvalidFile([modules.problem(mistake)]) from None
    except RecursionError:
        message = "A definition here holds itself with no tag between, or the types nest too deeply."
        raise InvalidFile([Problem(whole, "", message)]) from None


def _format(modules: Modules, wanted: Sequence[Wanted]) -> Format:
    table, problems = Table(modules), []
    roots: list[tuple[Wanted, Typed, int]] = []
    for each in wanted:
        try:
            typed, automatic_tag = _find(modules, each.name)
        except LookupError as error:
            problems.append(Problem(each.position, ".".join(each.path), str(error)))
        else:
            roots.append((each, typed, table.add(typed, automatic_tag)))
    rows = table.rows()
    owners: dict[int, Wanted] = {}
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
    return CodecFormat(codec, identity, branches, tuple(types.named.values()))


def _outermost(modules: Modules) -> Iterator[Wanted]:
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
            yield Wanted((name, module), f"{module}.{name}", modules.position(module, name))


def _find(modules: Modules, name: str) -> tuple[Typed, int | None]:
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
        return Typed({"type": found[0].partition(".")[2]}, typed.module), None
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

    def of(self, typed: Typed) -> Type:
        if typed.kind not in BUILT_IN:
            return self._named(typed)
        if typed.kind in LISTS:
            return Array(self.of(typed.item))
        if typed.kind in RECORDS:
            members = (
                Member(each.name, self.of(each.typed), each.optional and "default" not in each.typed.spec)
                for each in self._modules.components(typed)
            )
            return Record(tuple(members), is_choice=typed.kind == "CHOICE")
        if typed.kind == "ENUMERATED":
            return Enumeration(enumerated(self._modules, typed))
        return _SIMPLE.get(typed.kind, Simple.STRING)

    def _named(self, reference: Typed) -> Type:
        target = self._modules.target(reference)
        if target.kind not in (*LISTS, *RECORDS, "ENUMERATED"):
            return self.of(target)
        name = f"{target.module}.{reference.kind}"
        if name not in self.named:
            self.named[name] = Member(name, Simple.ANY)  # Holds its place while it refers to itself.
            position = self._modules.position(target.module, reference.kind)
            self.named[name] = Member(name, self.of(target), False, position)
        return Named(name)
