"""This reads a source or destination with its alterations, and what it inherits through `extends`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any, NamedTuple

from dcnios.compiler.format_choice import FormatChoice
from dcnios.compiler.named_formats import NAMED_FORMATS
from dcnios.config.entry_points import why_missing
from dcnios.config.nodes import Items, Node, Pairs, Scalar, fold, merged, value_of
from dcnios.errors import Position, suggestion
from dcnios.flow.links import inside
from dcnios.flow.outline import Key
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Secret, short_hash
from dcnios.workflow import keys
from dcnios.workflow.fields import Field, FormatName, Section, Table, Values, read_fields
from dcnios.workflow.model import (
    AlterationKind,
    DestinationKind,
    Element,
    Kind,
    Kinds,
    Occupied,
    Role,
    Step,
    Trait,
)
from dcnios.workflow.reading import LoadContext

Keys = Iterator[tuple[str, Key]]

_NOT_LISTED = ("alterations", "action", "extends")


def keys_of(
    node: Node, fields: Sequence[Field], values: Values, reading: LoadContext, prefix: str = ""
) -> Keys:
    """Yield the path and text of each key, which `plan` compares. The keys must have no mistakes."""
    by_key = {fold(name): field for field in fields for name in (field.name, *field.aliases)}
    for key, child in reading.pairs(node, "", lambda name: by_key[fold(name)].name):
        field = by_key[fold(key.text)]
        if field.name in values.positions and (prefix or field.name not in _NOT_LISTED):
            yield from _of_field(prefix + field.name, child, field, values[field.name], reading)


def _of_field(path: str, node: Node, field: Field, value: Any, reading: LoadContext) -> Keys:
    if isinstance(value, FormatChoice):
        for key, child in reading.pairs(node, ""):
            yield from _of_field(f"{path}.{key.text}", child, field, value.by_pattern[key.text], reading)
    elif isinstance(field, FormatName) and isinstance(node, Pairs):
        return  # One of its formats has mistakes.
    elif field.names_file or isinstance(field, FormatName):
        name = _text(node, reading)
        file = reading.own_file(node) if field.names_file else reading.format_files.get(name)
        if file:
            name += f" (content {_digest(file)})"
        elif value and value.fingerprint not in NAMED_FORMATS:
            name += f" (options {short_hash(value.fingerprint)[:8]})"
        yield path, Key(name, False, node.position)
        yield from _contents(path, node, field.further_files(file, value) if file else {})
    elif listed := field.further_files(reading.folder_of(node), value):
        yield from _contents(path, node, listed)
    elif isinstance(field, Section) and isinstance(value, Values):
        yield from keys_of(node, field.fields, value, reading, f"{path}.")
    else:
        yield from _leaves(path, node, _holds_secret(field) or isinstance(value, Secret), reading)


def _contents(path: str, node: Node, files: Mapping[str, Path]) -> Keys:
    for name, file in files.items():
        yield f"{path}.{name}", Key(f"content {_digest(file)}", False, node.position)


def _holds_secret(field: Field) -> bool:
    inner = field.fields if isinstance(field, Section) else [field.each] if isinstance(field, Table) else ()
    return field.secret or any(map(_holds_secret, inner))


def _leaves(path: str, node: Node, is_secret: bool, reading: LoadContext) -> Keys:
    if isinstance(node, Items):
        for number, item in enumerate(node.items, 1):
            yield from _leaves(f"{path}[{number}]", item, is_secret, reading)
    elif isinstance(node, Pairs):
        for key, child in reading.pairs(node, ""):
            yield from _leaves(f"{path}.{key.text}", child, is_secret, reading)
    else:
        yield path, Key(_text(node, reading), is_secret, node.position)


def _text(node: Node, reading: LoadContext) -> str:
    return reading.filled.get(node.position, node.text) if isinstance(node, Scalar) else ""


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return file_digest(content, "sha256").hexdigest()[:8]
    except OSError:
        return "unknown"


def under(prefix: str, keys: Mapping[str, Key]) -> dict[str, Key]:
    return {f"{prefix}.{path}": key for path, key in keys.items() if path != "name"}


LONGEST_CHAIN = 20

_NOT_INHERITED = ("name", "extends")


class Inheritance:
    """This resolves `extends` in one file. An asset hides an element of the same name."""

    def __init__(self, assets: Node | None, reading: LoadContext) -> None:
        self._reading = reading
        self._parents = {name.text: node for name, node in reading.pairs(assets, "assets")}
        for name, node in self._parents.items():
            reading.pairs(node, name)
            reading.refuse_repeats(node)

    def add_elements(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(name := value_of(node, "name"), Scalar):
                self._parents.setdefault(name.text, node)

    def completed(self, node: Node, children: tuple[str, ...] = ()) -> Node | None:
        """Add what the node inherits. Return None after a mistake, since keys would seem to be missing."""
        reference = value_of(node, "extends")
        if reference is None:
            return node
        with self._reading.at(reference, "extends"):
            name = self._reading.text(reference)
            if name in children:
                cycle = " -> ".join([*children[children.index(name) :], name])
                raise ValueError(f"These extend each other: {cycle}.")
            if name not in self._parents:
                raise ValueError(f"No asset or element is named '{name}'.{suggestion(name, self._parents)}")
            if len(children) == LONGEST_CHAIN:
                raise ValueError(f"A chain of 'extends' may have up to {LONGEST_CHAIN} links.")
            self._reading.repeat(self._parents[name])
            if parent := self.completed(self._parents[name], (*children, name)):
                return merged(node, _inheritable(parent))
        return None


def _inheritable(node: Node) -> Node:
    if not isinstance(node, Pairs):
        return node
    pairs = (*node.pairs, *node.inherited)
    return Pairs(node.position, tuple(pair for pair in pairs if fold(pair[0].text) not in _NOT_INHERITED))


MOST_ELEMENTS = 1000


class NamedElement(NamedTuple):
    kind: Kind
    position: Position


class ElementReader:
    def __init__(self, kinds: Kinds, reading: LoadContext) -> None:
        self.elements: list[Element] = []
        self.named: dict[str, NamedElement] = {}
        self._reading = reading
        self._kinds = kinds
        self._occupied: dict[str, dict[str | None, Position]] = {}
        self._group_names: dict[str, Position] = {}
        self._count = 0

    def read(
        self, kind: Kind, node: Node, inheritance: Inheritance, within: tuple[str, ...]
    ) -> tuple[str, NamedElement] | None:
        """Read one element, and return the name that it has in its own file."""
        values, own, given = self._step(kind, node, keys.ELEMENT)
        kind, name, position = own.kind, inside(within, values["name"] or ""), values.where("name")
        alterations = self._alterations(values, name, given, inheritance)
        if alterations and kind.role is Role.SOURCE and not kind.can_send:
            self._reading.report(
                values.where("alterations"), "alterations", "This flow needs a port to have alterations."
            )
        if not values["name"]:
            self._reading.lost_elements = True
            return None
        steps = tuple(kind.steps(replace(own, name=name), alterations))
        for step_name in [name] if name in self._group_names else [step.name for step in steps]:
            self.claim(step_name, position)
        self.count(position)
        self.named.setdefault(name, NamedElement(kind, position))
        if (values["instances"] or 1) > 1 and all(s.kind.is_serial or not s.kind.components for s in steps):
            message = f"{kind.name} does one thing at a time, and so do the other steps here."
            self._reading.report(values.where("instances"), "instances", message, "warning")
        retry = values["retry"] or {}
        element = Element(
            name,
            kind,
            steps,
            retry.get("attempts"),
            instances=values["instances"],
            keys=given,
            within=within,
            ordered=values["ordered"],
            statuses=retry.get("statuses") or (),
            pause=values["rate"],
        )
        self._check_delivery(element, values)
        self.elements.append(element)
        return values["name"], NamedElement(kind, position)

    def _check_delivery(self, element: Element, values: Values) -> None:
        kind, report = element.kind, self._reading.report
        if element.ordered is not None and Trait.IMPORTED in kind.traits:
            report(values.where("ordered"), "ordered", "Only DCNiOS's own kinds have this key.")
        elif element.ordered and kind.role is Role.SOURCE:
            message = "A source can only say false. Set it on a destination."
            report(values.where("ordered"), "ordered", message)
        elif element.ordered and element.is_parallel:
            message = "More than one instance gives up order. Remove 'ordered' or 'instances'."
            report(values.where("ordered"), "ordered", message)
        if element.pause and not isinstance(kind, DestinationKind):
            report(values.where("rate"), "rate", f"{kind.name} takes no rate. Set it on a destination.")
        if element.statuses and not kind.has_statuses:
            message = f"{kind.name} gets no HTTP status codes. Only HTTP, OSCAR and HTTPPoll do."
            report(values["retry"].where("statuses"), "statuses", message)

    def add_plumbing(self, name: str, kind: Kind, within: tuple[str, ...], position: Position) -> None:
        self.claim(name, position)
        self.elements.append(
            Element(
                name, kind, (Step(name, kind, kind.settings_type(), position=position),), None, within=within
            )
        )

    def count(self, position: Position) -> None:
        self._count += 1
        if self._count > MOST_ELEMENTS:
            self._reading.give_up(position, "name", f"A workflow may have up to {MOST_ELEMENTS} elements.")

    def claim(self, group_name: str, position: Position) -> None:
        if earlier := self._group_names.get(group_name):
            self._reading.report(
                position, "name", f"'{group_name}' is a name on {earlier.seen_from(position)} too."
            )
        self._group_names.setdefault(group_name, position)

    def _alterations(
        self, element: Values, element_name: str, given: dict[str, Key], inheritance: Inheritance
    ) -> list[Step]:
        """Read an element's alterations, and add their keys to `given`."""
        steps: list[Step] = []
        labels = []
        seen: Counter[str] = Counter()
        for node in map(inheritance.completed, self._reading.items(element["alterations"], "alterations")):
            if node and (kind := self._action(node)):
                values, step, own_keys = self._step(kind, node, keys.ALTERATION)
                seen[kind.name] += not values["name"]
                label = values["name"] or kind.name + (f" {seen[kind.name]}" if seen[kind.name] > 1 else "")
                labels.append(label if not values["name"] else f"{label} ({kind.name})")
                given |= {"alterations": Key(", ".join(labels)), **under(label, own_keys)}
                own, *further = step.kind.steps(replace(step, name=f"{label} of {element_name}"), ())
                before = steps[-1].kind if steps and own.name not in self._reading.own_groups else None
                if isinstance(before, AlterationKind) and (joined := before.joined(steps[-1], own)):
                    self.claim(own.name, values.where("name"))
                    own = replace(joined, is_sound=steps.pop().is_sound and own.is_sound)
                steps += (own, *further)
        for index, step in reversed(list(enumerate(steps))):
            if isinstance(step.kind, AlterationKind):
                steps[index:] = step.kind.with_following(step, steps[index + 1 :], self._reading.own_groups)
        return steps

    def _action(self, node: Node) -> Kind | None:
        values = read_fields(node, [keys.ACTION], self._reading, "An alteration", only=True)
        action = values["action"]
        kind = self._kinds.named(action, Role.ALTERATION) if action else None
        if action and not kind:
            known = (each.name for each in self._kinds if each.role is Role.ALTERATION)
            advice = why_missing(action) or suggestion(action, known)
            self._reading.report(
                values.where("action"), "action", f"There is no alteration '{action}'.{advice}"
            )
        return kind

    def _occupy(self, wanted: Occupied, here: Position) -> None:
        taken = self._occupied.setdefault(wanted.what, {})
        clashes = (
            place for part, place in taken.items() if wanted.part is None or part in (None, wanted.part)
        )
        if earlier := next(clashes, None):
            line = f"L{earlier.seen_from(here)[1:]}"
            user = "Another element that comes from this line" if earlier == here else line
            self._reading.report(here, wanted.key, f"{user} uses {wanted.what} too.")
        taken.setdefault(wanted.part, here)

    def _step(self, kind: Kind, node: Node, common: Sequence[Field]) -> tuple[Values, Step, dict[str, Key]]:
        errors_before = self._reading.errors
        excused_before = len(self._reading.excused)
        fields = (*common, *kind.fields)
        values = read_fields(node, fields, self._reading, kind.name, outward=kind.outward_fields())
        absent = tuple(self._reading.excused[excused_before:])
        settings = kind.settings_type(values)
        kind = kind.settled(settings)
        if self._reading.errors == errors_before and not absent:
            for key, message, severity in kind.check(settings):
                self._reading.report(values.where(key), key, message, severity)
            if occupied := kind.occupies(settings):
                self._occupy(occupied, values.where(occupied.key))
        components = () if kind.role is Role.EITHER else values["components"]
        schedules, is_sound = self._schedules(kind, components), self._reading.errors == errors_before
        step = Step("", kind, settings, schedules, position=node.position, is_sound=is_sound, absent=absent)
        if not is_sound or absent:
            return values, step, {}
        hidden = kind.secret_keys(settings)
        given = keys_of(node, fields, values, self._reading)
        return (
            values,
            step,
            {path: replace(key, is_secret=key.is_secret or path in hidden) for path, key in given},
        )

    def _schedules(self, kind: Kind, components: Sequence[Values]) -> dict[str, Schedule]:
        processors = {fold(name): processor for name, processor in kind.components.items()}
        schedules: dict[str, Schedule] = {}
        for component in components:
            written, position = component["name"], component.where("name")
            if written and fold(written) not in processors:
                message = f"{kind.name} has no component '{written}'.{suggestion(written, kind.components)}"
                self._reading.report(position, "name", message)
            elif component["seconds"] is not None and component["cron"]:
                self._reading.report(component.where("cron"), "cron", "Give 'seconds' or 'cron', not both.")
            elif written and fold(written) in schedules:
                self._reading.report(position, "name", f"'{written}' is scheduled twice.")
            elif written:
                schedules[fold(written)] = Schedule(
                    *(component[key] for key in ("seconds", "cron", "node", "instances"))
                )
        # Two of the original's components may be one processor here. The kind lists the one that wins last.
        return {processor: schedules[name] for name, processor in processors.items() if name in schedules}
