"""This module lists the settings of NiFi's components, each with its key in a YAML flow and its default.

Reading a YAML flow, reading an export, rendering and writing YAML all use these tables.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dcnios.flow.target import Json


@dataclass(frozen=True)
class Option:
    key: str
    nifi_name: str
    default: str | int | bool | tuple[str, ...]
    """Its type is the type of every value."""
    doc: str
    choices: Mapping[str | bool, str] = field(default_factory=dict)
    """These are the values in YAML, each with NiFi's."""
    is_duration: bool = False


def _time(key: str, nifi_name: str, default: str, doc: str) -> Option:
    return Option(key, nifi_name, default, doc, is_duration=True)


def _choice(key: str, nifi_name: str, doc: str, **choices: str) -> Option:
    """The first choice is the default."""
    return Option(key, nifi_name, next(iter(choices.values())), doc, dict(choices.items()))


NAME = Option("name", "name", "", "Its name on the canvas, if that is not its key.")
DESCRIPTION = Option("description", "comments", "", "Its comments in NiFi.")
ANNOTATION = Option("annotation", "annotationData", "", "The data that NiFi stores for its Advanced dialog.")
PERIOD = _time("every", "schedulingPeriod", "0 sec", "The time between two runs.")
STRATEGY, CRON = "schedulingStrategy", "CRON_DRIVEN"
TASKS = Option("instances", "concurrentlySchedulableTaskCount", 1, "How many tasks may run at once.")
ENABLED = Option("enabled", "scheduledState", "ENABLED", "", {True: "ENABLED", False: "DISABLED"})
REMOTE = Option("remote", "allowRemoteAccess", False, "Whether other NiFis may use it by Site-to-Site.")

_YIELD = _time("yield", "yieldDuration", "1 sec", "How long it pauses after a problem.")
_BULLETINS = _choice(
    "bulletins",
    "bulletinLevel",
    "The lowest level of the bulletins that it shows.",
    **{level.lower(): level for level in ("WARN", "DEBUG", "INFO", "ERROR", "NONE")},
)

FUNNEL: tuple[Option, ...] = ()
SERVICE = (NAME, DESCRIPTION, _BULLETINS, ANNOTATION)
PROCESSOR = (
    NAME,
    DESCRIPTION,
    ENABLED,
    PERIOD,
    TASKS,
    _choice("node", "executionNode", "Where it runs in a cluster.", all="ALL", primary="PRIMARY"),
    Option("run_millis", "runDurationMillis", 0, "NiFi's run duration, in milliseconds."),
    _time("penalty", "penaltyDuration", "30 sec", "How long a penalized message waits."),
    _YIELD,
    _BULLETINS,
    Option("retried", "retriedRelationships", (), "The relationships for which NiFi tries again first."),
    Option("retries", "retryCount", 10, "How often NiFi tries again."),
    _choice(
        "backoff",
        "backoffMechanism",
        "Whether the message or the processor waits between tries.",
        message="PENALIZE_FLOWFILE",
        processor="YIELD_PROCESSOR",
    ),
    _time("max_backoff", "maxBackoffPeriod", "10 mins", "The longest wait between tries."),
    ANNOTATION,
)
PORT = (
    NAME,
    DESCRIPTION,
    TASKS,
    REMOTE,
    _choice(
        "function", "portFunction", "Its use in a stateless group.", standard="STANDARD", failure="FAILURE"
    ),
)
PRIORITIZERS = {
    "first_in": "org.apache.nifi.prioritizer.FirstInFirstOutPrioritizer",
    "oldest": "org.apache.nifi.prioritizer.OldestFlowFileFirstPrioritizer",
    "newest": "org.apache.nifi.prioritizer.NewestFlowFileFirstPrioritizer",
    "priority": "org.apache.nifi.prioritizer.PriorityAttributePrioritizer",
}
ORDER = Option("order", "prioritizers", (), f"What goes first: {', '.join(PRIORITIZERS)}, or a Java class.")
QUEUE = (
    Option("messages", "backPressureObjectThreshold", 10_000, "Back pressure starts at this many messages."),
    Option("size", "backPressureDataSizeThreshold", "1 GB", "Back pressure starts at this size."),
    _time("expire", "flowFileExpiration", "0 sec", "NiFi discards a message of this age."),
    ORDER,
    _choice(
        "balance",
        "loadBalanceStrategy",
        "How a cluster spreads its messages.",
        none="DO_NOT_LOAD_BALANCE",
        round_robin="ROUND_ROBIN",
        single_node="SINGLE_NODE",
        by_attribute="PARTITION_BY_ATTRIBUTE",
    ),
    Option("attribute", "partitioningAttribute", "", "The attribute for `by_attribute`."),
    _choice(
        "compress",
        "loadBalanceCompression",
        "What is compressed between nodes.",
        none="DO_NOT_COMPRESS",
        attributes="COMPRESS_ATTRIBUTES_ONLY",
        all="COMPRESS_ATTRIBUTES_AND_CONTENT",
    ),
)
CONNECTION = (NAME, *QUEUE)
GROUP = (
    NAME,
    DESCRIPTION,
    _choice(
        "admit",
        "flowFileConcurrency",
        "How much may be inside at a time.",
        all="UNBOUNDED",
        one_message="SINGLE_FLOWFILE_PER_NODE",
        one_batch="SINGLE_BATCH_PER_NODE",
    ),
    _choice(
        "release",
        "flowFileOutboundPolicy",
        "When messages may leave.",
        at_once="STREAM_WHEN_AVAILABLE",
        together="BATCH_OUTPUT",
    ),
    _choice(
        "engine",
        "executionEngine",
        "What runs it on NiFi 2.",
        inherited="INHERITED",
        standard="STANDARD",
        stateless="STATELESS",
    ),
    Option("stateless_instances", "maxConcurrentTasks", 1, "How many stateless runs may go on at once."),
    _time("stateless_timeout", "statelessFlowTimeout", "1 min", "How long a stateless run may take."),
    Option("log_suffix", "logFileSuffix", "", "The suffix of its own log file."),
    Option("new_queue_messages", "defaultBackPressureObjectThreshold", 10_000, "For queues drawn in NiFi."),
    Option("new_queue_size", "defaultBackPressureDataSizeThreshold", "1 GB", "For queues drawn in NiFi."),
    _time("new_queue_expire", "defaultFlowFileExpiration", "0 sec", "For queues drawn in NiFi."),
)
URLS = Option("urls", "targetUris", "", "The addresses of the other NiFi, with commas between them.")
REMOTE_GROUP = (
    NAME,
    DESCRIPTION,
    URLS,
    _choice("transport", "transportProtocol", "How messages travel.", raw="RAW", http="HTTP"),
    _time("timeout", "communicationsTimeout", "30 sec", "How long to wait for an answer."),
    _time("yield", "yieldDuration", "10 sec", _YIELD.doc),
    Option("interface", "localNetworkInterface", "", "The network interface to use."),
    Option("proxy_host", "proxyHost", "", "The host of an HTTP proxy."),
    Option("proxy_port", "proxyPort", 0, "The proxy's port."),
    Option("proxy_user", "proxyUser", "", "The user to log in to the proxy as."),
)
REMOTE_PORT = (
    NAME,
    DESCRIPTION,
    TASKS,
    Option("compress", "useCompression", False, "Whether messages are compressed on the way."),
    Option("batch_messages", "batchSize.count", 0, "How many messages travel together."),
    Option("batch_size", "batchSize.size", "", "How much data travels together."),
    Option("batch_time", "batchSize.duration", "", "For how long a batch is filled."),
)


def settings_of(component: Json, options: Sequence[Option], key: str = "") -> dict[str, Any]:
    """Return what a component of a flow definition sets otherwise than by default."""
    found: dict[str, Any] = {}
    for option in options:
        outer, _, inner = option.nifi_name.partition(".")
        value = (component.get(outer) or {}).get(inner) if inner else component.get(outer)
        if value is None or (value == "" and option is not NAME):
            continue
        value = _typed(value, option.default)
        is_known = not option.choices or value in option.choices.values()
        if is_known and value != (key if option is NAME else option.default):
            found[option.nifi_name] = value
    return found


def _typed(value: Any, default: object) -> Any:
    """A template has only text."""
    if isinstance(default, tuple):
        return tuple(map(str, value))
    if isinstance(default, bool):
        return value in (True, "true")
    return int(value) if isinstance(default, int) else str(value)


def with_defaults(settings: Mapping[str, Any], options: Sequence[Option]) -> Json:
    """Return these entries of a component in a flow definition."""
    entries: Json = {}
    for option in options:
        value = settings.get(option.nifi_name, option.default)
        outer, _, inner = option.nifi_name.partition(".")
        if inner:
            entries.setdefault(outer, {})[inner] = value or None
        elif value or option.nifi_name not in _UNSET_IF_EMPTY:
            entries[outer] = list(value) if isinstance(value, tuple) else value
    return entries


_UNSET_IF_EMPTY = {
    *("annotationData", "partitioningAttribute", "logFileSuffix"),
    *("localNetworkInterface", "proxyHost", "proxyPort", "proxyUser"),
}
