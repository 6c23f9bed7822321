"""The Processor source, which brings messages in with any of NiFi's processors."""

import re
from collections.abc import Mapping

from dcnios.flow.schedule import POLL, TIMER
from dcnios.kinds.shared.processor import ProcessorKind, ProcessorSettings, type_name
from dcnios.workflow.model import SourceKind, Trait

# NiFi does not say how a processor gets its input, but Apache's names do.
_LISTENS = re.compile("Listen|Handle")
_CONSUMES = re.compile("Consume|Capture|Connect")
_TAKES = re.compile("List(?!en)|Get(File|S?FTP|SmbFile|SQS|HDFS)$")
_LEAVES_ITS_INPUT = {"keep source file": "true", "delete original": "false", "auto delete messages": "false"}
_SETTLE_SECONDS = 2.0
"""A listing holds the newest files back for a moment."""


def _is_endless(settings: ProcessorSettings) -> bool:
    return bool(_LISTENS.match(type_name(settings)) or _CONSUMES.match(type_name(settings)))


class ProcessorSource(ProcessorKind, SourceKind[ProcessorSettings]):
    """Reads messages with any of NiFi's processors. See [any processor](guides/processors.md).

    It runs every second, or without a pause if it listens or consumes.
    """

    traits = Trait.TRIGGERED
    example = "{name: logs, type: TailFile, properties: {File(s) to Tail: /var/log/shop.log}}"

    def canvas_name(self, settings: ProcessorSettings) -> str:
        """Return the name that tells `run` whether to poll the processor, to fire it or to leave it off."""
        if _is_endless(settings):
            return type_name(settings)
        return TIMER if self.settle_seconds(settings) is None else POLL

    def overrides(self, settings: ProcessorSettings) -> Mapping[str, object]:
        return {"traits": Trait(0)} if _is_endless(settings) else {}

    def defaults(self, settings: ProcessorSettings) -> Mapping[str, object]:
        # If each node of a cluster polled, each would bring the same input.
        polling = {"schedulingPeriod": "1 sec", "executionNode": "PRIMARY"}
        return {**super().defaults(settings), **({} if _is_endless(settings) else polling)}

    def default_properties(self, settings: ProcessorSettings) -> Mapping[str, str]:
        # NiFi 2.9 lists the folder only every 30 seconds, so `run` would end and leave files behind.
        return {"Polling Interval": "0 sec"} if type_name(settings) == "GetFile" else {}

    def settle_seconds(self, settings: ProcessorSettings) -> float | None:
        properties = settings["properties"]
        given = properties.items() if isinstance(properties, dict) else ()
        repeats = any(
            _LEAVES_ITS_INPUT.get(name.lower()) == each.value.lower()
            or each.value.lower() in ("none", "no tracking")
            for name, each in given
            if name.lower() in _LEAVES_ITS_INPUT or "strategy" in name.lower()
        )
        return _SETTLE_SECONDS if _TAKES.match(type_name(settings)) and not repeats else None

    def gives_records(self, gets_records: bool) -> bool:
        return False


KIND = ProcessorSource()
