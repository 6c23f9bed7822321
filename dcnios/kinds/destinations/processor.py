"""The Processor destination, which delivers or sorts messages with any of NiFi's processors."""

from dcnios.kinds.shared.processor import ProcessorKind, ProcessorSettings
from dcnios.workflow.model import DestinationKind


class ProcessorDestination(ProcessorKind, DestinationKind[ProcessorSettings]):
    """Delivers or sorts messages with any of NiFi's processors. See [any processor](guides/processors.md)."""

    example = "{name: syslog, type: PutUDP, properties: {Hostname: localhost, Port: 514}}"


KIND = ProcessorDestination()
