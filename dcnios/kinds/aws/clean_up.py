"""Decides what of ours to remove from AWS. Only the changes that it returns write anything."""

from collections.abc import Sequence
from functools import partial

from dcnios.flow.marks import ResourceRecord
from dcnios.kinds.aws import notifications
from dcnios.kinds.aws.account import Json
from dcnios.kinds.aws.feed import Feed, owner_tag
from dcnios.kinds.aws.notifications import QUEUES
from dcnios.kinds.aws.queue import Queue
from dcnios.workflow.resources import Change, Owner, Survey

_LEFT = "left"
"""In the record of a queue that held messages. Its messages are not looked at a second time."""


class CleanUp:
    def __init__(self, owner: Owner, record: ResourceRecord, access_keys: tuple[str, str] | None) -> None:
        self._owner = owner
        self._record = record
        self._feed = Feed.of_record(record)
        self._account = self._feed.account(access_keys)
        self._queue = Queue(self._feed, self._account)
        self._label = self._feed.label(owner)
        self._survey = Survey()

    def survey(self, in_use: Sequence[Feed]) -> Survey:
        feed = self._feed
        if not feed.url:
            feed.look_up(self._account)
        sharing = [each for each in in_use if each.has_queue_of(feed)]
        if any(each.bucket == feed.bucket for each in sharing):
            return self._survey
        entries = self._read_notifications().get(QUEUES, [])
        if any(entry.get("Id") == self._label for entry in entries):
            self._add(Change(f"- notification of bucket {feed.bucket}", self._remove_notification))
        if not self._queue.read():
            if "url" in self._record:
                self._survey.notes.append(f"The queue {feed.url} is gone, or hidden from these credentials.")
            return self._survey
        if any(statement.get("Sid") == self._label for statement in self._queue.statements):
            text = f"- permission for bucket {feed.bucket} to write to {feed.queue}"
            self._add(Change(text, partial(self._queue.replace_statements, self._label.__eq__)))
        if not sharing:
            senders = (entry for entry in entries if entry["QueueArn"] == self._queue.arn)
            self._consider_queue([entry.get("Id") for entry in senders if entry.get("Id") != self._label])
        return self._survey

    def _consider_queue(self, other_senders: Sequence[str]) -> None:
        if self._queue.owner() != owner_tag(self._owner):
            self._survey.notes.append(self._left("it is not tagged as this deployment's"))
        elif other_senders:
            self._survey.notes.append(self._left(f"the notification '{other_senders[0]}' still sends to it"))
        elif any(statement.get("Sid") != self._label for statement in self._queue.statements):
            self._survey.notes.append(self._left("its policy lets somebody else use it"))
        elif self._queue.messages and _LEFT in self._record:
            self._survey.notes.append(self._keep_for_its_messages())
        else:
            self._add(
                Change(f"- SQS queue {self._feed.queue}", self._remove_queue, ", unless it holds messages")
            )

    def _remove_queue(self) -> str | None:
        return None if self._queue.delete_if_empty() else self._keep_for_its_messages()

    def _keep_for_its_messages(self) -> str:
        self._survey.records.append({**self._record, _LEFT: "holds messages"})
        return self._left("it holds messages. Remove it once you have read them")

    def _left(self, reason: str) -> str:
        return f"Left the SQS queue {self._feed.queue}, because {reason}."

    def _read_notifications(self) -> Json:
        operation, bucket = "get_bucket_notification_configuration", self._feed.bucket
        return (
            self._account.find(("NoSuchBucket",), "s3", operation, Bucket=bucket) if bucket else None
        ) or {}

    def _remove_notification(self) -> None:
        self._account.call(
            "s3",
            "put_bucket_notification_configuration",
            Bucket=self._feed.bucket,
            NotificationConfiguration=notifications.without(self._read_notifications(), self._label.__eq__),
            # Somebody else's broken destination must not keep ours in place.
            SkipDestinationValidation=True,
        )

    def _add(self, change: Change) -> None:
        self._survey.changes.append(change)
