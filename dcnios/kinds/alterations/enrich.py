"""The Enrich alteration, which adds a row of a database or a table to each record."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import starmap
from typing import Any, ClassVar

from dcnios.compiler.dictionary import Branches, Declaration, Dictionary, Member, RecordType, Simple
from dcnios.compiler.expressions.signatures import type_name
from dcnios.compiler.mapping.program import StepCompiler
from dcnios.errors import DcniosError, Position
from dcnios.flow.text import Secret
from dcnios.kinds.shared import table_file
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
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.kinds.shared.rejecting import RejectSettings
from dcnios.kinds.shared.sql_text import SqlField, Statement, check_parameters
from dcnios.sidecar.connectors.sql.database import Query
from dcnios.sidecar.transforms import enrich
from dcnios.sidecar.transforms.enrich import BranchShape
from dcnios.sidecar.transforms.formula import Bindings
from dcnios.sidecar.transforms.lookup_table import ListedRows, LookupTable
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.keys import separator
from dcnios.workflow.model import (
    CompileContext,
    Diagnostic,
    Requirement,
    Step,
)
from dcnios.workflow.setting import Derived, OptionalSetting

_BY_ENRICH = Position("Enrich")


class EnrichSettings(RecordSettings, RejectSettings):
    into = setting.text("The name of the new branch.").required()
    url = URL
    password = PASSWORD
    driver_tls = DRIVER_TLS
    query = OptionalSetting[Statement](
        SqlField("", "With `url`: a SELECT, in which `:name` stands for a parameter.")
    )
    table = setting.own_file(
        f"In place of `url`: a file of up to {table_file.LARGEST_MB} MB, which travels in the flow."
    ).check(table_file.read_file)
    format = setting.format_name("The table's format. Default: the file's extension decides, or else CSV.")
    separator = setting.text("A CSV table's separator, if it cannot be detected.").check(separator)
    parameters = setting.table(
        "An expression for each of the query's parameters, or for each column of the table to match.",
        setting.expression(""),
    )
    message = setting.text(
        "The type of the records to enrich. Default: the one that `parameters` read, or else all."
    ).never_empty()
    optional = setting.flag("Whether a record with no row goes on, without the branch.").default(False)
    timeout = TIMEOUT
    bindings = Derived[Bindings]()
    shape = Derived[BranchShape]()
    carried = Derived[tuple[LookupTable, Mapping[str, Secret]]]()
    """This is the table as the flow carries it."""
    stub = Derived[list[dict[str, Any]] | None](None)
    """A test gives these rows, which answer in place of the database or table."""

    @property
    def login(self) -> DatabaseLogin | None:
        return DatabaseLogin(self.url, self.password, self.driver_tls, self.timeout) if self.url else None


class Enrich(RecordStep[EnrichSettings]):
    """Adds a branch to each record: the row that a SQL query finds for it, or a row of a table file.

    Finding no row is a failure, unless you set `optional`. Finding several rows is always a failure. While
    the database is down, the message is retried. Records of other types pass unchanged. See
    [databases](guides/databases.md#enrich).
    """

    name = "Enrich"
    components: ClassVar = {"Enrich": "Enrich"}
    example = """action: Enrich
url: postgresql://reader@db.example.org/shop?sslmode=require
password: ${env:DB_PASSWORD}
query: SELECT id, name FROM payees WHERE label = :label
parameters: {label: record.DESCRIPTION}
into: PAYEE"""

    def describe(self, settings: EnrichSettings) -> str:
        origin = settings.table.name if settings.table else "a database"
        return f"Adds the branch {settings.into} from {origin}."

    def check(self, settings: EnrichSettings) -> Iterator[Diagnostic]:
        yield from super().check(settings)
        parameters = settings.parameters or {}
        if settings.table:
            of_a_query = {"url": settings.url, "password": settings.password, "query": settings.query}
            for key in filter(of_a_query.get, of_a_query):
                yield Diagnostic(key, f"Give 'table' or '{key}', not both.")
            if settings.format and settings.separator:
                yield Diagnostic("separator", "With 'format', give this as an option of that format.")
            elif parameters:
                yield from table_file.check_columns(_source(settings), parameters)
            else:
                yield Diagnostic("parameters", "A table needs this key: the columns to match.")
        elif settings.format:
            yield Diagnostic("format", "This key is for a table, not a query.")
        elif settings.login and settings.query:
            yield from settings.login.check({"query": [settings.query]})
            yield from check_parameters([settings.query], "query", parameters)
        else:
            yield Diagnostic("query" if settings.url else "url", "Give 'url' and 'query', or 'table'.")

    def outward_fields(self) -> list[Field]:
        return [field for field in self.fields if field.secret]

    def declarations(self, settings: EnrichSettings) -> Iterator[Declaration]:
        if settings.table:
            types = _source(settings).column_types()
        else:
            types = dict.fromkeys((settings.query and settings.query.columns) or [], Simple.ANY)
        branch = RecordType(tuple(starmap(Member, types.items())), others=None if types else Simple.ANY)
        yield Declaration((_message(settings) or "*", settings.into), branch, _BY_ENRICH)

    def packages(self, settings: EnrichSettings) -> Iterable[Requirement]:
        return settings.login.packages() if settings.login else ()

    def compiled(self, settings: EnrichSettings, context: CompileContext) -> EnrichSettings:
        context.require_records()
        settings = settings.replace(
            message=settings.message or type_read(settings.parameters or {}, context.dictionary)
        )
        # A misspelt type is in the dictionary too, since this step declares a branch of it.
        types = (each for each in context.dictionary.messages.members if each.position != _BY_ENRICH)
        program = StepCompiler(replace(context.dictionary, messages=Branches(tuple(types))), context.report)
        message = _message(settings)
        parameters = check_type(program, message, context) and settings.parameters
        bindings = compile_bindings(program, parameters or {}, message, context.step.name)
        shape = _shape(settings, context)
        settings = settings.replace(shape=shape, bindings=bindings)
        if (file := settings.table) and len(bindings.kinds) == len(settings.parameters or {}):
            try:
                table = replace(table_file.table_in(_source(settings)), kinds=bindings.kinds)
                settings = settings.replace(carried=table_file.for_the_flow(file, table))
                table_file.check_rows(table, shape)
            except ValueError as error:
                context.report(context.step.position, "table", f"In {file.name}, {error}.")
        return settings

    def can_empty(self, settings: EnrichSettings) -> bool:
        return self.can_reject(settings)

    def effect(self, settings: EnrichSettings) -> str:
        origin = (
            settings.query,
            settings.table,
            settings.format.fingerprint if settings.format else settings.separator,
        )
        return repr([settings.into, *origin, settings.parameters, settings.message, settings.optional])

    def stub_names(self, step: Step) -> list[str]:
        """Offer the step's own name too, which tells it from another that adds the same branch."""
        return list(filter(None, (step.name, step.settings.into)))

    def stubbed(self, step: Step, lookups: Mapping[str, list[dict[str, Any]]]) -> Step:
        settings: EnrichSettings = step.settings
        for name in self.stub_names(step):
            if name in lookups:
                return replace(step, settings=settings.replace(stub=lookups[name]))
        advice = f"Give a test its rows under 'lookups', as '{settings.into}'."
        if step.absent:
            raise DcniosError(f"{step.absent[0]}\n{advice}")
        if settings.login and settings.login.dialect != "sqlite":
            raise DcniosError(f"'{step.name}' would ask a database server. {advice}")
        return step

    def stage(self, settings: EnrichSettings) -> Stage:
        bindings = settings.bindings
        finder: enrich.Finder
        secrets: Mapping[str, Secret] = {}
        if settings.stub is not None:
            finder = ListedRows(list(settings.stub), bindings.kinds)
        elif settings.table:
            finder, secrets = settings.carried
        else:
            assert settings.login and settings.query
            address, secrets = settings.login.for_sidecar(bindings.label, writes=False)
            finder = Query(bindings.label, address, settings.query.sql, bindings.kinds)
        step = enrich.EnrichTransform(
            bindings, finder, _message(settings), settings.into, settings.shape, settings.optional
        )
        return Stage(step, secrets)


def _source(settings: EnrichSettings) -> table_file.TableSource:
    assert settings.table
    return table_file.table_source(settings.table, settings.format, settings.separator)


def _message(settings: EnrichSettings) -> str | None:
    return settings.message or type_read(settings.parameters or {})


def _shape(settings: EnrichSettings, context: CompileContext) -> BranchShape:
    dictionary, into, message = context.dictionary, settings.into, _message(settings)
    types = [message] if message else [each.name for each in dictionary.messages.members]
    branch, *others = {dictionary.find((each, into)) for each in types} or {None}
    if others:
        advice = "Say with 'message' which type to enrich."
        context.report(context.step.position, "into", f"{into} differs between message types. {advice}")
    if not isinstance(branch, RecordType | Branches):
        return BranchShape({}, (), "Any")
    kinds = {member.name: _kind(dictionary, member) for member in branch.members}
    further = str(branch.others) if isinstance(branch, RecordType) and branch.others else None
    return BranchShape(kinds, tuple(member.name for member in branch.members if member.optional), further)


def _kind(dictionary: Dictionary, member: Member) -> str:
    of = dictionary.resolve(member.type)
    return "Date" if of is Simple.DATE else type_name(of)


KIND = Enrich()
