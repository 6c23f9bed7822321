"""The SQL source, which reads the rows of a query."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile
from typing import Any

from dcnios.errors import suggestion
from dcnios.flow.position import Place, PositionedGroup
from dcnios.flow.text import Secret
from dcnios.kinds.shared.database import PASSWORD, TIMEOUT, URL, DatabaseLogin
from dcnios.kinds.shared.positions import PollTimes, RecordSource
from dcnios.kinds.shared.sql_text import SqlField, Statement
from dcnios.sidecar.codecs.table.names import column_named
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Requirement
from dcnios.workflow.setting import OptionalSetting

LIMITS = {
    "first_page_rows": 10_000,
    "poll_bytes": 128 << 20,
    "most_remembered": 20_000,
    "furthest_west": 43_200,
}
"""A remembered row takes 11 bytes of NiFi's state, and ZooKeeper allows a processor 1 MB.

No clock is more than `furthest_west` seconds behind UTC.
"""

_USUAL_OVERLAP = 60


class SqlSourceSettings(PollTimes):
    url = URL.required()
    password = PASSWORD
    query = OptionalSetting[Statement](SqlField("", "A SELECT. Its columns are the fields.")).required()
    cursor = setting.text(
        "A column that grows with each new or changed row. Without it, each poll reads all rows."
    ).never_empty()
    key = setting.names("The columns that identify a row, such as the primary key.").default(())
    overlap = setting.duration(
        "How late a row may come, unless its transaction is seen to be open. Default: one minute."
    )
    timeout = TIMEOUT

    @property
    def login(self) -> DatabaseLogin:
        return DatabaseLogin(self.url, self.password, True, self.timeout)


class SqlSource(RecordSource[SqlSourceSettings]):
    """Reads the rows of a query from PostgreSQL, MySQL, MariaDB or SQLite, as records.

    With `cursor`, it reads each new or changed row once. See [pulling](guides/pulling.md#a-table).
    """

    name = "SQL"
    example = """name: orders
url: postgresql://reader@db.example.org/shop
password: ${env:DB_PASSWORD}
query: SELECT * FROM orders
cursor: changed_at
key: id"""

    def describe(self, settings: SqlSourceSettings) -> str:
        return (
            f"Reads a query's new rows, by {settings.cursor}." if settings.cursor else "Reads a query's rows."
        )

    def check(self, settings: SqlSourceSettings) -> Iterator[Diagnostic]:
        yield from settings.check_times()
        yield from settings.login.check({"query": [settings.query]})
        if not re.match(r"sqlite:|postgresql\+psycopg:|mysql\+pymysql:", str(settings.url.value)):
            yield Diagnostic("url", "This source reads postgresql://, mysql://, mariadb:// and sqlite:///.")
        for name in settings.query.parameters[:1]:
            yield Diagnostic(
                "query", f"Leave out :{name}. Name a 'cursor', and its condition is added for you."
            )
        if settings.overlap is not None and not settings.cursor:
            yield Diagnostic("overlap", "This needs a 'cursor'.")
        columns = settings.query.columns
        for key, names in (("cursor", filter(None, [settings.cursor])), ("key", settings.key)):
            for name in (name for name in names if columns and not column_named(name, columns)):
                yield Diagnostic(key, f"The query has no column '{name}'.{suggestion(name, columns or ())}")

    def packages(self, settings: SqlSourceSettings) -> Iterable[Requirement]:
        return settings.login.packages()

    def show_position(self, values: Mapping[str, Any]) -> str:
        if "start" in values:
            return super().show_position(values)
        if "newest" not in values:
            return "part of the way through its rows"
        more = ", with more to read" if values["is_behind"] else ""
        until = "an open transaction has ended" if values.get("writers") else "`overlap` has passed"
        waiting = f", and further rows wait until {until}" if values["is_waiting"] else ""
        return f"at {values['newest'] or 'the start'}{more}{waiting}"

    def build_poll(self, settings: SqlSourceSettings, group: PositionedGroup) -> None:
        from dcnios.sidecar.connectors.sql import read_rows

        own, secrets = job(settings, group.name)
        group.add_positioned_poll("Read rows", read_rows, own, secrets, _place(settings))
        settings.schedule(group)


def job(settings: SqlSourceSettings, name: str) -> tuple[dict[str, Any], dict[str, Secret]]:
    """Return the sidecar's settings and secrets."""
    database, secrets = settings.login.for_sidecar(name, writes=False)
    own = {
        "name": name,
        "database": database,
        "query": settings.query.sql.texts[0],
        "cursor": settings.cursor,
        "key": settings.key,
        "overlap": _USUAL_OVERLAP if settings.overlap is None else settings.overlap,
    }
    return {**own, **LIMITS}, secrets


def _place(settings: SqlSourceSettings) -> Place:
    """The login, the url's options and the list of columns do not change which rows there are."""
    server = str(settings.url.value).partition("://")[2].rpartition("@")[2].partition("?")[0]
    words = [token[0] if token[0][0] in "'\"`$" else token[0].lower() for token in settings.query.tokens]
    rows = words if words[0] == "with" else list(dropwhile("from".__ne__, words))
    return Place(repr((server, rows, settings.cursor, settings.key)), asks=bool(settings.cursor))


KIND = SqlSource()
