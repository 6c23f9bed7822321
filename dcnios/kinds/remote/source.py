"""The File source, with its folders on a server."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.kinds.remote.servers import Protocol
from dcnios.kinds.sources.file import Archive, FileSource, archive_folders, poll_settings
from dcnios.workflow.model import Kind, Objection, Settings, Step

_POLL_SECONDS = Decimal(30)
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
        return super().steps(own, alterations)

    def build(self, settings: Settings, group: StepGroup) -> None:
        _never_give_up(group)
        own = poll_settings(settings, group)
        own["missed_polls"] = f"{_MISSED_POLLS}/{own['deployment']}"
        group.add("parts/poll")
        self.protocol.add_job(group, "Take files", "take_remote_files", settings, own, notices=True)

    def _archive(self) -> Kind:
        return _RemoteArchive(self.protocol)


class _RemoteArchive(Archive):
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol

    def _add_mover(self, settings: Settings, group: StepGroup) -> None:
        _never_give_up(group)
        self._protocol.add_job(group, "Move file", "archive_remote_file", settings, archive_folders(settings))


def _never_give_up(group: StepGroup) -> None:
    """A poll or a receipt that took the error link would leave its files claimed."""
    group.surroundings = replace(group.surroundings, attempts=None)
