"""The File source, with its folders on a server."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.kinds.remote.servers import Protocol, on_a_server
from dcnios.kinds.sources.file import STABLE_SECONDS, TAKE_FILES, Archive, FileSource
from dcnios.workflow.fields import Field, Number
from dcnios.workflow.model import Kind, Objection, Settings, Step

_POLL_SECONDS = Decimal(30)
_STABLE_SECONDS = Decimal(150)
"""An upload over a bad line may pause for two minutes."""
_MISSED_POLLS = "./data/dcnios-missed-polls"


class RemoteSource(FileSource):
    protocol: ClassVar[Protocol]
    claims_on_disk = False
    components: ClassVar = {"Poll": "Poll"}

    def describe(self, settings: Settings) -> str:
        place = self.protocol.place(settings, settings["input"])
        return f"Takes files named {settings['pattern']} from {place}."

    def check(self, settings: Settings) -> Iterator[Objection]:
        yield from super().check(settings)
        yield from self.protocol.check(settings)

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        poll = own.schedules.get("Poll", Schedule())
        if poll.seconds is None and not poll.cron:
            own = replace(own, schedules={"Poll": replace(poll, seconds=_POLL_SECONDS)})
        if own.settings["stable_seconds"] is None:
            seconds = STABLE_SECONDS if own.settings["marker"] else _STABLE_SECONDS
            own = replace(own, settings={**own.settings, "stable_seconds": seconds})
        return super().steps(own, alterations)

    def _add_taker(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        own = {**own, "missed_polls": f"{_MISSED_POLLS}/{own['deployment']}"}
        self.protocol.add_job(group, TAKE_FILES, "take_remote_files", settings, own, notices=True)

    def _place(self, settings: Settings) -> Settings:
        return {**super()._place(settings), "server": self.protocol.address(settings)}

    def _archive(self) -> Kind:
        return _RemoteArchive(self.protocol)


class _RemoteArchive(Archive):
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol

    def _add_mover(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        self._protocol.add_job(group, "Move file", "archive_remote_file", settings, own, notices=True)


def source_fields(protocol: Protocol) -> tuple[Field, ...]:
    """Return the protocol's keys and the File source's, with a longer wait for a file to be complete."""
    stable = Number(
        "stable_seconds",
        "How long a file must stay unchanged. "
        f"Default: {_STABLE_SECONDS}, or {STABLE_SECONDS} with `marker`.",
        whole=False,
    )
    own = (stable if field.name == stable.name else field for field in on_a_server(FileSource.fields))
    return (*protocol.fields, *own)
