"""The SQL destination, which loads records into a table or runs statements."""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from dcnios.compiler.dictionary import is_row
from dcnios.compiler.expressions.syntax import Written, names_in
from dcnios.compiler.mapping.program import StepCompiler
from dcnios.compiler.mapping.record_fields import is_table
from dcnios.errors import suggestion
from dcnios.flow.group import StepGroup
from dcnios.kinds.shared.database import (
    DRIVER_TLS,
    PASSWORD,
    TIMEOUT,
    URL,
    DatabaseLogin,
    check_type,
    compile_bindings,
    type_read,
)
from dcnios.kinds.shared.json_records import GivesJsonRecords
from dcnios.kinds.shared.sql_script import SqlFile
from dcnios.kinds.shared.sql_text import SqlList, Statement, check_parameters
from dcnios.sidecar.codecs.table.names import column_named
from dcnios.sidecar.connectors.sql import show_sql_rows
from dcnios.sidecar.connectors.sql.loading import Load
from dcnios.workflow import setting
from dcnios.workflow.model import (
    CompileContext,
    DestinationKind,
    Diagnostic,
    Kind,
    Requirement,
)
from dcnios.workflow.setting import Derived, OptionalSetting, Settings


class SqlSettings(Settings):
    url = URL.required()
    password = PASSWORD
    driver_tls = DRIVER_TLS
    table = setting.text("The table to insert into, as `name` or `schema.name`.")
    branch = setting.text("The branch whose fields are the columns. Default: the record's only branch.")
    columns = setting.table("In place of `branch`: an expression for each column.", setting.expression(""))
    key = setting.names("The columns of a unique key. If a row with that key exists, it is updated.").default(
        ()
    )
    statement = OptionalSetting[tuple[Statement, ...]](
        SqlList("", "In place of `table`: SQL, or a list of it. `:name` stands for a parameter.")
    )
    script = OptionalSetting[tuple[Statement, ...]](
        SqlFile("", "In place of `statement`: a file of statements, each ended by `;`.")
    )
    parameters = setting.table("An expression for each `:name` in the SQL.", setting.expression(""))
    message = setting.text(
        "The type of the records that it takes. Others are counted as filtered."
    ).never_empty()
    output = setting.flag(
        "Passes on the last statement's rows, as records, in place of the message."
    ).default(False)
    timeout = TIMEOUT
    load = Derived[Load]()

    @property
    def login(self) -> DatabaseLogin:
        return DatabaseLogin(self.url, self.password, self.driver_tls, self.timeout)

    @property
    def sql(self) -> dict[str, tuple[Statement, ...]]:
        """Return the statements under each key that gives some."""
        given = {"statement": self.statement, "script": self.script}
        return {key: statements for key, statements in given.items() if statements}


class SqlDestination(DestinationKind[SqlSettings]):
    """Loads records into a table, or runs statements with bound values, in one transaction per message.

    An outage is retried. The message that it passes on has `attr.row_count`. If none of its keys refers to a
    record, it runs once for each message, whatever the content. See
    [databases](guides/databases.md#the-sql-destination).
    """

    name = "SQL"
    stub: ClassVar = show_sql_rows
    components: ClassVar = {"Write SQL": "Write SQL"}
    example = """name: ledger
url: postgresql://loader@db.example.org/bank?sslmode=require
password: ${env:DB_PASSWORD}
table: transactions
key: id"""

    def settled(self, settings: SqlSettings) -> Kind:
        return _SqlWithOutput() if settings.output else self

    def describe(self, settings: SqlSettings) -> str:
        return f"Loads the table {settings.table}." if settings.table else "Runs SQL in a database."

    def check(self, settings: SqlSettings) -> Iterator[Diagnostic]:
        yield from settings.login.check(settings.sql)
        if settings.sql:
            sql, *others = settings.sql
            for_a_table = {
                "table": settings.table,
                "branch": settings.branch,
                "columns": settings.columns,
                "key": settings.key,
            }
            for key in (*others, *filter(for_a_table.get, for_a_table)):
                yield Diagnostic(key, f"Give '{sql}' or '{key}', not both.")
            yield from check_parameters(settings.sql[sql], sql, settings.parameters or {})
        elif not settings.table:
            yield Diagnostic("table", "Give 'table', 'statement' or 'script'.")
        elif settings.output:
            yield Diagnostic("output", "A table gives no rows. Write a 'statement' that ends in RETURNING.")
        elif settings.parameters:
            yield Diagnostic("parameters", "Parameters are for a 'statement'. With 'table', use 'columns'.")
        elif settings.branch and settings.columns:
            yield Diagnostic("branch", "Give 'branch' or 'columns', not both.")
        elif settings.key and settings.login.dialect not in ("sqlite", "postgresql", "mysql"):
            advice = "Write the upsert as a 'statement'."
            yield Diagnostic("key", f"This is for PostgreSQL, MySQL, MariaDB and SQLite. {advice}")
        elif columns := settings.columns:
            for name in (name for name in settings.key if not column_named(name, columns)):
                yield Diagnostic("key", f"There is no '{name}' under 'columns'.{suggestion(name, columns)}")

    def can_replace(self, settings: SqlSettings) -> bool:
        return bool(settings.key or settings.sql)

    def packages(self, settings: SqlSettings) -> Iterable[Requirement]:
        return settings.login.packages()

    def compiled(self, settings: SqlSettings, context: CompileContext) -> SqlSettings:
        expressions = settings.columns or settings.parameters or {}
        message = settings.message or type_read(expressions, context.dictionary)
        statements = tuple(each.sql for given in settings.sql.values() for each in given)
        takes_branch = not (statements or expressions)
        if is_per_record := bool(
            message or takes_branch or any(each.reads_records for each in expressions.values())
        ):
            context.require_records()
        program = StepCompiler(context.dictionary, context.report)
        is_known = check_type(program, message, context)
        bindings = compile_bindings(program, expressions if is_known else {}, message, context.step.name)
        if is_known:
            _check_branch(settings, context, program)
        load = Load(
            bindings,
            is_per_record,
            takes_branch,
            settings.branch,
            message,
            bool(settings.message),
            settings.table,
            settings.key,
            frozenset(_csv_branches(context) if takes_branch else _csv_columns(expressions, context)),
            statements,
        )
        return settings.replace(load=load)

    def build(self, settings: SqlSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors.sql import query_sql, write_sql

        database, secrets = settings.login.for_sidecar(group.name, writes=True)
        pass_on = group.surroundings.passes_on
        own = {"load": settings.load, "database": database, "pass_on": pass_on, "output": settings.output}
        group.sidecar(
            "Write SQL",
            query_sql if settings.output and pass_on else write_sql,
            own,
            secrets=secrets,
            filters=bool(settings.message),
            singly=bool(settings.script),
        )


class _SqlWithOutput(GivesJsonRecords, SqlDestination):
    pass


def _csv_branches(context: CompileContext) -> Iterator[str]:
    for message in context.dictionary.messages.members:
        branches = getattr(message.type, "members", ())
        yield from (branch.name for branch in branches if is_row(branch.type))


def _csv_columns(expressions: Mapping[str, Written], context: CompileContext) -> Iterator[str]:
    """Yield the columns that are computed from a CSV file's cells."""
    branches = set(_csv_branches(context))
    for column, written in expressions.items():
        reads_cell = written.reads("record") and any(map(is_table, context.dictionary.arriving))
        if reads_cell or any(branches.intersection(name.path[2:3]) for name in names_in(written.tree)):
            yield column


def _check_branch(settings: SqlSettings, context: CompileContext, program: StepCompiler) -> None:
    types = [settings.message] if settings.message else [m.name for m in context.dictionary.messages.members]
    known = [member.name for each in types for member in program.message_type(each).members]
    if (branch := settings.branch) and known and branch not in known:
        message = f"These records have no branch '{branch}'.{suggestion(branch, known)}"
        context.report(context.step.position, "branch", message)


KIND = SqlDestination()
