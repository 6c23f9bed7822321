import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.shared import kafka
from dcnios.kinds.shared.checks import check_pattern
from dcnios.kinds.shared.kafka import SECURITY, SERVERS, TOPIC_NAME, TOPIC_RULE, KafkaKind, check_security
from dcnios.workflow.fields import Choice, Field, Flag
from dcnios.workflow.model import CompileContext, Diagnostic, Role, Settings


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


class KafkaSource(KafkaKind):
    """Makes a message of each Kafka message.

    The group's offsets move on only once NiFi has stored the message. After a crash, some messages may come
    twice. The attributes `kafka.topic`, `kafka.partition`, `kafka.offset` and `kafka.key` say where each
    came from. A key that is not UTF-8 text is given in hexadecimal, like `0x000000c8`.

    A new group reads all that the topic still holds. Choose `start_from: latest` only if you can do without
    some messages: in each partition where the group has no offset, even one that is added later, it skips
    whatever was sent before the source got there.

    `status` asks Kafka about each topic that is given by name, and takes 15 seconds if one is missing.

    Without `ssl_context`, TLS trusts the authorities that NiFi's Java does.
    """

    role = Role.SOURCE
    flat = ("Kafka",)
    can_fail = False
    fields = (
        SERVERS,
        Field(
            "topic",
            "A name, several with commas between, or a regular expression.",
            required=True,
            check=_topic,
        ),
        Field("group_id", "The consumer group.", required=True),
        Choice(
            "start_from", "Where a group with no offset starts.", ("earliest", "latest"), default="earliest"
        ),
        *SECURITY,
        Flag("separate_by_key", "Joins the messages of one poll that have the same key.", default=False),
        Field("message_demarcator", "What stands between the joined messages."),
    )
    components: ClassVar = {"ConsumeKafka": "Read topics", "ConsumeKafka_2_6": "Read topics"}
    example = """name: readings
bootstrap_servers: kafka.example.org:9093
topic: readings
group_id: dcnios
sasl_username: flow
sasl_password: ${env:KAFKA_PASSWORD}"""

    def describe(self, settings: Settings) -> str:
        servers = ", ".join(settings["bootstrap_servers"])
        return f"Reads {settings['topic']} from Kafka at {servers}, in the group {settings['group_id']}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        yield from check_security(settings)
        if settings["separate_by_key"] and not settings["message_demarcator"]:
            yield Diagnostic("separate_by_key", "This has no effect without 'message_demarcator'.", "warning")
        if settings["message_demarcator"] and not settings["separate_by_key"]:
            yield Diagnostic("message_demarcator", "This is used only with 'separate_by_key'.", "warning")

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        """Read headers only if they are passed on, since one without a value stops NiFi's consumer."""
        senders = (step for step in setting.downstream(setting.step) if isinstance(step.kind, KafkaKind))
        return {**settings, "reads_headers": any(step.settings["headers"] for step in senders)}

    def build(self, settings: Settings, group: StepGroup) -> None:
        joins = settings["separate_by_key"] and settings["message_demarcator"]
        headers = kafka.header_pattern() if settings.get("reads_headers") and not joins else None
        is_pattern = _is_pattern(settings["topic"])
        topics = {} if is_pattern else {name: name for name in settings["topic"].split(",")}
        group.add(
            kafka.client_template("consume", group),
            **kafka.add_connection(settings, group, topics),
            group_id=settings["group_id"],
            topic=settings["topic"],
            topic_format="pattern" if is_pattern else "names",
            start_from=settings["start_from"],
            headers=headers,
            strategy="DEMARCATOR" if joins else "FLOW_FILE",
            demarcator=settings["message_demarcator"] if joins else None,
            separate_by_key="true" if joins else "false",
        )
        if headers:
            group.add("kafka/list-headers", pattern=headers)
        group.add(
            "kafka/read-key",
            attributes=kafka.source_attributes(bool(headers)),
            unwanted=kafka.source_leftovers(),
        )
        group.add("parts/stamp")


KIND = KafkaSource()
