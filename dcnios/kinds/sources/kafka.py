"""The Kafka source, which reads topics as a consumer group."""

import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.destinations.kafka import ProducerSettings
from dcnios.kinds.shared import kafka, kafka_attributes
from dcnios.kinds.shared.checks import check_pattern
from dcnios.kinds.shared.kafka import TOPIC_NAME, TOPIC_RULE, KafkaSettings, check_security
from dcnios.workflow import setting
from dcnios.workflow.model import CompileContext, Diagnostic, SourceKind
from dcnios.workflow.setting import Derived


def _is_pattern(topic: str) -> bool:
    return bool(re.search(r"[*+?|^$\\()\[{]", topic))


def _topic(text: str) -> str:
    if _is_pattern(text):
        # Python lacks these two of Java's forms.
        check_pattern(re.sub(r"\\[pP]\{\w+\}|\\Q.*?\\E", "x", text))
        return text
    names = [name.strip() for name in text.split(",")]
    if not all(re.fullmatch(TOPIC_NAME, name) for name in names):
        raise ValueError(TOPIC_RULE)
    return ",".join(names)


class ConsumerSettings(KafkaSettings):
    bootstrap_servers = KafkaSettings.bootstrap_servers
    topic = (
        setting.text("A topic, several separated by commas, or a regular expression.")
        .check(_topic)
        .required()
    )
    group_id = setting.text("The consumer group.").required()
    start_from = setting.choice("Where a group with no offset starts.", ("earliest", "latest")).default(
        "earliest"
    )
    separate_by_key = setting.flag("Joins the messages of one poll that have the same key.").default(False)
    message_demarcator = setting.text("The text to put between joined messages.")
    reads_headers = Derived[bool](False)


class KafkaSource(SourceKind[ConsumerSettings]):
    """Makes a message of each Kafka message.

    The group's offsets are committed only once NiFi has stored the message. After a crash, some messages may
    come twice. With `separate_by_key` on NiFi 2, the last ones may also come twice after a `stop`.

    The attributes `kafka.topic`, `kafka.partition`, `kafka.offset` and `kafka.key` say where each message
    came from. A key that is not UTF-8 text is given in hexadecimal, like `0x000000c8`.

    A new group reads all that the topic still holds. `start_from: latest` can lose messages. In each
    partition where the group has no offset, it skips all that was sent before the source connected. That
    includes partitions that are added later.

    `status` asks Kafka about each topic that is given by name, and takes 15 seconds if one is missing.

    Without `ssl_context`, TLS trusts the authorities that NiFi's Java does.
    """

    name = "Kafka"
    flat = ("Kafka",)
    can_fail = False
    components: ClassVar = {"ConsumeKafka": "Read topics", "ConsumeKafka_2_6": "Read topics"}
    example = """name: readings
bootstrap_servers: kafka.example.org:9093
topic: readings
group_id: dcnios
sasl_username: flow
sasl_password: ${env:KAFKA_PASSWORD}"""

    def describe(self, settings: ConsumerSettings) -> str:
        servers = ", ".join(settings.bootstrap_servers)
        return f"Reads {settings.topic} from Kafka at {servers}, in the group {settings.group_id}."

    def check(self, settings: ConsumerSettings) -> Iterator[Diagnostic]:
        yield from check_security(settings)
        if settings.separate_by_key and not settings.message_demarcator:
            yield Diagnostic("separate_by_key", "This has no effect without 'message_demarcator'.", "warning")
        if settings.message_demarcator and not settings.separate_by_key:
            yield Diagnostic("message_demarcator", "This is used only with 'separate_by_key'.", "warning")

    def likely_cause(self, error: str) -> tuple[str, str] | None:
        return kafka.likely_cause(error)

    def compiled(self, settings: ConsumerSettings, context: CompileContext) -> ConsumerSettings:
        """Read headers only if they are passed on, since one without a value stops NiFi's consumer."""
        later = (step.settings for step in context.downstream(context.step))
        is_needed = any(isinstance(each, ProducerSettings) and each.headers is not False for each in later)
        return settings.replace(reads_headers=is_needed)

    def build(self, settings: ConsumerSettings, group: StepGroup) -> None:
        joins = settings.separate_by_key and settings.message_demarcator
        headers = kafka_attributes.header_pattern() if settings.reads_headers and not joins else None
        is_pattern = _is_pattern(settings.topic)
        topics = {} if is_pattern else {name: name for name in settings.topic.split(",")}
        group.add(
            kafka.client_template("consume", group),
            **kafka.add_connection(settings, group, topics),
            group_id=settings.group_id,
            topic=settings.topic,
            topic_format="pattern" if is_pattern else "names",
            start_from=settings.start_from,
            headers=headers,
            strategy="DEMARCATOR" if joins else "FLOW_FILE",
            demarcator=settings.message_demarcator if joins else None,
            separate_by_key="true" if joins else "false",
        )
        if headers:
            group.add("kafka/list-headers", pattern=headers)
        group.add(
            "kafka/read-key",
            attributes=kafka_attributes.source_attributes(bool(headers)),
            unwanted=kafka_attributes.source_leftovers(),
        )
        group.add("parts/stamp")


KIND = KafkaSource()
