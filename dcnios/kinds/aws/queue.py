"""One SQS queue as it is in AWS."""

import json
from collections.abc import Callable, Sequence

from dcnios.kinds.aws.account import DENIED, NO_QUEUE, Account, Json, once_settled
from dcnios.kinds.aws.feed import OWNER_TAG, Feed

_LONGEST_RETENTION = 14 * 24 * 3600
_DELETED_RECENTLY = ("QueueDeletedRecently", "AWS.SimpleQueueService.QueueDeletedRecently")
_MOST_TEST_EVENTS = 10


class Queue:
    def __init__(self, feed: Feed, account: Account) -> None:
        self.feed = feed
        self.account = account
        self._attributes: Json = {}

    def read(self) -> bool:
        """Returns whether it exists."""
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
        """Waiting, being read, or delayed."""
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
