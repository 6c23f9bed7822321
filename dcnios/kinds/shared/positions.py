"""Defines the base of the sources that keep a position, and the keys that say when they poll."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from io import BytesIO
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.position import PositionedGroup
from dcnios.flow.schedule import POLL, Schedule, nifi_cron
from dcnios.kinds.shared.json_records import GivesJsonRecords
from dcnios.sidecar.host.messages import Park
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import Content, Diagnostic, S, SourceKind, Step, Trait
from dcnios.workflow.setting import Settings

_USUAL_SECONDS = Decimal(60)
_LONGEST_START = 150


class PositionedSource(SourceKind[S]):
    """This source remembers how far it has read."""

    group_type: ClassVar[type[StepGroup]] = PositionedGroup
    components: ClassVar[Mapping[str, str]] = {POLL: POLL}
    is_serial = True
    can_fail = False

    @abstractmethod
    def build_poll(self, settings: S, group: PositionedGroup) -> None:
        """Call `group.add_positioned_poll`."""

    def build(self, settings: S, group: StepGroup) -> None:
        assert isinstance(group, PositionedGroup)
        self.build_poll(settings, group)

    def show_position(self, values: Mapping[str, Any]) -> str:
        """Say in a few words where the source is. A value of over 1,000 characters may be missing."""
        return ", ".join(f"{key} {value}" for key, value in values.items())

    def position_at(self, start: str) -> dict[str, Any]:
        """Return the values for `dcnios-cli position --from`, or raise a ValueError."""
        raise ValueError(f"The position of a {self.name} source can only be reset.")

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        # Two polls at once would start from the same position.
        alone = {name: replace(each, node=None, instances=None) for name, each in own.schedules.items()}
        return (replace(own, schedules=alone), *alterations)


class RecordSource(GivesJsonRecords, PositionedSource[S]):
    """This source gives records like those of the format `json`, and `run` polls it until it has read all."""

    traits = Trait.TRIGGERED

    def records_path(self, settings: S) -> str | None:
        """Return where the JSON of a test's input has its records."""
        return None

    def simulate(
        self, settings: S, messages: Iterator[SimulatedMessage], gets: Content, /
    ) -> Iterator[Result]:
        """A test's input is what the server gives: rows as JSON objects, or one answer of an API."""
        from dcnios.sidecar.codecs.json import JsonCodec

        for attributes, content in messages:
            lines: list[bytes] = []
            try:
                JsonCodec(path=self.records_path(settings)).read_json(
                    BytesIO(b"".join(content)).read, lines.append
                )
            except Park as error:
                yield Result(attributes, content, str(error))
            else:
                yield from [Result(attributes, lines)] if lines else []

    def show_position(self, values: Mapping[str, Any]) -> str:
        return f"set to go on from {values['start']}"

    def position_at(self, start: str) -> dict[str, Any]:
        if not 0 < len(start) <= _LONGEST_START:
            raise ValueError(f"Give a value of the cursor, with 1 to {_LONGEST_START} characters.")
        return {"start": start}


def _pause(seconds: Decimal) -> Decimal:
    if seconds < Decimal("0.1"):
        raise ValueError("Give 0.1 or more.")
    return seconds


class PollTimes(Settings):
    seconds = setting.decimal("The pause between two polls. Default: 60.", maximum=31_536_000).check(_pause)
    cron = setting.text(
        "A cron schedule for the polls, in place of `seconds`. It is in the NiFi host's time zone."
    ).check(nifi_cron)

    def check_times(self) -> Iterator[Diagnostic]:
        if self.seconds and self.cron:
            yield Diagnostic("cron", "Give 'seconds' or 'cron', not both.")

    def schedule(self, group: StepGroup) -> None:
        group.schedule(POLL, Schedule(self.seconds or _USUAL_SECONDS, self.cron))
