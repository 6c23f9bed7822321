"""The SQS source, which takes the messages of a queue."""

from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.keys import add_queue_reader
from dcnios.kinds.aws.provider import AWS
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Occupied, SourceKind
from dcnios.workflow.resources import UsesResources


class SqsSettings(keys.QueueSettings):
    queue_name = setting.text("The queue.").check(keys.queue_name).required()

    @property
    def queue(self) -> str:
        return self.queue_name


class SqsSource(UsesResources, SourceKind[SqsSettings]):
    """Takes the messages of an Amazon SQS queue.

    A message leaves the queue once NiFi has stored it. If NiFi dies in between, the message comes again 30
    seconds later. Its attributes are in `sqs.NAME`.

    `apply` creates the queue if it is missing. The new queue keeps messages for 14 days, and has a tag that
    names this deployment. `delete`, or an `apply` that no longer names the queue, removes it only if it has
    that tag and is empty. For this the CLI uses the file's keys, or else your own AWS configuration.
    """

    name = "SQS"
    aliases = ("GetSQS",)
    flat = ("SQS", "GetSQS")
    can_fail = False
    provider = AWS
    components: ClassVar = {"GetSQS": "GetSQS"}
    example = """name: orders
queue_name: orders
AWS_DEFAULT_REGION: eu-west-1
credentials: nifi"""

    def describe(self, settings: SqsSettings) -> str:
        return f"Takes the messages of the SQS queue {settings.queue_name} in {settings.place}."

    def check(self, settings: SqsSettings) -> Iterator[Diagnostic]:
        return keys.check_access(settings)

    def occupies(self, settings: SqsSettings) -> Occupied:
        return Occupied("queue_name", f"the queue {settings.queue_name} in {settings.place}")

    def build(self, settings: SqsSettings, group: StepGroup) -> None:
        add_queue_reader(settings, group)
        group.add("parts/stamp")


KIND = SqsSource()
