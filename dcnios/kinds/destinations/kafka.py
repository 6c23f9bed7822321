"""The Kafka destination, which sends each message or record to a topic."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from dcnios.errors import DcniosError
from dcnios.flow.group import ALWAYS, StepGroup
from dcnios.flow.target import Target
from dcnios.flow.text import Lookup, NifiExpression, Text, argument
from dcnios.kinds.alterations.split import split_lines
from dcnios.kinds.shared import kafka, kafka_attributes
from dcnios.kinds.shared.checks import missing_values, none_of
from dcnios.kinds.shared.kafka import TOPIC_NAME, TOPIC_RULE, KafkaSettings, check_security
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.model import CompileContext, Content, DestinationKind, Diagnostic, Role
from dcnios.workflow.setting import Derived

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
_BATCH, _BATCH_BYTES = 500, 1_000_000
"""PublishKafka takes this much from its queue at once."""
_OWN_KEY = Text((Lookup("attr", "kafka.key"),))
_EMPTY = (
    "This Kafka message has no value, and NiFi cannot tell whether it was empty or a tombstone, which "
    "deletes its key. Set 'empty_value' to tombstone or empty, and retry it."
)
_LOST_HEADERS = (
    "NiFi cannot pass on all headers of this Kafka message, since a name is repeated or is one that NiFi "
    "uses itself. To send it without headers, set 'headers: false', and retry it."
)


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


class ProducerSettings(KafkaSettings):
    bootstrap_servers = KafkaSettings.bootstrap_servers
    topic = setting.per_message("Where to send.").check(_topic).required()
    key = setting.per_message("Messages with the same key go to the same partition.")
    partition = setting.per_message(
        "The partition's number. Numbers beyond the topic's last start again at 0. Default: Kafka chooses."
    ).check(_partition)
    headers = setting.flag("Passes on the headers of a message from a Kafka source. Default: true.")
    empty_value = setting.choice(
        "What an empty message is sent as. A tombstone deletes its key from a compacted topic.",
        ("tombstone", "empty"),
    )
    max_bytes = setting.integer(
        "The largest message, with its key and headers. Lower it for a topic that takes less.",
        minimum=1,
        maximum=LARGEST_MESSAGE,
    ).default(LARGEST_MESSAGE)
    relays = Derived[bool](False)
    """Its messages can come from a Kafka source."""
    has_other_attributes = Derived[bool](False)
    """Its messages can have passed an element that is not Kafka."""


class KafkaDestination(DestinationKind[ProducerSettings]):
    """Sends each message to a topic, and waits until all in-sync replicas have it.

    Each record becomes one Kafka message, in order and without its newline. `${msg:…}` is read from each
    record. A message that does not hold records is sent whole.

    A message from a Kafka source keeps its key, unless `key` gives another, and its headers. Both arrive byte
    for byte, though the headers may change order. Messages that were joined have no headers.

    These are failures:

    - A message that is too large, lacks a value, or names an impossible topic or partition.
    - An empty message from a Kafka source, unless `empty_value` is set. Only NiFi 1.25 to 1.28 can tell it
      from a tombstone. `tombstone` needs one of those, or 2.2 or later.
    - A message that repeats a header, or has a header with a reserved name, such as `filename`, `path`,
      `uuid`, `error` or `kafka.…`. NiFi 1.x cannot detect these. On 1.x, set `headers: false`, or set
      `headers: true` to confirm that no message has such a header.
    - A key that this NiFi cannot send. 2.0 sends none, and 2.4 and later send only UTF-8 text.

    Anything else that Kafka refuses is retried, and `status` names the likely cause.

    Without `ssl_context`, TLS trusts the authorities that NiFi's Java does.
    """

    name = "Kafka"
    splits_records = True
    components: ClassVar = {"PublishKafka": "PublishKafka", "PublishKafka_2_6": "PublishKafka"}
    example = """name: ledger
bootstrap_servers: kafka.example.org:9093
topic: ledger
key: ${msg:Detail.BT_IN.DESCRIPTION:-none}
sasl_mechanism: SCRAM-SHA-512
sasl_username: flow
sasl_password: ${env:KAFKA_PASSWORD}"""

    def describe(self, settings: ProducerSettings) -> str:
        servers = ", ".join(settings.bootstrap_servers)
        return f"Sends each message or record to the topic {settings.topic} of Kafka at {servers}."

    def check(self, settings: ProducerSettings) -> Iterator[Diagnostic]:
        return check_security(settings)

    def likely_cause(self, error: str) -> tuple[str, str] | None:
        return kafka.likely_cause(error)

    def compiled(self, settings: ProducerSettings, context: CompileContext) -> ProducerSettings:
        before = [step for step in context.upstream(context.step) if step.kind.role is not Role.ALTERATION]
        of_kafka = [step for step in before if isinstance(step.settings, KafkaSettings)]
        relays = any(step.kind.role is Role.SOURCE for step in of_kafka)
        return settings.replace(relays=relays, has_other_attributes=len(of_kafka) < len(before))

    def can_replace(self, settings: ProducerSettings) -> bool:
        return bool(settings.relays or (settings.key and settings.key.parts))

    def simulate(
        self, settings: ProducerSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        for attributes, content in messages:
            if gets is Content.RECORDS or attributes.get("mime.type") == _RECORDS:
                lines = (b"".join(line).rstrip(b"\r\n") for line in split_lines(content, 1))
                yield from (Result(attributes, [line]) for line in lines if line)
            else:
                yield Result(attributes, content)

    def build(self, settings: ProducerSettings, group: StepGroup) -> None:
        given = {"topic": settings.topic, "key": settings.key, "partition": settings.partition}
        address = {name: text for name, text in given.items() if text and text.parts}
        lookups = [lookup for text in address.values() for lookup in text.lookups]
        keeps_key = address.get("key", _OWN_KEY) == _OWN_KEY
        _refuse_what_nifi_cannot_send(settings, group, "key" in address)
        headers = _header_pattern(settings, lookups)
        group.add("kafka/split", is_records=ALWAYS if group.surroundings.gets_records else _IS_RECORDS)
        group.read_fields(lookups)
        own_key = {"key": NifiExpression(f"${{{kafka_attributes.key_bytes()}}}")} if keeps_key else {}
        group.add("kafka/address", **(address | own_key))
        _add_tidying(settings, group, keeps_key, headers)
        faults = {
            **{fault: argument(why) for fault, why in missing_values(lookups)},
            **{fault: argument(why) for fault, why in _changes(settings, group.target, keeps_key, headers)},
            **_impossible(address, settings.max_bytes, keeps_key, headers),
        }
        _add_check(group, faults)
        is_fixed = not address["topic"].lookups
        topic = address["topic"] if is_fixed else NifiExpression(f"${{{_TOPIC}}}")
        values: dict[str, Any] = {
            **kafka.add_connection(settings, group, {"topic": topic}),
            "reason": _REFUSED,
            "outage": "true" if is_fixed else "false",
            "client_settings": _IN_ORDER,
            "headers": headers,
        }
        if "partition" in address:
            values |= {"partitioner": _partitioner(group.target), "partition": _HASHING_TO_PARTITION}
        _add_publishers(group, keeps_key, values)


def _has_tombstones(target: Target) -> bool:
    return (1, 25) <= target.version < (2,) or target.version >= (2, 2)


def _refuse_what_nifi_cannot_send(settings: ProducerSettings, group: StepGroup, has_key: bool) -> None:
    version = ".".join(map(str, group.target.version))
    if has_key and group.target.version[:2] == (2, 0):
        raise DcniosError(
            f"'{group.name}' has a 'key', and NiFi {version} sends none. Upgrade it to 2.1 or later."
        )
    if settings.relays and settings.headers is None and group.target.is_1x:
        raise DcniosError(
            f"'{group.name}' passes Kafka headers on, and NiFi {version} would leave out one whose name is "
            "repeated, or is a name such as 'filename' that NiFi uses. If no message has such a header, set "
            "'headers: true'. Otherwise set 'headers: false', or upgrade NiFi to 2.1 or later."
        )
    if settings.empty_value == "tombstone" and not _has_tombstones(group.target):
        raise DcniosError(
            f"'{group.name}' has 'empty_value: tombstone', and NiFi {version} cannot send a tombstone. "
            "Upgrade it to 1.25 or later, or to 2.2 or later."
        )


def _header_pattern(settings: ProducerSettings, lookups: list[Lookup]) -> str | None:
    """Return which attributes become headers. One that a retry needs again cannot be removed, nor sent."""
    if settings.headers is False or not settings.relays:
        return None
    needed = [each.key for each in lookups if each.source == "attr" and settings.has_other_attributes]
    return kafka_attributes.header_pattern(needed)


def _add_tidying(settings: ProducerSettings, group: StepGroup, keeps_key: bool, headers: str | None) -> None:
    unwanted = kafka_attributes.foreign_attributes(headers) if headers else "literal('')"
    if headers and group.surroundings.ordered and group.target.is_1x:
        # In packing a batch, NiFi 1.x would copy this to `content-type`, which is sent as a header.
        unwanted += ":append('|mime[.]type')"
    if keeps_key:  # An empty key is not the same as none.
        unwanted += f":append(${{kafka.key:isNull():ifElse('|{_KEY}', '')}})"
    tombstone = {"tombstone": "true", "empty": "false"}.get(settings.empty_value or "")
    group.add("kafka/tidy", unwanted=f"${{{unwanted}:toString()}}", tombstone=tombstone)
    if headers:
        group.add("kafka/count-headers", attributes=kafka_attributes.header_count(headers))


def _changes(
    settings: ProducerSettings, target: Target, keeps_key: bool, headers: str | None
) -> Iterator[tuple[str, str]]:
    """Yield the conditions under which NiFi would send a changed message, and their reasons."""
    if not settings.empty_value and not (target.is_1x and _has_tombstones(target)):
        yield "fileSize:equals(0):and(${kafka.offset:notNull()})", _EMPTY
    if headers:
        yield kafka_attributes.LACKS_HEADERS, _LOST_HEADERS
    if keeps_key and target.version[:2] == (2, 0):
        yield (
            "kafka.key:notNull()",
            "This message has a key, and NiFi 2.0 sends none. Upgrade it to 2.1 or later.",
        )
    if keeps_key and target.version >= (2, 4):
        advice = "Give the destination a 'key', and retry this message."
        yield (
            kafka_attributes.IS_BINARY_KEY,
            f"NiFi 2.4 and later cannot send a key that is not UTF-8 text. {advice}",
        )


def _add_publishers(group: StepGroup, keeps_key: bool, values: dict[str, Any]) -> None:
    template, key = kafka.client_template("publish", group), _key_values(group.target, keeps_key)
    first = "PublishKafka"
    if keeps_key and group.target.is_1x:
        first = "Find binary keys"
        group.add("kafka/binary-keys-1x", is_binary=f"${{{kafka_attributes.IS_BINARY_KEY}}}")
    if group.surroundings.ordered:
        group.deliver_from(first, _BATCH, _BATCH_BYTES)
    else:
        group.add("kafka/batching")
    group.add(template, name="PublishKafka", **values, **key)
    if not group.surroundings.ordered:
        group.add_beside(template, name="Publish alone", **values, **key)
    if keeps_key and group.target.is_1x:
        in_hex = {"key": "${kafka.key:substring(2)}", "key_encoding": "hex"}
        group.add_beside(template, name="Publish with binary key", **values, **in_hex)


def _key_values(target: Target, keeps_key: bool) -> dict[str, str]:
    """Return where a publisher finds the key. Without that, it sends `kafka.key` as UTF-8.

    The first releases of NiFi 2 want the name of an attribute, and take any character set as its encoding.
    """
    if (2,) <= target.version < (2, 4):
        return {"key": _KEY, "key_encoding": kafka_attributes.BYTES} if keeps_key else {"key": _KEY}
    return {} if keeps_key else {"key": f"${{{_KEY}}}"}


def _partitioner(target: Target) -> str:
    inner = "$" if target.is_1x else "."
    return f"org.apache.nifi.processors.kafka.pubsub.Partitioners{inner}ExpressionLanguagePartitioner"


def _impossible(
    address: dict[str, Text], max_bytes: int, keeps_key: bool, headers: str | None
) -> dict[str, str]:
    def naming(what: str, attribute: str, rule: str) -> str:
        before, after = argument(f"The {what} would be '"), argument(f"'. {rule}")
        return f"${{{attribute}:replaceNull(''):prepend({before}):append({after})}}"

    as_bytes = "" if keeps_key else ":urlEncode():replaceAll('%..', '.')"
    size = f"fileSize:plus(${{{_KEY}:replaceNull(''){as_bytes}:length()}})"
    if headers:
        size += f":plus(${{{kafka_attributes.HEADER_BYTES}}})"
    too_large = argument(
        f" bytes with its key{' and headers' if headers else ''}, and at most {max_bytes} fit."
    )
    faults = {
        f"{_TOPIC}:matches({argument(TOPIC_NAME)}):not()": naming("topic", _TOPIC, TOPIC_RULE),
        f"{size}:gt({max_bytes})": f"${{{size}:toString():prepend('This message has '):append({too_large})}}",
    }
    if "partition" in address:
        is_odd = f"{_PARTITION}:matches('{_PARTITION_NUMBER}'):not()"
        faults[is_odd] = naming("partition", _PARTITION, _PARTITION_RULE)
    return faults


def _add_check(group: StepGroup, faults: dict[str, str]) -> None:
    """Fail a message with the reason of the first condition in `faults` that holds."""
    reason = "''"
    for fault, why in reversed(faults.items()):
        reason = f"${{{fault}:ifElse({why}, {reason})}}"
    group.add(
        "parts/guard",
        name="Check values",
        condition=none_of(faults),
        reason=NifiExpression(reason),
    )


KIND = KafkaDestination()
