"""This module reads one workflow file: its includes, parameters, formats, login and lists of elements."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from dcnios.compiler.format import Format
from dcnios.compiler.format_options import format_with_options
from dcnios.compiler.named_formats import NAMED_FORMATS
from dcnios.config.entry_points import why_missing
from dcnios.config.nodes import Items, Node, Pairs, Scalar, fold, is_empty, merged, value_of
from dcnios.errors import InvalidFile, suggestion
from dcnios.workflow import keys
from dcnios.workflow.elements import Inheritance
from dcnios.workflow.fields import Raw, Values, read_fields
from dcnios.workflow.macros import Macros, Parameter, Reported
from dcnios.workflow.model import Kind, Kinds, Role
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.values.objects import ValueObjects

_SHARED = tuple(Raw(key.name, "") for key in keys.TOP if key.name in keys.SHARED)
_OF_TABLES = ("environments", "assets", "values")
_OF_NIFI = {
    fold(name)
    for key in (*keys.LOGIN, keys.PYTHON, keys.EXTENDS, keys.CONNECTION, *keys.element_keys(()))
    for name in (key.name, *key.aliases)
}


def with_included(document: Node, reading: LoadContext, trail: tuple[Path, ...]) -> Node:
    """A file's own keys override those that it includes, and a later file those of an earlier one."""
    named = value_of(document, "include")
    if named is None or is_empty(named) or not isinstance(document, Pairs):
        return document
    document = _without_bare_headings(document)
    for reference in reversed(named.items if isinstance(named, Items) else (named,)):
        if found := reading.read_named_file(reference, "include", trail):
            shared, path = found
            read_fields(shared, _SHARED, reading, "An included file")
            reading.refuse_repeats(shared)
            if isinstance(shared := with_included(shared, reading, (*trail, path)), Pairs):
                shared = _without_bare_headings(shared)
                known = tuple(p for p in (*shared.pairs, *shared.inherited) if fold(p[0].text) in keys.SHARED)
                document = merged(document, Pairs(shared.position, known))
    return document


def _without_bare_headings(document: Pairs) -> Pairs:
    """A section, or an environment or asset in one, overrides nothing if nothing stands under it."""

    def with_empty_tables(name: Scalar, section: Node) -> Node:
        if not isinstance(section, Pairs) or fold(name.text) not in _OF_TABLES:
            return section
        entries = ((key, Pairs(each.position, ()) if is_empty(each) else each) for key, each in section.pairs)
        return replace(section, pairs=tuple(entries))

    pairs = (
        (name, with_empty_tables(name, section)) for name, section in document.pairs if not is_empty(section)
    )
    return replace(document, pairs=tuple(pairs))


@dataclass(frozen=True)
class FileUse:
    """This is what the command line, or a calling file, says about a file."""

    trail: tuple[Path, ...]
    """These are the files that lead to it, and then the file itself."""
    environment: str | None
    given: Mapping[str, str] = field(default_factory=dict)
    passed: Mapping[str, Parameter] = field(default_factory=dict)

    @property
    def is_called(self) -> bool:
        return len(self.trail) > 1


class Unreadable(Exception):
    """The reason has been reported."""


class WorkflowFile:
    """Creating one makes the file's macros the current ones of the LoadContext."""

    def __init__(self, document: Node, use: FileUse, kinds: Kinds, reading: LoadContext, whole: bool) -> None:
        self.use = use
        self._kinds = kinds
        self._reading = reading
        errors_before = reading.errors
        document = with_included(document, reading, use.trail)
        if reading.errors > errors_before:  # All that the included file has would seem to be missing.
            raise Unreadable
        # The first pass only finds the parameters. The second one reports the mistakes.
        unreported = replace(reading, problems=[])
        raw = read_fields(document, [Raw(key.name, "") for key in keys.TOP], unreported, "A workflow file")
        self._parameters = self._read_parameters(raw)
        reading.macros = self._macros = reading.macros.with_parameters(
            {**self._parameters, **use.passed}, use.given
        )
        objects = self._macros.objects = ValueObjects(raw, self._load_format, kinds, reading)
        self.top = read_fields(document, keys.TOP, reading, "A workflow file", only=not whole)
        reading.context.setdefault("Name", self.top["name"])
        if whole:
            objects.check_keys()
        self.inheritance = Inheritance(self.top["assets"], reading)
        if not isinstance(self.top["nifi"], Pairs):
            reading.pairs(self.top["nifi"], "nifi")
            if reading.errors == errors_before:
                reading.report(document.position, "nifi", "A workflow file needs keys under 'nifi'.")
            raise Unreadable
        nifi = self.top["nifi"] if use.is_called else self.inheritance.completed(self.top["nifi"])
        if not isinstance(nifi, Pairs):
            raise Unreadable
        self._flat = self._flat_kinds(nifi)
        self.nifi = self._read_nifi(nifi, whole)

    def element_nodes(self) -> list[tuple[Kind, Node]]:
        errors_before = self._reading.errors
        lists = [(kind, self.nifi[kind.flat[0]]) for kind in self._flat]
        for role in (Role.SOURCE, Role.DESTINATION):
            if self.nifi[role]:
                lists += self._lists_under(role)
        found = [(kind, node) for kind, items in lists for node in self._reading.items(items, kind.name)]
        self._reading.lost_elements |= self._reading.errors > errors_before
        self.inheritance.add_elements(node for _, node in found)
        return sorted(found, key=lambda pair: (pair[0].role is not Role.SOURCE, pair[1].position))

    def read_formats(self) -> None:
        reading = self._reading
        for name, node in reading.pairs(self.top["formats"], "formats"):
            reading.formats[name.text] = None
            with reading.at(node, name.text):
                reading.formats[name.text] = self._load_format(node)
                if not isinstance(node, Pairs) and reading.text(node) not in NAMED_FORMATS:
                    reading.format_files[name.text] = reading.own_file(node)

    def _load_format(self, node: Node) -> Format:
        reading = self._reading
        if isinstance(node, Pairs):
            return self._inline_format(node)
        if (written := reading.text(node)) in NAMED_FORMATS:
            return NAMED_FORMATS[written]
        if not os.path.isfile(path := reading.own_file(node)):
            raise ValueError(f"There is no file {path}.")
        # Importing the grammar compiler takes a twentieth of a second.
        from dcnios.compiler.load import load_format

        try:
            loaded = load_format(path, reading.shown_file(node))
        except InvalidFile as error:
            reading.problems += error.problems
            raise Reported from None
        if reading.inventory:
            reading.inventory.add_modules_of(path, node.position)
        reading.problems += loaded.warnings
        return loaded

    def _inline_format(self, node: Pairs) -> Format:
        def text_of(value: Scalar) -> str:
            if "${" in value.text:
                return self._reading.text(value)
            # A separator may be a control character, which other keys refuse.
            self._reading.filled[value.position] = value.text
            return value.text

        try:
            return format_with_options(node, text_of)
        except InvalidFile as error:
            self._reading.problems += error.problems
            raise Reported from None

    def unknown_parameters(self) -> dict[str, str]:
        """Return the given parameters that the file never used, each with advice. Call this last."""
        known = sorted({*self._parameters, *self._macros.asked_for})
        names = (*self.use.given, *self.use.passed)
        return {name: suggestion(name, known) for name in names if name not in known}

    def _lists_under(self, role: Role) -> Iterator[tuple[Kind, Node]]:
        for key, node in self._reading.pairs(self.nifi[role], role, fold):
            if kind := self._kinds.named(key.text, role):
                yield kind, node
            else:
                advice = (
                    why_missing(key.text)
                    or self._belongs(key)
                    or suggestion(key.text, (each.name for each in self._kinds if each.role is role))
                )
                self._reading.report(
                    key.position, key.text, f"There is no such kind of {role.lower()}.{advice}"
                )

    def _belongs(self, key: Scalar) -> str:
        places = [
            {Role.ALTERATION: "'alterations'", Role.EITHER: "'nifi'"}.get(kind.role, f"'{kind.role}'")
            for kind in self._kinds
            if fold(key.text) in map(fold, (kind.name, *kind.aliases))
        ]
        return f" It belongs under {' or '.join(places)}." if places else ""

    def _flat_kinds(self, nifi: Pairs) -> list[Kind]:
        """Return the kinds that stand directly under `nifi`, or all that may if a key is misspelt."""
        written = {fold(key.text) for key, _ in (*nifi.pairs, *nifi.inherited)}
        found = [self._kinds.flat(key) for key in sorted(written - _OF_NIFI)]
        return [kind for kind in (dict.fromkeys(found) if all(found) else self._kinds) if kind and kind.flat]

    def _read_nifi(self, node: Pairs, whole: bool) -> Values:
        reading = self._reading
        of_nifi = (*keys.LOGIN, *([keys.PYTHON] if whole else []))
        # A called file runs on its caller's NiFi.
        fields = [Raw(key.name, "") if self.use.is_called else key for key in of_nifi]
        fields += (keys.EXTENDS, *keys.element_keys(self._flat), *([keys.CONNECTION] if whole else []))
        known = {fold(name) for each in fields for name in (each.name, *each.aliases)}
        unknown = [(key, value) for key, value in node.pairs if fold(key.text) not in known]
        reading.lost_elements |= any(not isinstance(value, Scalar) for _, value in unknown)
        misplaced = {key for key, _ in unknown if fold(key.text) not in _OF_NIFI and self._belongs(key)}
        for key in misplaced:
            reading.report(key.position, key.text, f"This kind is not allowed here.{self._belongs(key)}")
        node = replace(node, pairs=tuple(pair for pair in node.pairs if pair[0] not in misplaced))
        nifi = read_fields(node, fields, reading, "nifi", only=not whole, outward=of_nifi)
        if not self.use.is_called:
            self._check_login(nifi)
        return nifi

    def _check_login(self, nifi: Values) -> None:
        report = self._reading.report
        if not nifi.mentions("endpoint") and not nifi.mentions("profile"):
            report(nifi.position, "endpoint", "Say where NiFi is: an address, 'local' or a 'profile'.")
        for key_name, needed in (("password", "user"), ("key", "certificate"), ("profiles_file", "profile")):
            if key_name in nifi.positions and not nifi.mentions(needed) and not nifi.mentions("profile"):
                report(nifi.where(key_name), key_name, f"This key needs '{needed}' beside it.")
        if nifi["endpoint"] == keys.LOCAL and nifi["profile"]:
            report(nifi.where("profile"), "profile", "The local NiFi takes no profile.")
        # While it is not known where NiFi is, a relative path is no further mistake.
        self._reading.is_local = (nifi["endpoint"] or nifi["profile"]) in (keys.LOCAL, None)

    def _read_parameters(self, top: Values) -> dict[str, Parameter]:
        def table(node: Node | None, key: str) -> dict[str, Parameter]:
            return read_parameters(node, key, self._reading)

        sections = self._reading.pairs(top["environments"], "environments")
        environments = {name.text: table(node, name.text) for name, node in sections}
        if self._reading.inventory and not self.use.is_called:
            self._reading.inventory.environments = list(environments)
        chosen = self.use.environment
        if chosen is not None and chosen not in environments and not self.use.is_called:
            message = f"The file has no environment '{chosen}'.{suggestion(chosen, environments)}"
            self._reading.report(top.where("environments"), "environments", message)
            # Take the parameters of all environments, so that none is reported as missing too.
            of_any = {name: value for each in environments.values() for name, value in each.items()}
            return of_any | table(top["parameters"], "parameters")
        return table(top["parameters"], "parameters") | environments.get(chosen or "", {})


def read_parameters(
    node: Node | None, key: str, reading: LoadContext, scope: Macros | None = None
) -> dict[str, Parameter]:
    found = {}
    for name, value in reading.pairs(node, key):
        if not isinstance(value, Scalar):
            reading.report(value.position, name.text, "A parameter is a single value.")
        text = value.text if isinstance(value, Scalar) else ""
        found[name.text] = Parameter(text, reading.folder_of(value), scope, value.position)
    return found
