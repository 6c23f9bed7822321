import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import ALWAYS, StepGroup
from dcnios.flow.target import Target
from dcnios.flow.text import Expression, Text, argument
from dcnios.kinds.brokers import SECURITY, SERVERS, TOPIC_NAME, TOPIC_RULE, add_client, check_security
from dcnios.kinds.guarding import missing_values, none_of
from dcnios.kinds.splitting import split_lines
from dcnios.workflow.fields import Field, Number
from dcnios.workflow.model import Content, Kind, Objection, Role, Settings
from dcnios.workflow.parcels import Parcel, Result

LARGEST_MESSAGE = 1_048_000
"""A request has 1 MiB at most, some of which is Kafka's own. NiFi 2.3 cannot raise that."""

_TOPIC, _KEY, _PARTITION = (f"dcnios.kafka.{name}" for name in ("topic", "key", "partition"))
_PARTITION_NUMBER = "[0-9]{1,4}"
_PARTITION_RULE = "A partition is a number from 0 to 9999."
_RECORDS = "application/x-ndjson"
_IS_RECORDS = f"${{mime.type:equals('{_RECORDS}')}}"
_REFUSED = (
    f"Kafka did not take this message for the topic ${{{_TOPIC}}}. Check that the brokers are up, that the "
    "login is right, and that the topic exists and takes a message of this size from this user."
)
# NiFi takes the hash of the text that it is given, and the hash of a single character is its number.
_HASHING_TO_PARTITION = f"${{{_PARTITION}:prepend('&#'):append(';'):unescapeXml()}}"
# With more, the retries of NiFi 1's older client change the order.
_IN_ORDER = {"max.in.flight.requests.per.connection": "1"}


def _sample(text: Text) -> str:
    return "".join(part if isinstance(part, str) else "0" for part in text.parts)


def _topic(topic: Text) -> Text:
    if not re.fullmatch(TOPIC_NAME, _sample(topic)):
        raise ValueError(TOPIC_RULE)
    return topic


def _partition(partition: Text) -> Text:
    if not re.fullmatch(_PARTITION_NUMBER, _sample(partition)):
        raise ValueError(_PARTITION_RULE)
    return partition


class KafkaDestination(Kind):
    """Sends each message to a topic, and waits until all replicas in sync have it.

    Records go singly and in order, each without its newline, and `${msg:…}` is read from each. Any other
    message goes whole. Without `key`, a message from a Kafka source keeps its key, read as UTF-8.

    A message that is too large, lacks a value or names an impossible topic or partition is a failure. NiFi
    does not say why Kafka refused any other, so that is retried, whether a broker is down, the login is
    wrong or the topic does not exist.

    Without `ssl_context`, TLS trusts the authorities that NiFi's Java does.
    """

    role = Role.DESTINATION
    name = "Kafka"
    fields = (
        SERVERS,
        Field("topic", "Where to send.", required=True, per_message=True, check=_topic),
        Field("key", "Messages with the same key go to the same partition.", per_message=True),
        Field(
            "partition",
            "Its number. One past the topic's last is 0 again. Default: Kafka chooses.",
            per_message=True,
            check=_partition,
        ),
        Number(
            "max_bytes",
            "The largest message, with its key. Lower it for a topic that takes less.",
            minimum=1,
            maximum=LARGEST_MESSAGE,
            default=LARGEST_MESSAGE,
        ),
        *SECURITY,
    )
    components: ClassVar = {"PublishKafka": "PublishKafka", "PublishKafka_2_6": "PublishKafka"}
    example = """name: ledger
bootstrap_servers: kafka.example.org:9093
topic: ledger
key: ${msg:Detail.BT_IN.DESCRIPTION:-none}
sasl_mechanism: SCRAM-SHA-512
sasl_username: flow
sasl_password: ${env:KAFKA_PASSWORD}"""

    def describe(self, settings: Settings) -> str:
        servers = ", ".join(settings["bootstrap_servers"])
        return f"Sends each message or record to the topic {settings['topic']} of Kafka at {servers}."

    def check(self, settings: Settings) -> Iterator[Objection]:
        return check_security(settings)

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        for attributes, content in parcels:
            if gets is Content.RECORDS or attributes.get("mime.type") == _RECORDS:
                lines = (b"".join(line).rstrip(b"\r\n") for line in split_lines(content, 1))
                yield from (Result(attributes, [line]) for line in lines if line)
            else:
                yield Result(attributes, content)

    def build(self, settings: Settings, group: StepGroup) -> None:
        given = (name for name in ("topic", "key", "partition") if settings[name] and settings[name].parts)
        address = {name: settings[name] for name in given}
        lookups = [lookup for text in address.values() for lookup in text.lookups]
        group.add("kafka/split", is_records=ALWAYS if group.surroundings.gets_records else _IS_RECORDS)
        group.read_fields(lookups)
        group.add("kafka/address", **address)
        missing = {fault: argument(why) for fault, why in missing_values(lookups)}
        _add_check(group, {**missing, **_impossible(address, settings["max_bytes"])})
        group.add("kafka/batching")
        values = {"reason": _REFUSED, "client_settings": _IN_ORDER}
        if "key" in address:
            values["key"] = _key(group.target)
        if "partition" in address:
            values |= {"partitioner": _partitioner(group.target), "partition": _HASHING_TO_PARTITION}
        add_client("kafka/publish", settings, group, **values)


def _key(target: Target) -> str:
    """The first releases of NiFi 2 want the name of an attribute, and all others its value."""
    return _KEY if (2,) <= target.version < (2, 4) else f"${{{_KEY}}}"


def _partitioner(target: Target) -> str:
    inner = "$" if target.is_1x else "."
    return f"org.apache.nifi.processors.kafka.pubsub.Partitioners{inner}ExpressionLanguagePartitioner"


def _impossible(address: dict[str, Text], max_bytes: int) -> dict[str, str]:
    def naming(what: str, attribute: str, rule: str) -> str:
        before, after = argument(f"The {what} would be '"), argument(f"'. {rule}")
        return f"${{{attribute}:replaceNull(''):prepend({before}):append({after})}}"

    key = _KEY if "key" in address else "kafka.key"
    key_bytes = f"{key}:replaceNull(''):urlEncode():replaceAll('%..', '.'):length()"
    size = f"fileSize:plus(${{{key_bytes}}})"
    too_large = argument(f" bytes with its key, and at most {max_bytes} fit.")
    faults = {
        f"{_TOPIC}:matches({argument(TOPIC_NAME)}):not()": naming("topic", _TOPIC, TOPIC_RULE),
        f"{size}:gt({max_bytes})": f"${{{size}:toString():prepend('This message has '):append({too_large})}}",
    }
    if "partition" in address:
        is_odd = f"{_PARTITION}:matches('{_PARTITION_NUMBER}'):not()"
        faults[is_odd] = naming("partition", _PARTITION, _PARTITION_RULE)
    return faults


def _add_check(group: StepGroup, faults: dict[str, str]) -> None:
    """`faults` are conditions, each with its reason as an argument. The first that holds is given."""
    reason = "''"
    for fault, why in reversed(faults.items()):
        reason = f"${{{fault}:ifElse({why}, {reason})}}"
    group.add(
        "parts/guard",
        name="Check values",
        condition=none_of(faults),
        reason=Expression(reason),
    )


KIND = KafkaDestination()
