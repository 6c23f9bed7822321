"""Reads a workflow file, and reports all that is wrong with it at once."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dcnios.errors import InvalidFile, Position, suggestion
from dcnios.formats.load import load_format
from dcnios.formats.others.built_in import BUILT_IN
from dcnios.nodes import Node, Pairs, Scalar, fold, read_document
from dcnios.workflow import keys
from dcnios.workflow.compiling import compile_elements, read_dictionary
from dcnios.workflow.connections import read_connections
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.fields import Raw, Values, read_fields
from dcnios.workflow.macros import Macros
from dcnios.workflow.model import Identity, Kind, Role, Workflow
from dcnios.workflow.reading import Reading
from dcnios.workflow.routing import with_routes


@dataclass(frozen=True)
class Request:
    """What the command line says."""

    path: Path
    environment: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    is_offline: bool = False
    """Whether what only serves to reach a service may be absent."""


TestReader = Callable[[Node, ElementReader, Reading], None]


def load_identity(request: Request, kinds: Sequence[Kind]) -> Identity:
    """Leaves the elements' own keys unread, so that stopping a flow needs none of its secrets."""
    file = _File(request, kinds, whole=False)
    names = [
        read_fields(node, [keys.ELEMENT_NAME], file.reading, kind.name, only=True)["name"]
        for kind, node in file.element_nodes()
    ]
    return file.identity(names)


def load_workflow(request: Request, kinds: Sequence[Kind], read_tests: TestReader | None = None) -> Workflow:
    """Without `read_tests`, the tests stay unread, so that deploying needs none of their files."""
    file = _File(request, kinds, whole=True)
    file.read_formats()
    reader = ElementReader(kinds, file.reading)
    for kind, node in file.element_nodes():
        reader.read(kind, node)
    connections = read_connections(file.nifi["connection"] or (), reader, file.reading)
    if read_tests and file.tests:
        read_tests(file.tests, reader, file.reading)
    file.check_given_parameters()
    dictionary = read_dictionary(reader.elements, file.reading)
    elements = compile_elements(with_routes(reader, connections), connections, dictionary, file.reading)
    if not reader.named and not file.reading.errors:
        file.reading.report(file.nifi.position, "nifi", "There is no source or destination to deploy.")
    identity = file.identity(list(reader.named))
    warnings = tuple(sorted(file.reading.problems))
    return Workflow(identity, elements, connections, file.nifi["python"], warnings, dictionary)


class _File:
    def __init__(self, request: Request, kinds: Sequence[Kind], whole: bool) -> None:
        self._request = request
        self._kinds = kinds
        self._position = Position(str(request.path))
        folder = Path(os.path.abspath(request.path)).parent
        document = read_document(request.path, str(request.path))
        self.reading = Reading(folder, Macros({}, {}, folder), is_offline=request.is_offline)
        # A first look, for the parameters. The second reports the mistakes.
        unreported = Reading(folder, self.reading.macros)
        raw = read_fields(document, [Raw(key.name, "") for key in keys.TOP], unreported, "A workflow file")
        self._parameters = self._read_parameters(raw)
        self.reading.macros = Macros(self._parameters, request.given, folder)
        self._top = read_fields(document, keys.TOP, self.reading, "A workflow file", only=not whole)
        if not isinstance(self._top["nifi"], Pairs):
            self.reading.pairs(self._top["nifi"], "nifi")
            if not self.reading.errors:
                self.reading.report(document.position, "nifi", "A workflow file needs keys under 'nifi'.")
            raise InvalidFile(self.reading.problems)
        self.nifi = self._read_nifi(self._top["nifi"], whole)
        self.tests: Node | None = self._top["tests"]

    def identity(self, element_names: Sequence[str]) -> Identity:
        if self.reading.errors:
            raise InvalidFile(self.reading.problems)
        request = self._request
        return Identity(
            str(request.path), self._top["name"], request.environment, self.nifi, tuple(element_names)
        )

    def element_nodes(self) -> Iterator[tuple[Kind, Node]]:
        errors_before = self.reading.errors
        lists = [(kind, self.nifi[kind.flat[0]]) for kind in self._kinds if kind.flat]
        for role in (Role.SOURCE, Role.DESTINATION):
            if self.nifi[role]:
                lists += self._lists_under(role)
        found = [(kind, node) for kind, items in lists for node in self.reading.items(items, kind.name)]
        self.reading.lost_elements |= self.reading.errors > errors_before
        yield from sorted(found, key=lambda pair: (pair[0].role is not Role.SOURCE, pair[1].position))

    def read_formats(self) -> None:
        for name, node in self.reading.pairs(self._top["formats"], "formats"):
            self.reading.formats[name.text] = None
            with self.reading.at(node, name.text):
                written = os.path.expanduser(self.reading.text(node))
                if written in BUILT_IN:
                    self.reading.formats[name.text] = BUILT_IN[written]
                    continue
                if not (path := self.reading.folder / written).is_file():
                    raise ValueError(f"There is no file {os.path.normpath(path)}.")
                try:
                    loaded = load_format(path, os.path.normpath(self._request.path.parent / written))
                except InvalidFile as error:
                    self.reading.problems += error.problems
                    self.reading.errors += 1
                else:
                    self.reading.formats[name.text], self.reading.format_files[name.text] = loaded, path
                    self.reading.problems += loaded.warnings

    def check_given_parameters(self) -> None:
        known = {*self._parameters, *self.reading.macros.asked_for}
        for name in self._request.given.keys() - known:
            message = f"The file has no parameter '{name}'.{suggestion(name, sorted(known))}"
            self.reading.report(self._position, "--set", message)

    def _lists_under(self, role: Role) -> Iterator[tuple[Kind, Node]]:
        kinds = [kind for kind in self._kinds if kind.role is role]
        by_key = {fold(name): kind for kind in kinds for name in (kind.name, *kind.aliases)}
        for key, node in self.reading.pairs(self.nifi[role], role, fold):
            if fold(key.text) in by_key:
                yield by_key[fold(key.text)], node
            else:
                advice = self._belongs(key) or suggestion(key.text, (kind.name for kind in kinds))
                self.reading.report(
                    key.position, key.text, f"There is no such kind of {role.lower()}.{advice}"
                )

    def _belongs(self, key: Scalar) -> str:
        places = [
            {Role.ALTERATION: "'alterations'", Role.EITHER: "'nifi'"}.get(kind.role, f"'{kind.role}'")
            for kind in self._kinds
            if fold(key.text) in map(fold, (kind.name, *kind.aliases))
        ]
        return f" It belongs under {' or '.join(places)}." if places else ""

    def _read_nifi(self, node: Pairs, whole: bool) -> Values:
        fields = (*keys.LOGIN, *keys.element_keys(self._kinds))
        fields += (keys.PYTHON, keys.CONNECTION) if whole else ()
        known = {fold(name) for each in fields for name in (each.name, *each.aliases)}
        unknown = [(key, value) for key, value in node.pairs if fold(key.text) not in known]
        self.reading.lost_elements = any(not isinstance(value, Scalar) for _, value in unknown)
        misplaced = {key for key, _ in unknown if self._belongs(key)}
        for key in misplaced:
            self.reading.report(key.position, key.text, f"This kind cannot stand here.{self._belongs(key)}")
        node = Pairs(
            node.position, tuple(pair for pair in node.pairs if pair[0] not in misplaced), node.inherited
        )
        nifi = read_fields(
            node, fields, self.reading, "nifi", only=not whole, outward=(*keys.LOGIN, keys.PYTHON)
        )
        if not nifi.mentions("endpoint") and not nifi.mentions("profile"):
            self.reading.report(
                nifi.position, "endpoint", "Say where NiFi is: an address, 'local' or a 'profile'."
            )
        for key_name, needed in (("password", "user"), ("key", "certificate"), ("profiles_file", "profile")):
            if key_name in nifi.positions and not nifi.mentions(needed) and not nifi.mentions("profile"):
                self.reading.report(nifi.where(key_name), key_name, f"This key needs '{needed}' beside it.")
        if nifi["endpoint"] == keys.LOCAL and nifi["profile"]:
            self.reading.report(nifi.where("profile"), "profile", "The local NiFi takes no profile.")
        # While it is not known where NiFi is, a relative path is no further mistake.
        self.reading.is_local = (nifi["endpoint"] or nifi["profile"]) in (keys.LOCAL, None)
        return nifi

    def _read_parameters(self, top: Values) -> dict[str, str]:
        def table(node: Node | None, key: str) -> dict[str, str]:
            pairs = self.reading.pairs(node, key)
            for name, value in pairs:
                if not isinstance(value, Scalar):
                    self.reading.report(value.position, name.text, "A parameter is a single value.")
            return {name.text: value.text if isinstance(value, Scalar) else "" for name, value in pairs}

        sections = self.reading.pairs(top["environments"], "environments")
        environments = {name.text: table(node, name.text) for name, node in sections}
        chosen = self._request.environment
        if chosen is not None and chosen not in environments:
            message = f"The file has no environment '{chosen}'.{suggestion(chosen, environments)}"
            self.reading.report(top.where("environments"), "environments", message)
            # So that a parameter of the environment that was meant does not seem to be missing too.
            of_any = {name: value for each in environments.values() for name, value in each.items()}
            return of_any | table(top["parameters"], "parameters")
        return table(top["parameters"], "parameters") | environments.get(chosen or "", {})
