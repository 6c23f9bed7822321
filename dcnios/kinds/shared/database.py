"""Enrich and the SQL destination share these keys of a database, and the compiling of their parameters."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qs

from dcnios.compiler.dictionary import Dictionary
from dcnios.compiler.expressions.syntax import Written, names_in
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler
from dcnios.compiler.mapping.record_fields import fields_read, message_types, types_having
from dcnios.config.nodes import Node
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.shared.requirements import ImportName
from dcnios.kinds.shared.sql_text import Statement, check_mysql_quotes
from dcnios.sidecar.connectors.sql.hosts import is_remote
from dcnios.sidecar.transforms.formula import Bindings
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.model import CompileContext, Diagnostic, Requirement
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting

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


URL = OptionalSetting[Secret](
    DatabaseUrl(
        "url",
        "The [database](guides/databases.md#connecting): `postgresql://user@host/name` or `sqlite:///file.db`.",
        secret=True,
    )
)
PASSWORD = setting.secret("The password, in place of one inside `url`.").named("password")
DRIVER_TLS = (
    setting.flag(
        "Allows a database on another host that is not PostgreSQL, MySQL or MariaDB. Its driver's options in "
        "`url` then decide whether there is TLS, and whether it is verified."
    )
    .default(False)
    .named("driver_tls")
)
TIMEOUT = (
    setting.integer("Seconds to wait for an answer. Then it is retried.", minimum=1, maximum=86_400)
    .default(30)
    .named("timeout")
)


@dataclass(frozen=True)
class DatabaseLogin:
    url: Secret
    password: Secret | None
    driver_tls: bool
    timeout: int

    @property
    def dialect(self) -> str:
        return re.split("[+:]", str(self.url.value))[0]

    def packages(self) -> Iterator[Requirement]:
        scheme, is_known, _ = str(self.url.value).partition("://")
        if scheme != "sqlite":
            yield Requirement("sqlalchemy>=2.0", "SQLAlchemy>=2.0")
            # The address is a secret, which `doctor --requirements` may have to do without.
            driver = scheme.rpartition("+")[2] if is_known else "the database driver"
            name = _PACKAGES.get(driver)
            yield Requirement(f"{scheme}:", name) if name else ImportName(f"{scheme}:", driver)

    def check(self, sql: Mapping[str, Sequence[Statement]]) -> Iterator[Diagnostic]:
        """Check the login, and the statements that each key in `sql` gives for this database."""
        if self._password and re.match("[^:]*://[^:@/]*:.+@", str(self.url.value)):
            yield Diagnostic("password", "There is a password in 'url' too. Keep one of them.")
        if not self.driver_tls and self._is_beyond_our_tls():
            advice = "Put this driver's options for verified TLS in the url, and add 'driver_tls: true'."
            yield Diagnostic(
                "url", f"TLS to another host is verified only for PostgreSQL and MySQL. {advice}"
            )
        if self.dialect == "mysql":
            for key, statements in sql.items():
                yield from check_mysql_quotes(statements, key)

    def for_sidecar(
        self, step: str, writes: bool
    ) -> tuple[tuple[str, str | None, bool, int], dict[str, Secret]]:
        """Return the arguments of the sidecar's Database, and the secrets that they name."""
        url, password = (f"{key}_{short_hash(step)[:8]}" for key in ("url", "password"))
        secrets = {url: self.url}
        if self._password:
            secrets[password] = self._password
        return (url, password if self._password else None, writes, self.timeout), secrets

    @property
    def _password(self) -> Secret | None:
        """An empty password counts as none, so that one file can serve SQLite and PostgreSQL."""
        return self.password if self.password and self.password.value else None

    def _is_beyond_our_tls(self) -> bool:
        if not (url := _URL.fullmatch(str(self.url.value))) or url[0].startswith(_WITH_OUR_TLS):
            return False
        place, _, options = url[3].rpartition("@")[2].partition("?")
        return is_remote(place.partition("/")[0], parse_qs(options))


def type_read(expressions: Mapping[str, Written], dictionary: Dictionary | None = None) -> str | None:
    """Return the first message type that the expressions name, or the only one with their fields."""
    trees = [written.tree for written in expressions.values()]
    paths = (name.path for tree in trees for name in names_in(tree))
    named = [path[1] for path in paths if path[0] == "message" and len(path) > 1]
    if not named and dictionary and len(message_types(dictionary)) > 1:
        with suppress(ValueError):  # Compiling the expression reports a field that no type has.
            having = types_having(dictionary, fields_read(trees))
            return having[0] if len(having) == 1 else None
    return next(iter(named), None)


def check_type(program: StepCompiler, message: str | None, context: CompileContext) -> bool:
    try:
        return not message or bool(program.message_type(message))
    except ValueError as error:
        context.report(context.step.position, "message", str(error))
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
