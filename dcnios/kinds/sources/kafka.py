import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.brokers import SECURITY, SERVERS, TOPIC_NAME, TOPIC_RULE, add_client, check_security
from dcnios.kinds.patterns import check_pattern
from dcnios.workflow.fields import Choice, Field, Flag
from dcnios.workflow.model import Kind, Objection, Role, Settings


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


class KafkaSource(Kind):
    """Makes a message of each Kafka message.

    The group's offsets move on only once NiFi has stored the message. After a crash, some messages may come
    twice. The attributes `kafka.topic`, `kafka.partition`, `kafka.offset` and `kafka.key` say where each
    came from.

    With `start_from: latest`, a partition in which the group has no offset is read from where it ends when
    the source first reaches it. So it misses what is sent in the seconds after the first `start`, and the
    first messages of a partition or matching topic that is added later. Most releases of NiFi store no
    offset in a partition before a message from it, so until then it also misses what is sent while the source
    is stopped. `earliest` misses nothing, and has a new group read all that the topic still holds.

    Without `ssl_context`, TLS trusts the authorities that NiFi's Java does.
    """

    role = Role.SOURCE
    name = "Kafka"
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
            "start_from", "Where a group with no offset starts.", ("latest", "earliest"), default="latest"
        ),
        *SECURITY,
        Flag("separate_by_key", "Joins the messages of one poll that have the same key.", default=False),
        Field("message_demarcator", "What stands between the joined messages."),
    )
    components: ClassVar = {"ConsumeKafka": "ConsumeKafka", "ConsumeKafka_2_6": "ConsumeKafka"}
    example = """name: readings
bootstrap_servers: kafka.example.org:9093
topic: readings
group_id: dcnios
start_from: earliest
sasl_username: flow
sasl_password: ${env:KAFKA_PASSWORD}"""

    def describe(self, settings: Settings) -> str:
        servers = ", ".join(settings["bootstrap_servers"])
        return f"Reads {settings['topic']} from Kafka at {servers}, in the group {settings['group_id']}."

    def check(self, settings: Settings) -> Iterator[Objection]:
        yield from check_security(settings)
        if settings["separate_by_key"] and not settings["message_demarcator"]:
            yield Objection("separate_by_key", "This has no effect without 'message_demarcator'.", "warning")
        if settings["message_demarcator"] and not settings["separate_by_key"]:
            yield Objection("message_demarcator", "This is used only with 'separate_by_key'.", "warning")

    def build(self, settings: Settings, group: StepGroup) -> None:
        joins = settings["separate_by_key"] and settings["message_demarcator"]
        add_client(
            "kafka/consume",
            settings,
            group,
            group_id=settings["group_id"],
            topic=settings["topic"],
            topic_format="pattern" if _is_pattern(settings["topic"]) else "names",
            start_from=settings["start_from"],
            strategy="DEMARCATOR" if joins else "FLOW_FILE",
            demarcator=settings["message_demarcator"] if joins else None,
            separate_by_key="true" if joins else "false",
        )
        group.add("parts/stamp")


KIND = KafkaSource()
