from collections.abc import Iterator, Sequence
from typing import ClassVar

from dcnios.errors import InvalidFile
from dcnios.flow.group import StepGroup
from dcnios.kinds.passes import RecordStep
from dcnios.workflow.fields import Flag, FormatName
from dcnios.workflow.model import Content, Kind, Objection, Role, Settings, Step
from dcnios.workflow.parcels import Parcel, Result, frames


class Write(RecordStep):
    """Writes a message's records in a format: the reverse of `Parse`.

    The records must come in an order that the grammar allows. A value that would not read back is a failure,
    and the reason gives the record and field. An input is all or nothing, with `each` too: if one record is
    bad, none goes on. See [writing](writing.md).
    """

    name = "Write"
    closes_pass = True
    fields = (
        FormatName("format", "A name under `formats`, or `json`, `csv` or `lines`.", required=True),
        Flag("each", "Whether every record is a whole document, and a message of its own.", default=False),
    )
    components: ClassVar = {"Write": "Write"}
    example = "{action: Write, format: bank_in}"

    def describe(self, settings: Settings) -> str:
        what = "each record as a document of its own" if settings["each"] else "each message's records"
        return f"Writes {what}. It takes the types {', '.join(settings['format'].message_types())}."

    def check(self, settings: Settings) -> Iterator[Objection]:
        try:
            if settings["format"]:  # Else its own mistakes are reported.
                settings["format"].codec("write")
        except InvalidFile as invalid:
            for problem in invalid.problems:
                yield Objection("format", f"{problem.position}: {problem.message}")

    def effect(self, settings: Settings) -> str:
        return f"{settings['each']} {settings['format'].fingerprint()}"

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        """Documents leave Write as one message, so that a source can still tell how its input ended."""
        return (own, Step(f"Documents of {own.name}", _Documents(), {})) if own.settings["each"] else (own,)


class _Documents(Kind):
    role = Role.ALTERATION
    name = "Documents"
    regroups = True
    can_fail = False
    components: ClassVar = {}

    def describe(self, settings: Settings) -> str:
        return "Sends each document that was written as a message of its own."

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        for attributes, content in parcels:
            for bundle in frames(content):
                for document in frames(bundle.content):
                    yield Result({**attributes, **document.attributes}, document.content)

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("alterations/unpack-documents")


KIND = Write()
