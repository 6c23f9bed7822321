"""The Schedule source, which makes messages at set times."""

from collections.abc import Iterator
from decimal import Decimal
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import ONCE, TIMER, Schedule, nifi_cron
from dcnios.flow.text import Lookup, Text
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, SourceKind, Trait
from dcnios.workflow.setting import Settings


def _pause(seconds: Decimal) -> Decimal:
    if seconds < Decimal("0.001"):
        raise ValueError("Without a pause, this would flood the flow. Give 0.001 or more.")
    return seconds


def _without_message(content: Text) -> Text:
    for lookup in content.lookups:
        if lookup.source != "date":
            raise ValueError(f"{lookup} needs a message, and this source receives none.")
    return content


class ScheduleSettings(Settings):
    seconds = setting.decimal(
        "The pause between two messages. The first comes whenever the source, or NiFi, starts.",
        maximum=31_536_000,
    ).check(_pause)
    cron = setting.text(
        "A cron schedule in the NiFi host's time zone. It has five fields, or six as in Quartz. "
        "Times that pass while the source is stopped are skipped."
    ).check(nifi_cron)
    once = setting.flag("One message for each `start` or `run`, and none when NiFi restarts.").default(False)
    content = setting.per_message("The message's text, which may use `${date:…}`. Default: none.").check(
        _without_message
    )


class ScheduleSource(SourceKind[ScheduleSettings]):
    """Makes a message on a schedule, to start tasks. Give one of `seconds`, `cron` and `once`.

    In a cluster, only the primary node makes one. Its `filename` is the source's name and the time in UTC,
    like `nightly-20300131-023000`. See [running jobs](how-to/run-jobs.md).
    """

    name = "Schedule"
    traits = Trait.TRIGGERED
    can_fail = False
    is_serial = True
    components: ClassVar = {}
    example = "{name: nightly, cron: '30 2 * * MON-FRI', content: 'close ${date:yyyy-MM-dd}'}"

    def describe(self, settings: ScheduleSettings) -> str:
        if settings.once:
            return "Makes one message for each `dcnios-cli start` or `run`."
        if settings.cron:
            return f"Makes a message on the cron schedule {settings.cron}."
        return f"Makes a message every {settings.seconds} s."

    def check(self, settings: ScheduleSettings) -> Iterator[Diagnostic]:
        timings = {"seconds": settings.seconds, "cron": settings.cron, "once": settings.once}
        given = [key for key, value in timings.items() if value]
        if len(given) != 1:
            key = given[-1] if given else "seconds"
            yield Diagnostic(key, "A Schedule needs exactly one of 'seconds', 'cron' and 'once: true'.")

    def build(self, settings: ScheduleSettings, group: StepGroup) -> None:
        own_name = group.surroundings.element.rpartition("/")[2]
        content = settings.content
        group.add(
            "sources/schedule",
            name=ONCE if settings.once else TIMER,
            state="DISABLED" if settings.once else "ENABLED",
            content=content if content and str(content) else None,
            filename=Text((f"{own_name}-", Lookup("date", "yyyyMMdd-HHmmss"))),
        )
        if settings.once:
            # Should someone enable and start it by hand, it must not flood the flow.
            group.schedule(ONCE, Schedule(Decimal(31_536_000)))
        else:
            group.schedule(TIMER, Schedule(settings.seconds, settings.cron))
        group.add("parts/stamp")


KIND = ScheduleSource()
