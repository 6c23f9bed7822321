"""These classes read and change an SQS queue, and the notifications that a bucket sends to it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_plus, urlsplit

from dcnios.flow.marks import ResourceRecord
from dcnios.flow.text import short_hash
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.account import DENIED, NO_QUEUE, Account, Json, once_settled
from dcnios.workflow.model import Step
from dcnios.workflow.resources import Owner

PROVIDER = "aws"
OWNER_TAG = "dcnios-owner"
PREFIX = "dcnios"
QUEUES = "QueueConfigurations"
CREATED = "s3:ObjectCreated:*"

_LONGEST_RETENTION = 14 * 24 * 3600
_DELETED_RECENTLY = ("QueueDeletedRecently", "AWS.SimpleQueueService.QueueDeletedRecently")
_MOST_TEST_EVENTS = 10


def owner_tag(owner: Owner) -> str:
    return PREFIX + owner.workflow + owner.nifi


@dataclass
class Feed:
    """This names the queue that one source reads, and the bucket that writes to it, if any."""

    element: str
    region: str
    endpoint: str
    queue: str
    bucket: str
    url: str = ""
    """It is empty until the queue is found or made."""

    @classmethod
    def of_step(cls, step: Step) -> "Feed":
        settings: keys.QueueSettings = step.settings
        place = settings.used_region, settings.used_endpoint or ""
        return cls(step.name, *place, settings.queue, settings.watched.bucket)

    @classmethod
    def of_record(cls, record: ResourceRecord) -> "Feed":
        return cls(**{key: record.get(key, "") for key in cls.__dataclass_fields__})

    def record(self) -> ResourceRecord:
        return {"provider": PROVIDER, **{key: value for key, value in asdict(self).items() if value}}

    def __str__(self) -> str:
        return f"queue {self.queue}" + (f" of bucket {self.bucket}" if self.bucket else "")

    def account(self, access_keys: tuple[str, str] | None) -> Account:
        return Account(f"'{self.element}', {self}", self.region, self.endpoint or None, access_keys)

    def look_up(self, account: Account) -> None:
        found = account.find(NO_QUEUE, "sqs", "get_queue_url", QueueName=self.queue)
        self.url = found["QueueUrl"] if found else ""

    def has_queue_of(self, other: "Feed") -> bool:
        """Compare the account and the name, since one service may be reached at several addresses."""
        return (self.region, urlsplit(self.url).path) == (other.region, urlsplit(other.url).path)

    def label(self, owner: Owner) -> str:
        """Return the id of our notification, and of our statement in the queue's policy."""
        return owner_tag(owner) + self.label_ending

    @property
    def label_ending(self) -> str:
        return short_hash(f"{self.region} {self.queue} {self.bucket}")


class KeyFilter(NamedTuple):
    prefix: str
    suffix: str

    @classmethod
    def of(cls, entry: Json) -> "KeyFilter":
        rules = entry.get("Filter", {}).get("Key", {}).get("FilterRules", [])
        values = {rule["Name"].lower(): unquote_plus(rule.get("Value") or "") for rule in rules}
        return cls(values.get("prefix", ""), values.get("suffix", ""))

    def overlaps(self, other: "KeyFilter") -> bool:
        starts = self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)
        return starts and (self.suffix.endswith(other.suffix) or other.suffix.endswith(self.suffix))

    def __str__(self) -> str:
        return f"{self.prefix}*{self.suffix}"


def new_entry(label: str, queue_arn: str, keys: KeyFilter) -> Json:
    rules = [
        {"Name": name, "Value": quote_plus(text, safe="/")} for name, text in keys._asdict().items() if text
    ]
    limits = {"Filter": {"Key": {"FilterRules": rules}}} if rules else {}
    return {"Id": label, "QueueArn": queue_arn, "Events": [CREATED], **limits}


def about_new_objects(configuration: Json) -> Iterator[Json]:
    for section in (QUEUES, "TopicConfigurations", "LambdaFunctionConfigurations"):
        for entry in configuration.get(section, []):
            if any(event.startswith(CREATED.removesuffix("*")) for event in entry["Events"]):
                yield entry


def delivers(entry: Json, queue_arn: str, keys: KeyFilter) -> bool:
    return entry.get("QueueArn") == queue_arn and CREATED in entry["Events"] and KeyFilter.of(entry) == keys


def without(configuration: Json, is_ours: Callable[[str], bool]) -> Json:
    kept = [entry for entry in configuration.get(QUEUES, []) if not is_ours(entry.get("Id", ""))]
    return {**configuration, QUEUES: kept}


class SqsQueue:
    def __init__(self, feed: Feed, account: Account) -> None:
        self.feed = feed
        self.account = account
        self._attributes: Json = {}

    def read(self) -> bool:
        """Read the queue's attributes, and return whether it exists."""
        found = self.feed.url and self.account.find(
            NO_QUEUE, "sqs", "get_queue_attributes", QueueUrl=self.feed.url, AttributeNames=["All"]
        )
        self._attributes = found["Attributes"] if found else {}
        return bool(found)

    @property
    def arn(self) -> str:
        return str(self._attributes.get("QueueArn", ""))

    @property
    def statements(self) -> list[Json]:
        found = self._policy.get("Statement", [])
        return found if isinstance(found, list) else [found]

    @property
    def messages(self) -> int:
        """Count the messages that are waiting, being read or delayed."""
        sorts = ("", "NotVisible", "Delayed")
        return sum(int(self._attributes.get(f"ApproximateNumberOfMessages{sort}", 0)) for sort in sorts)

    def owner(self) -> str:
        """A caller who may only consume from a queue cannot read its tags."""
        found = self.account.find(DENIED, "sqs", "list_queue_tags", QueueUrl=self.feed.url)
        return str((found or {}).get("Tags", {}).get(OWNER_TAG, ""))

    def create(self, owner: str) -> None:
        attributes = {"MessageRetentionPeriod": str(_LONGEST_RETENTION)}
        if self.feed.queue.endswith(".fifo"):
            attributes["FifoQueue"] = "true"
        request = {"QueueName": self.feed.queue, "Attributes": attributes, "tags": {OWNER_TAG: owner}}
        self.feed.url = once_settled(
            lambda: self.account.call("sqs", "create_queue", **request),
            lambda refusal: refusal.code in _DELETED_RECENTLY,
        )["QueueUrl"]
        self._attributes = once_settled(
            lambda: self._call("get_queue_attributes", AttributeNames=["All"]),
            lambda refusal: refusal.code in NO_QUEUE,
        )["Attributes"]

    def replace_statements(self, is_ours: Callable[[str], bool], new: Sequence[Json] = ()) -> None:
        self.read()
        statements = [*(each for each in self.statements if not is_ours(each.get("Sid", ""))), *new]
        policy = json.dumps({"Version": "2012-10-17", **self._policy, "Statement": statements})
        self._call("set_queue_attributes", Attributes={"Policy": policy if statements else ""})

    def delete_if_empty(self) -> bool:
        """S3's test events do not count. The counts lag, so this also asks for a message."""
        self.read()
        if self.messages > _MOST_TEST_EVENTS:
            return False
        seen: list[Json] = []
        while all(map(_is_test_event, seen)) and len(seen) <= _MOST_TEST_EVENTS and (more := self._receive()):
            seen += more
        if all(map(_is_test_event, seen)) and self.messages <= len(seen) <= _MOST_TEST_EVENTS:
            self._call("delete_queue")
            return True
        for message in seen:
            receipt = {"ReceiptHandle": message["ReceiptHandle"]}
            if _is_test_event(message):
                self._call("delete_message", **receipt)
            else:
                self._call("change_message_visibility", **receipt, VisibilityTimeout=0)
        return False

    @property
    def _policy(self) -> Json:
        policy: Json = json.loads(self._attributes.get("Policy") or "{}")
        return policy

    def _receive(self) -> list[Json]:
        # Only a request that waits asks all of SQS's servers.
        answer = self._call(
            "receive_message", MaxNumberOfMessages=10, WaitTimeSeconds=1, VisibilityTimeout=60
        )
        return list(answer.get("Messages", []))

    def _call(self, operation: str, **arguments: object) -> Json:
        return self.account.call("sqs", operation, QueueUrl=self.feed.url, **arguments)


def _is_test_event(message: Json) -> bool:
    try:
        return bool(json.loads(message["Body"])["Event"] == "s3:TestEvent")
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
