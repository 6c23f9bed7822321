"""This module finds and explains our kinds and NiFi's types, for `describe`."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import yaml

from dcnios.config.entry_points import why_missing
from dcnios.config.nodes import fold
from dcnios.deploy import types
from dcnios.deploy.bundles import add_bundles
from dcnios.deploy.connect import read_target
from dcnios.errors import DcniosError, suggestion
from dcnios.flow.apache_types import apache_type, apache_types
from dcnios.flow.catalog import Catalog, ListedType, NifiType, PropertyType, short_name
from dcnios.flow.custom.checks import why_absent
from dcnios.flow.custom.relationships import Fate, fates
from dcnios.flow.target import Target
from dcnios.kinds import all_kinds
from dcnios.kinds.shared.processor import is_sender
from dcnios.nifi.api import Nifi
from dcnios.workflow.fields import Choice, Field, Section, Table
from dcnios.workflow.model import Kind, Role

_USUAL_SERVICES = {
    "RecordReaderFactory": "JsonTreeReader",
    "RecordSetWriterFactory": "JsonRecordSetWriter",
    "DBCPService": "DBCPConnectionPool",
    "AWSCredentialsProviderService": "AWSCredentialsProviderControllerService",
    "KafkaConnectionService": "Kafka3ConnectionService",
}
_YOURS = "CHANGE_ME"


@dataclass(frozen=True)
class Entry:
    name: str
    sort: str
    summary: str


@dataclass(frozen=True)
class Setting:
    name: str
    key: str
    description: str
    default: str | None
    required: bool
    secret: bool
    choices: Sequence[str] = ()
    expressions: bool = False
    service: str | None = None


@dataclass(frozen=True)
class Relationship:
    name: str
    fate: str
    description: str


@dataclass(frozen=True)
class Description:
    name: str
    sort: str
    origin: str
    """For one of NiFi's types, this gives its Java class and its bundle."""
    text: str
    properties: Sequence[Setting]
    relationships: Sequence[Relationship]
    snippet: str


class Library:
    """`reach` returns a NiFi and whether it is the private one. Our own kinds never call it."""

    def __init__(self, reach: Callable[[], tuple[Nifi, bool] | None], notify: Callable[[str], None]) -> None:
        self._reach = reach
        self._notify = notify
        self._failure = ""

    @cached_property
    def _server(self) -> tuple[Nifi, bool] | None:
        return self._reach()

    @cached_property
    def _target(self) -> Target:
        return read_target(self._server[0], Target.python) if self._server else Target()

    @property
    def has_nifi(self) -> bool:
        return bool(self._server)

    def explain(self, name: str) -> list[Description]:
        """Describe all that has exactly this name."""
        if own := [kind for kind in all_kinds() if fold(name) in map(fold, (kind.name, *kind.aliases))]:
            return list(map(_of_kind, own))
        if failure := why_missing(name):
            raise DcniosError(failure.strip())
        if not self._server:
            return []
        found = self._types(name)
        if not found and (known := apache_type(name, self._target.version[0])):
            lack = (
                self._failure and f"{known.name} needs the bundle {known.bundle['artifact']}. {self._failure}"
            )
            raise DcniosError(lack or why_absent(name, known.is_service, self._target))
        return [
            _of_type(each, _Snippet(self._catalog, self._types).of(each), self._catalog) for each in found
        ]

    def search(self, text: str) -> list[Entry]:
        """List what has all these words in its name, tags or description. Matches by name come first."""
        words = text.casefold().split()
        found = [each for each, about in self._entries() if all(w in about.casefold() for w in words)]
        return sorted(found, key=lambda each: not all(word in each.name.casefold() for word in words))

    def not_found(self, name: str) -> str:
        if apache_type(name, 1) or apache_type(name, 2):
            return why_absent(name, False, self._target)
        return f"Nothing matches '{name}'.{suggestion(name, (each.name for each, _ in self._entries()))}"

    @property
    def _catalog(self) -> Catalog:
        return self._target.catalog or Catalog({})

    def _named(self, name: str) -> list[ListedType]:
        return [*self._catalog.matches(name, False), *self._catalog.matches(name, True)]

    def _types(self, name: str) -> list[NifiType]:
        """Ask NiFi about the types of this name. The private NiFi fetches their bundle."""
        assert self._server
        (nifi, is_local), known = self._server, apache_type(name, self._target.version[0])
        if known and is_local and not self._named(name):
            self._failure = "".join(add_bundles([known.bundle["artifact"]], self._notify).values())
            self._target = read_target(nifi, Target.python)
        uses = [types.Use(each.java_class) for each in self._named(name)]
        return list(types.described(nifi, self._catalog, self._target.is_1x, uses).described.values())

    def _entries(self) -> Iterator[tuple[Entry, str]]:
        for kind in sorted(all_kinds(), key=lambda kind: kind.name.casefold()):
            text = inspect.cleandoc(kind.__doc__ or "")
            yield Entry(kind.name, _sort_of(kind), _first_sentence(text)), f"{kind.name} {text}"
        loaded = {each.name: each for each in self._catalog.listed.values()}
        for name, each in sorted((apache_types(self._target.version[0]) | loaded).items()):
            summary = _first_sentence(each.description) or f"It is in the bundle {each.bundle['artifact']}."
            about = " ".join([name, each.description, each.bundle["artifact"], *each.tags])
            yield Entry(name, _sort_of_type(each), summary), about


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s", " ".join(text.split()), maxsplit=1)[0]


def _sort_of(kind: Kind) -> str:
    return "element" if kind.role is Role.EITHER else kind.role.lower()


def _sort_of_type(listed: ListedType) -> str:
    return "NiFi service" if listed.is_service else "NiFi processor"


def _of_kind(kind: Kind) -> Description:
    least = f"{{action: {kind.name}}}" if kind.role is Role.ALTERATION else "{name: NAME}"
    example = getattr(kind, "example", least)  # A plug-in need not give one.
    entry = "  - " + textwrap.indent(example, "    ").removeprefix("    ")
    snippet = f"{'alterations' if kind.role is Role.ALTERATION else kind.name}:\n{entry}"
    if kind.role in (Role.SOURCE, Role.DESTINATION):
        snippet = f"{kind.role}:\n{textwrap.indent(snippet, '  ')}"
    text = inspect.cleandoc(kind.__doc__ or "")
    return Description(kind.name, _sort_of(kind), "", text, list(_keys(kind.fields, "")), (), snippet)


def _keys(fields: Sequence[Field], prefix: str) -> Iterator[Setting]:
    for field in fields:
        name, default = prefix + field.name, field.default
        shown = (
            None
            if default in (None, ())
            else str(default).lower()
            if isinstance(default, bool)
            else str(default)
        )
        is_secret = (field.each if isinstance(field, Table) else field).secret
        choices = field.choices if isinstance(field, Choice) else ()
        yield Setting(name, name, field.doc, shown, field.required, is_secret, choices)
        if isinstance(field, Section):
            yield from _keys(field.fields, f"{name}.")


def _of_type(kind: NifiType, snippet: str, catalog: Catalog) -> Description:
    properties = [_setting(each, catalog) for each in kind.properties.values()]
    if kind.dynamic:
        text = "You choose the name." + " Each is a relationship too." * kind.has_dynamic_relationships
        own = Setting(
            "Any other name",
            "Any other name",
            f"{text} {kind.dynamic.description}".strip(),
            None,
            False,
            False,
        )
        properties.append(Setting(**{**vars(own), "expressions": kind.dynamic.has_expressions}))
    found = _fates(kind)
    relationships = [Relationship(name, found[name], text) for name, text in kind.relationships.items()]
    origin = f"{kind.java_class}, in {kind.bundle['artifact']} {kind.bundle['version']}"
    return Description(
        kind.name, _sort_of_type(kind), origin, kind.description, properties, relationships, snippet
    )


def _setting(known: PropertyType, catalog: Catalog) -> Setting:
    choices = catalog.implementations(known.service) if known.service else list(known.choices.values())
    default = known.choices.get(known.default or "", known.default)
    return Setting(
        known.display_name,
        known.key,
        known.description,
        default,
        known.is_required and default is None and not known.depends_on,
        known.is_secret,
        choices,
        known.has_expressions,
        known.service,
    )


def _fates(kind: NifiType, parked: Collection[str] = ()) -> dict[str, Fate]:
    own = ["mine"] * kind.has_dynamic_relationships
    return fates([*kind.relationships, *own], parked=parked)


class _Snippet:
    """This writes the YAML for one type, with what it requires. It discards nothing."""

    def __init__(self, catalog: Catalog, ask: Callable[[str], list[NifiType]]) -> None:
        self._catalog = catalog
        self._ask = ask
        self._services: dict[str, object] = {}

    def of(self, kind: NifiType) -> str:
        if kind.is_service:
            self._add_service(kind)
            return _dumped({"services": self._services})
        entry = self._entry(kind)
        if left := [
            name for name, fate in _fates(kind).items() if fate is Fate.OPEN and name in kind.relationships
        ]:
            entry["park"] = left
        name = {"name": _key_for(kind)}
        element: dict[str, object]
        if not kind.takes_input:
            element = {"Source": {"Processor": [name | entry]}}
        elif Fate.GOES_ON not in _fates(kind, left).values() and not is_sender(kind.name):
            # With no main output it cannot be an alteration, so a link leads on.
            link = next((n for n, fate in _fates(kind).items() if fate is Fate.RETRIED), None)
            links = {"connection": [{"from": name["name"], "to": _YOURS, "link": link}]} if link else {}
            element = {"Destination": {"Processor": [name | entry]}, **links}
        elif is_sender(kind.name):
            element = {"Destination": {"Processor": [name | entry]}}
        else:
            element = {"alterations": [{"action": "Processor", **entry}]}
        parts = [f"# At the top of the file:\n{_dumped({'services': self._services})}"] * bool(self._services)
        place = "In a source or destination" if "alterations" in element else "Under nifi"
        return "\n".join([*parts, f"# {place}:\n{_dumped(element)}"])

    def _entry(self, kind: NifiType) -> dict[str, object]:
        properties = {each.display_name: self._value(each) for each in kind.lacking(kind.values({}))}
        if kind.has_dynamic_relationships and kind.dynamic:
            properties["mine"] = "${filename:endsWith('.csv')}" if kind.name == "RouteOnAttribute" else _YOURS
        return {"type": kind.name, **({"properties": properties} if properties else {})}

    def _value(self, known: PropertyType) -> str:
        if known.is_secret:
            return f"${{env:{re.sub(r'[^A-Z0-9]+', '_', known.display_name.upper())}:-{_YOURS}}}"
        if not known.service:
            return next(iter(known.choices.values()), _YOURS)
        usual = _USUAL_SERVICES.get(short_name(known.service))
        for name in filter(None, [usual, *self._catalog.implementations(known.service)[:1]]):
            for service in self._ask(name):
                return self._add_service(service)
        key = known.display_name.lower().replace(" ", "-")
        self._services[key] = {"existing": _YOURS}
        return key

    def _add_service(self, kind: NifiType) -> str:
        key = _key_for(kind)
        if key not in self._services:
            self._services[key] = {}  # A service may require one of its own sort.
            self._services[key] = self._entry(kind)
        return key


def _key_for(kind: NifiType) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", kind.name).lower()


def _dumped(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1000).rstrip()
