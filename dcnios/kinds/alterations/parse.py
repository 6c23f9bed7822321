from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow.fields import FormatName
from dcnios.workflow.model import Kind, Role, Settings

_READER = "dcnios.reader"


class Parse(Kind):
    """Reads a message in a format, and makes records of it: one JSON object per line.

    An input is all or nothing: if one record is bad, none goes on, and the reason gives the line, column and
    field.
    """

    role = Role.ALTERATION
    name = "Parse"
    is_record_step = True
    fields = (FormatName("format", "A name under `formats`, or `json`, `csv` or `lines`.", required=True),)
    components: ClassVar = {"Parse": "Parse"}
    example = "{action: Parse, format: bank_in}"

    def describe(self, settings: Settings) -> str:
        return f"Reads each message as records of the types {', '.join(settings['format'].message_types())}."

    def effect(self, settings: Settings) -> str:
        return str(settings["format"].reader_source())

    def gives_records(self, gets_records: bool) -> bool:
        return True

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.sidecar("Parse", "parse", {"reader": _READER}, {_READER: settings["format"].reader_source()})


KIND = Parse()
