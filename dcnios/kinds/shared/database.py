"""Compiles the expressions that give a query's parameters, or a table's columns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

from dcnios.compiler.expressions.syntax import Written, names_in
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler
from dcnios.config.nodes import Node
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.shared.sql_text import check_mysql_quotes
from dcnios.sidecar.connectors.sql.hosts import is_remote
from dcnios.sidecar.transforms.formula import Bindings
from dcnios.workflow.fields import Field, Flag, Number
from dcnios.workflow.model import CompileContext, Diagnostic, Requirement, Settings
from dcnios.workflow.reading import LoadContext

_URL = re.compile(r"([A-Za-z][A-Za-z0-9_]*)(\+\w+)?://(.*)")
_AFTER_LOGIN = re.compile(r"(\[[^/?]+\]|[^/:?]*)(:[0-9]+)?([/?].*)?")
_PACKAGES = {"psycopg": "psycopg[binary]", "pymysql": "PyMySQL[rsa]>=1.2"}
_WITH_OUR_TLS = ("sqlite:", "postgresql+", "mysql+pymysql:")


@dataclass(frozen=True)
class DatabaseUrl(Field):
    """No message repeats any of it, since a mistake may put the password anywhere."""

    def parse(self, node: Node, reading: LoadContext) -> str:
        if not (found := _URL.fullmatch(reading.text(node, secret=True).strip())):
            raise ValueError("Expected an address such as postgresql://user@host/name or sqlite:///file.db.")
        dialect, driver, rest = found[1].lower(), found[2] or "", found[3]
        if dialect == "sqlite":
            return f"sqlite:///{_sqlite_path(rest, node, reading)}"
        login, _, place = rest.rpartition("@")
        if "@" in login or re.search("[/?]", login.partition(":")[0]) or not _AFTER_LOGIN.fullmatch(place):
            raise ValueError(
                "Expected user:password@host:port/name after the //. Write any other @ as %40, "
                "or use the key 'password'."
            )
        if dialect in ("postgres", "postgresql"):
            dialect, driver = "postgresql", driver or "+psycopg"
        elif dialect in ("mysql", "mariadb"):
            dialect, driver = "mysql", driver or "+pymysql"
        return f"{dialect}{driver}://{rest}"


def _sqlite_path(rest: str, node: Node, reading: LoadContext) -> str:
    if not re.fullmatch("/[^?]+", rest) or rest == "/:memory:":
        raise ValueError("Expected sqlite:///relative.db or sqlite:////absolute.db, with no options.")
    if not rest.startswith("//") and not reading.is_local:
        raise ValueError("NiFi opens this file on its own host, so it must be absolute: sqlite:////path.db.")
    return reading.nifi_path(node, rest[1:])


def url_key(required: bool) -> Field:
    doc = "The [database](databases.md#connecting): `postgresql://user@host/name` or `sqlite:///file.db`."
    return DatabaseUrl("url", doc, secret=True, required=required)


PASSWORD = Field("password", "The password, in place of one inside `url`.", secret=True)
DRIVER_TLS = Flag(
    "driver_tls",
    "Allows a database on another host that is not PostgreSQL, MySQL or MariaDB. Its driver's options in "
    "`url` then decide whether there is TLS, and whether it is verified.",
    default=False,
)
TIMEOUT = Number(
    "timeout", "Seconds to wait for an answer. Then it is retried.", default=30, minimum=1, maximum=86_400
)


def dialect_of(settings: Settings) -> str:
    return re.split("[+:]", str(settings["url"].value))[0]


def packages_of(settings: Settings) -> Iterator[Requirement]:
    scheme = str(settings["url"].value).partition("://")[0]
    if scheme != "sqlite":
        yield Requirement("sqlalchemy>=2.0", "SQLAlchemy>=2.0")
        driver = scheme.rpartition("+")[2]
        yield Requirement(f"{scheme}:", _PACKAGES.get(driver, driver))


def _has_password(settings: Settings) -> bool:
    """An empty one is none, so that one file can serve SQLite and PostgreSQL."""
    return bool(settings["password"] and settings["password"].value)


def check_address(settings: Settings) -> Iterator[Diagnostic]:
    if _has_password(settings) and re.match("[^:]*://[^:@/]*:.+@", str(settings["url"].value)):
        yield Diagnostic("password", "There is a password in 'url' too. Keep one of them.")
    if not settings["driver_tls"] and _is_beyond_our_tls(settings):
        advice = "Put this driver's options for verified TLS in the url, and add 'driver_tls: true'."
        yield Diagnostic("url", f"TLS to another host is verified only for PostgreSQL and MySQL. {advice}")
    if dialect_of(settings) == "mysql":
        yield from check_mysql_quotes(settings)


def _is_beyond_our_tls(settings: Settings) -> bool:
    if not (url := _URL.fullmatch(str(settings["url"].value))) or url[0].startswith(_WITH_OUR_TLS):
        return False
    place, _, options = url[3].rpartition("@")[2].partition("?")
    return is_remote(place.partition("/")[0], parse_qs(options))


def connection_of(
    settings: Settings, step: str, writes: bool
) -> tuple[tuple[str, str | None, bool, int], dict[str, Secret]]:
    """The arguments of the sidecar's Database, and the secrets that they name."""
    url, password = (f"{key}_{short_hash(step)[:8]}" for key in ("url", "password"))
    secrets = {url: settings["url"]}
    if _has_password(settings):
        secrets[password] = settings["password"]
    return (url, password if password in secrets else None, writes, settings["timeout"]), secrets


def type_read(expressions: Mapping[str, Written]) -> str | None:
    """The first message type that they name."""
    paths = (name.path for written in expressions.values() for name in names_in(written.tree))
    return next((path[1] for path in paths if path[0] == "message" and len(path) > 1), None)


def check_type(program: StepCompiler, message: str | None, setting: CompileContext) -> bool:
    try:
        return not message or bool(program.message_type(message))
    except ValueError as error:
        setting.report(setting.step.position, "message", str(error))
        return False


def compile_bindings(
    program: StepCompiler, expressions: Mapping[str, Written], message: str | None, label: str
) -> Bindings:
    roots = Roots(message, other_types=f"this step takes records of the type {message}")
    body, values, kinds = Block(), [], {}
    for name, written in expressions.items():
        with program.at(written):
            expression = CompiledExpression(program, written.tree, roots, body)
            value = expression.value()
            kinds[name] = value.recorded_as
            values.append(expression.recorded(value.python, value.recorded_as))
    body.add(f"results.append(({''.join(f'{value},' for value in values)}))")
    return Bindings(label, program.formula(body), kinds)
