"""The Processor alteration, which passes each message through any of NiFi's processors."""

from dcnios.kinds.shared.processor import ProcessorKind, ProcessorSettings
from dcnios.workflow.model import AlterationKind


class ProcessorAlteration(ProcessorKind, AlterationKind[ProcessorSettings]):
    """Passes each message through any of NiFi's processors. See [any processor](guides/processors.md)."""

    regroups = True
    example = """action: Processor
type: ReplaceText
properties: {Search Value: colour, Replacement Value: color}"""

    def effect(self, settings: ProcessorSettings) -> str:
        return settings.without_secrets


KIND = ProcessorAlteration()
