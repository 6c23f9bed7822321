from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from dcnios.compiler.expressions.signatures import CSV_ROW
from dcnios.compiler.expressions.syntax import Written, names_in
from dcnios.compiler.mapping.program import StepCompiler
from dcnios.errors import suggestion
from dcnios.flow.group import StepGroup
from dcnios.kinds.shared.database import (
    DRIVER_TLS,
    PASSWORD,
    TIMEOUT,
    check_address,
    check_type,
    compile_bindings,
    connection_of,
    dialect_of,
    packages_of,
    type_read,
    url_key,
)
from dcnios.kinds.shared.sql_text import SqlFile, SqlList, check_parameters
from dcnios.sidecar.connectors.sql.loading import Load
from dcnios.sidecar.transforms.enrich import column_named
from dcnios.workflow.fields import ExpressionField, Field, Names, Table
from dcnios.workflow.model import (
    CompileContext,
    DestinationKind,
    Diagnostic,
    Requirement,
    Settings,
)

_SQL = ("statement", "script")
_FOR_A_TABLE = ("table", "branch", "columns", "key")


class SqlDestination(DestinationKind):
    """Loads records into a table, or runs statements with bound values, in one transaction per message.

    An outage is retried. What passes on has `attr.row_count`. If no key names or reads a record, it runs
    once per message, whatever that holds. See [databases](databases.md#the-sql-destination).
    """

    name = "SQL"
    stand_in = "show_sql_rows"
    fields = (
        url_key(required=True),
        PASSWORD,
        DRIVER_TLS,
        Field("table", "The table to insert into, as `name` or `schema.name`."),
        Field("branch", "The branch whose fields are the columns. Else a record's only branch."),
        Table(
            "columns", "In place of `branch`: an expression for each column.", each=ExpressionField("", "")
        ),
        Names("key", "The columns of a unique key. A row that has it already is updated.", default=()),
        SqlList("statement", "In place of `table`: SQL, or a list of it. `:name` stands for a parameter."),
        SqlFile("script", "In place of `statement`: a file of statements, each ended by `;`."),
        Table("parameters", "An expression for each `:name` in the SQL.", each=ExpressionField("", "")),
        Field("message", "The type of the records that it takes. Others are counted as filtered."),
        TIMEOUT,
    )
    components: ClassVar = {"Write SQL": "Write SQL"}
    example = """name: ledger
url: postgresql://loader@db.example.org/bank?sslmode=require
password: ${env:DB_PASSWORD}
table: transactions
key: id"""

    def describe(self, settings: Settings) -> str:
        return f"Loads the table {settings['table']}." if settings["table"] else "Runs SQL in a database."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        yield from check_address(settings)
        if sql := next(filter(settings.get, _SQL), None):
            for key in (key for key in (*_SQL, *_FOR_A_TABLE) if key != sql and settings[key]):
                yield Diagnostic(key, f"Give '{sql}' or '{key}', not both.")
            yield from check_parameters(settings[sql], sql, settings["parameters"] or {})
        elif not settings["table"]:
            yield Diagnostic("table", "Give 'table', 'statement' or 'script'.")
        elif settings["parameters"]:
            yield Diagnostic("parameters", "These are for a statement. A table takes 'columns'.")
        elif settings["branch"] and settings["columns"]:
            yield Diagnostic("branch", "Give 'branch' or 'columns', not both.")
        elif settings["key"] and dialect_of(settings) not in ("sqlite", "postgresql", "mysql"):
            advice = "Write the upsert as a 'statement'."
            yield Diagnostic("key", f"This is for PostgreSQL, MySQL, MariaDB and SQLite. {advice}")
        elif columns := settings["columns"]:
            for name in (name for name in settings["key"] if not column_named(name, columns)):
                yield Diagnostic("key", f"There is no '{name}' under 'columns'.{suggestion(name, columns)}")

    def can_replace(self, settings: Settings) -> bool:
        return any(settings[key] for key in ("key", *_SQL))

    def packages(self, settings: Settings) -> Iterable[Requirement]:
        return packages_of(settings)

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        expressions = settings["columns"] or settings["parameters"] or {}
        message = settings["message"] or type_read(expressions)
        statements = tuple(each.sql for key in _SQL for each in settings[key] or ())
        takes_branch = not (statements or expressions)
        if is_per_record := bool(message or takes_branch):
            setting.require_records()
        program = StepCompiler(setting.dictionary, setting.report)
        is_known = check_type(program, message, setting)
        bindings = compile_bindings(program, expressions if is_known else {}, message, setting.step.name)
        if is_known:
            _check_branch(settings, setting, program)
        load = Load(
            bindings,
            is_per_record,
            takes_branch,
            settings["branch"],
            message,
            bool(settings["message"]),
            settings["table"],
            settings["key"],
            frozenset(_csv_branches(setting) if takes_branch else _csv_columns(expressions, setting)),
            statements,
        )
        return {**settings, "load": load}

    def build(self, settings: Settings, group: StepGroup) -> None:
        database, secrets = connection_of(settings, group.name, writes=True)
        own = {"load": settings["load"], "database": database, "pass_on": group.surroundings.passes_on}
        group.sidecar(
            "Write SQL",
            "write_sql",
            own,
            secrets=secrets,
            filters=bool(settings["message"]),
            singly=bool(settings["script"]),
        )


def _csv_branches(setting: CompileContext) -> Iterator[str]:
    for message in setting.dictionary.messages.members:
        branches = getattr(message.type, "members", ())
        yield from (branch.name for branch in branches if branch.type == CSV_ROW)


def _csv_columns(expressions: Mapping[str, Written], setting: CompileContext) -> Iterator[str]:
    """Yield the columns that are computed from a CSV file's cells."""
    branches = set(_csv_branches(setting))
    for column, written in expressions.items():
        if any(branches.intersection(name.path[2:3]) for name in names_in(written.tree)):
            yield column


def _check_branch(settings: Settings, setting: CompileContext, program: StepCompiler) -> None:
    types = (
        [settings["message"]]
        if settings["message"]
        else [m.name for m in setting.dictionary.messages.members]
    )
    known = [member.name for each in types for member in program.message_type(each).members]
    if (branch := settings["branch"]) and known and branch not in known:
        message = f"These records have no branch '{branch}'.{suggestion(branch, known)}"
        setting.report(setting.step.position, "branch", message)


KIND = SqlDestination()
