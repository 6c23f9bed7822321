"""The Parse alteration, which reads a message as records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from dcnios.compiler.dictionary import Branch, Dictionary
from dcnios.compiler.format import Format
from dcnios.compiler.format_choice import FormatChoice
from dcnios.config.nodes import Node, Pairs
from dcnios.kinds.shared.record_steps import FormatSettings, RecordStep
from dcnios.kinds.shared.rejecting import RejectSettings
from dcnios.sidecar.codecs.table.names import ROW_BRANCHES
from dcnios.workflow.fields import FormatName, Table
from dcnios.workflow.model import Trait
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting


@dataclass(frozen=True)
class _Formats(FormatName):
    """This reads a format's name, or a name for each pattern of file names."""

    def parse(self, node: Node, reading: LoadContext) -> Any:
        if not isinstance(node, Pairs):
            return super().parse(node, reading)
        by_pattern = Table(self.name, "", FormatName(self.name, "")).parse(node, reading)
        if not node.pairs:
            raise ValueError("Expected a format's name, or patterns with names, such as {'*.csv': csv}.")
        # A format with mistakes of its own is None.
        return FormatChoice.of(by_pattern) if all(by_pattern.values()) else None

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), Table("", "").schema()]}


class ParseSettings(FormatSettings, RejectSettings):
    format = OptionalSetting[Format](
        _Formats("", f"{FormatSettings.format.field.doc} Or a format for each pattern of `filename`.")
    ).required()


class Parse(RecordStep[ParseSettings]):
    """Reads a message in a format, and makes records of it: one JSON object per line.

    If one record is bad, the whole input fails. The reason gives the line, column and field of the first ten
    errors. With `on_error: reject`, the good records go on. See [bad records](guides/bad-records.md).
    """

    name = "Parse"
    traits = Trait.PARSES
    opens_pass = True
    components: ClassVar = {"Parse": "Parse"}
    example = "{action: Parse, format: bank_in}"

    def describe(self, settings: FormatSettings) -> str:
        return f"Reads each message as records of the types {', '.join(settings.format.message_types())}."

    def branches_given(self, settings: FormatSettings, dictionary: Dictionary) -> Sequence[Branch]:
        # The dictionary has the columns of all formats of rows, and this format gives only its own.
        declarations = settings.format.declarations
        rows = {each.path: each.type for each in declarations if each.path[-1] in ROW_BRANCHES}
        # Formats that are chosen by file name may differ in their columns, and then any of them can come.
        differing = {each.path for each in declarations if rows.get(each.path, each.type) != each.type}
        rows = {path: columns for path, columns in rows.items() if path not in differing}
        found = dictionary.branches_at(each.path for each in declarations)
        return [replace(each, type=rows.get((each.message, each.name), each.type)) for each in found]

    def effect(self, settings: FormatSettings) -> str:
        return str(settings.format.fingerprint)


KIND = Parse()
