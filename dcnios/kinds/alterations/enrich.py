from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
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
    check_address,
    check_type,
    compile_bindings,
    connection_of,
    dialect_of,
    packages_of,
    type_read,
    url_key,
)
from dcnios.kinds.shared.record_steps import RecordStep, Stage
from dcnios.kinds.shared.sql_text import SqlField, check_parameters
from dcnios.sidecar.codecs.csv import CsvCodec
from dcnios.sidecar.connectors.sql.database import Query
from dcnios.sidecar.transforms import enrich
from dcnios.sidecar.transforms.enrich import BranchShape
from dcnios.sidecar.transforms.lookup_table import ListedRows, LookupTable
from dcnios.workflow.fields import ExpressionField, Field, Flag, OwnFile, Table
from dcnios.workflow.keys import separator
from dcnios.workflow.model import CompileContext, Diagnostic, Requirement, Settings, Step

_BY_ENRICH = Position("Enrich")


class Enrich(RecordStep):
    """Adds a branch to each record: the row that a SQL query finds for it, or a row of a CSV table.

    No row is a failure, unless it is optional, and so is more than one. An outage is retried. Records of
    other types pass unchanged. See [databases](databases.md#enrich).
    """

    name = "Enrich"
    fields = (
        Field("into", "The name of the new branch.", required=True),
        url_key(required=False),
        PASSWORD,
        DRIVER_TLS,
        SqlField("query", "With `url`: a SELECT, in which `:name` stands for a parameter."),
        OwnFile(
            "table",
            f"In place of `url`: a CSV file of up to {table_file.LARGEST_MB} MB, which travels in the flow.",
            check=table_file.read_file,
        ),
        Field("separator", "The table's separator, if not a comma.", check=separator),
        Table(
            "parameters",
            "An expression for each of the query's parameters, or for each column of the table to match.",
            each=ExpressionField("", ""),
        ),
        Field(
            "message", "The type of the records that it takes. Else the one that `parameters` read, or all."
        ),
        Flag("optional", "Whether a record with no row goes on, without the branch.", default=False),
        TIMEOUT,
    )
    components: ClassVar = {"Enrich": "Enrich"}
    example = """action: Enrich
url: postgresql://reader@db.example.org/shop?sslmode=require
password: ${env:DB_PASSWORD}
query: SELECT id, name FROM payees WHERE label = :label
parameters: {label: message.Detail.BT_IN.DESCRIPTION}
into: PAYEE"""

    def describe(self, settings: Settings) -> str:
        origin = settings["table"].name if settings["table"] else "a database"
        return f"Adds the branch {settings['into']} from {origin}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        parameters = settings["parameters"] or {}
        if settings["table"]:
            for key in filter(settings.get, ("url", "password", "query")):
                yield Diagnostic(key, f"Give 'table' or '{key}', not both.")
            if parameters:
                yield from table_file.check_columns(
                    settings["table"], CsvCodec(settings["separator"]), parameters
                )
            else:
                yield Diagnostic("parameters", "A table needs this key: the columns to match.")
        elif settings["url"] and settings["query"]:
            yield from check_address(settings)
            yield from check_parameters([settings["query"]], "query", parameters)
        else:
            yield Diagnostic("query" if settings["url"] else "url", "Give 'url' and 'query', or 'table'.")

    def outward_fields(self) -> list[Field]:
        return [field for field in self.fields if field.secret]

    def declarations(self, settings: Settings) -> Iterator[Declaration]:
        if settings["table"]:
            names = list(_table(settings).columns)
        else:
            names = (settings["query"] and settings["query"].columns) or []
        members = (Member(name, Simple.STRING if settings["table"] else Simple.ANY) for name in names)
        branch = RecordType(tuple(members), others=None if names else Simple.ANY)
        yield Declaration((_message(settings) or "*", settings["into"]), branch, _BY_ENRICH)

    def packages(self, settings: Settings) -> Iterable[Requirement]:
        return packages_of(settings) if settings["url"] else ()

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        setting.require_records()
        # A misspelt type is in the dictionary too, since this step declares a branch of it.
        types = (each for each in setting.dictionary.messages.members if each.position != _BY_ENRICH)
        program = StepCompiler(replace(setting.dictionary, messages=Branches(tuple(types))), setting.report)
        message = _message(settings)
        parameters = check_type(program, message, setting) and settings["parameters"]
        bindings = compile_bindings(program, parameters or {}, message, setting.step.name)
        shape = _shape(settings, setting)
        own = {"label": setting.step.name, "shape": shape, "bindings": bindings}
        if settings["table"] and len(bindings.kinds) == len(settings["parameters"]):
            try:
                table = replace(_table(settings), kinds=bindings.kinds)
                own["carried"] = table_file.for_the_flow(settings["table"], table)
                table_file.check_rows(table, shape)
            except ValueError as error:
                setting.report(setting.step.position, "table", f"In {settings['table'].name}, {error}.")
        return {**settings, **own}

    def can_empty(self, settings: Settings) -> bool:
        return False

    def asks_service(self, settings: Settings) -> bool:
        return bool(settings["url"])

    def effect(self, settings: Settings) -> str:
        keys = ("into", "query", "table", "separator", "parameters", "message", "optional")
        return repr([settings[key] for key in keys])

    def stub_names(self, step: Step) -> list[str]:
        """The step's own name tells it from another that adds the same branch."""
        return list(filter(None, (step.name, step.settings["into"])))

    def stubbed(self, step: Step, lookups: Mapping[str, list[dict[str, Any]]]) -> Step:
        settings: Settings = step.settings
        for name in self.stub_names(step):
            if name in lookups:
                return replace(step, settings={**settings, "stub": lookups[name]})
        advice = f"Give a test its rows under 'lookups', as '{settings['into']}'."
        if step.absent:
            raise DcniosError(f"{step.absent[0]}\n{advice}")
        if settings["url"] and dialect_of(settings) != "sqlite":
            raise DcniosError(f"'{step.name}' would ask a database server. {advice}")
        return step

    def stage(self, settings: Settings) -> Stage:
        """A test may add the key `stub`: rows that answer in place of the database or table."""
        bindings = settings["bindings"]
        finder: enrich.Finder
        secrets: Mapping[str, Secret] = {}
        if settings.get("stub") is not None:
            finder = ListedRows(list(settings["stub"]), bindings.kinds)
        elif settings["table"]:
            finder, secrets = settings["carried"]
        else:
            address, secrets = connection_of(settings, settings["label"], writes=False)
            finder = Query(bindings.label, address, settings["query"].sql, bindings.kinds)
        step = enrich.EnrichTransform(
            bindings, finder, _message(settings), settings["into"], settings["shape"], settings["optional"]
        )
        return Stage(step, secrets)


def _table(settings: Settings) -> LookupTable:
    return table_file.table_in(settings["table"], CsvCodec(settings["separator"]))


def _message(settings: Settings) -> str | None:
    return settings["message"] or type_read(settings["parameters"] or {})


def _shape(settings: Settings, setting: CompileContext) -> BranchShape:
    dictionary, into, message = setting.dictionary, settings["into"], _message(settings)
    types = [message] if message else [each.name for each in dictionary.messages.members]
    branch, *others = {dictionary.find((each, into)) for each in types} or {None}
    if others:
        advice = "Say with 'message' which type to enrich."
        setting.report(setting.step.position, "into", f"{into} differs between message types. {advice}")
    if not isinstance(branch, RecordType | Branches):
        return BranchShape({}, (), "Any")
    kinds = {member.name: _kind(dictionary, member) for member in branch.members}
    further = str(branch.others) if isinstance(branch, RecordType) and branch.others else None
    return BranchShape(kinds, tuple(member.name for member in branch.members if member.optional), further)


def _kind(dictionary: Dictionary, member: Member) -> str:
    of = dictionary.resolve(member.type)
    return "Date" if of is Simple.DATE else type_name(of)


KIND = Enrich()
