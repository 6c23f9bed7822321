"""Decides what AWS lacks for a workflow's sources. Only the changes that it returns write anything."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

from dcnios.errors import DcniosError
from dcnios.kinds.aws import keys, notifications
from dcnios.kinds.aws.account import Json, once_settled
from dcnios.kinds.aws.feed import PREFIX, Feed, owner_tag
from dcnios.kinds.aws.notifications import QUEUES, KeyFilter
from dcnios.kinds.aws.queue import Queue
from dcnios.workflow.model import Step
from dcnios.workflow.resources import Change, Owner, Survey


class _Subscription(NamedTuple):
    queue: Queue
    keys: KeyFilter


class SetUp:
    """What a workflow of the same name made from another NiFi is somebody else's."""

    def __init__(self, owner: Owner, survey: Survey) -> None:
        self._owner = owner
        self._survey = survey

    def add(self, sources: Sequence[Step]) -> None:
        buckets: dict[tuple[str, str], list[_Subscription]] = {}
        for step in sources:
            queue = self._add_queue(step)
            if queue.feed.bucket:
                wanted = KeyFilter(step.settings["prefix"] or "", step.settings["suffix"] or "")
                place = queue.feed.endpoint, queue.feed.bucket
                buckets.setdefault(place, []).append(_Subscription(queue, wanted))
        for subscriptions in buckets.values():
            self._add_bucket(subscriptions)

    def _add_queue(self, step: Step) -> Queue:
        feed = Feed.of_step(step)
        queue = Queue(feed, feed.account(keys.keys_of(step.settings)))
        feed.look_up(queue.account)
        record, tag = feed.record(), owner_tag(self._owner)
        settings = {**self._survey.settings[step.name], "queue_url": feed.url}
        self._survey.records.append(record)
        self._survey.settings[step.name] = settings

        def create() -> None:
            queue.create(tag)
            record["url"] = settings["queue_url"] = feed.url

        if not queue.read():
            self._survey.changes.append(Change(f"+ SQS queue {feed.queue}", create))
        if feed.bucket and any(map(_lets_anyone_in, queue.statements)):
            self._survey.notes.append(
                f"warning: The policy of queue {feed.queue} lets anyone send to it. DCNiOS did not write "
                f"that statement and leaves it. Narrow it to the bucket {feed.bucket}."
            )
        return queue

    def _add_bucket(self, subscriptions: Sequence[_Subscription]) -> None:
        for one, other in combinations(subscriptions, 2):
            if one.keys.overlaps(other.keys):
                raise DcniosError(
                    f"'{one.queue.feed.element}' and '{other.queue.feed.element}' take the same objects of "
                    f"bucket {one.queue.feed.bucket}, which S3 does not allow. Give them different prefixes "
                    "or suffixes."
                )
        queue = subscriptions[0].queue
        configuration = _read_notifications(queue)
        others = list(notifications.about_new_objects(notifications.without(configuration, self._is_ours)))
        needed = [each for each in subscriptions if not _is_served(each, others)]
        for each in needed:
            self._add_permission(each.queue)
        ours = {
            each["Id"]: each for each in configuration.get(QUEUES, []) if self._is_ours(each.get("Id", ""))
        }
        wanted = {each.queue.feed.label(self._owner): each for each in needed}
        if ours.keys() != wanted.keys() or not all(
            notifications.delivers(ours[label], each.queue.arn, each.keys) for label, each in wanted.items()
        ):
            routes = ", ".join(f"{each.keys} to {each.queue.feed.queue}" for each in subscriptions)
            text = f"{'~' if ours else '+'} notification of bucket {queue.feed.bucket}: {routes}"
            self._survey.changes.append(Change(text, partial(self._write_notifications, queue, wanted)))

    def _add_permission(self, queue: Queue) -> None:
        def is_for_this_bucket(label: str) -> bool:
            return self._is_ours(label) and label.endswith(queue.feed.label_ending)

        if not queue.arn or self._statement(queue) not in queue.statements:
            self._survey.changes.append(
                Change(
                    f"+ permission for bucket {queue.feed.bucket} to write to {queue.feed.queue}",
                    lambda: queue.replace_statements(is_for_this_bucket, [self._statement(queue)]),
                )
            )

    def _statement(self, queue: Queue) -> Json:
        _, partition, _, _, account_id, _ = queue.arn.split(":")
        return {
            "Sid": queue.feed.label(self._owner),
            "Effect": "Allow",
            "Principal": {"Service": "s3.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": queue.arn,
            "Condition": {
                "ArnLike": {"aws:SourceArn": f"arn:{partition}:s3:::{queue.feed.bucket}"},
                "StringEquals": {"aws:SourceAccount": account_id},
            },
        }

    def _write_notifications(self, queue: Queue, wanted: dict[str, _Subscription]) -> None:
        """In one request, so that no event falls between an old notification and its successor."""

        def write() -> Json:
            configuration = notifications.without(_read_notifications(queue), self._is_ours)
            for label, each in wanted.items():
                configuration[QUEUES].append(notifications.new_entry(label, each.queue.arn, each.keys))
            return queue.account.call(
                "s3",
                "put_bucket_notification_configuration",
                Bucket=queue.feed.bucket,
                NotificationConfiguration=configuration,
                ExpectedBucketOwner=queue.arn.split(":")[4],
            )

        once_settled(write, lambda refusal: "Unable to validate" in str(refusal))

    def _is_ours(self, label: str) -> bool:
        return label.startswith(owner_tag(self._owner))


def _read_notifications(queue: Queue) -> Json:
    return queue.account.call("s3", "get_bucket_notification_configuration", Bucket=queue.feed.bucket)


def _is_served(wanted: _Subscription, others: Sequence[Json]) -> bool:
    """Whether somebody else's notification already does the job. Raises if one is in the way."""
    feed, arn = wanted.queue.feed, wanted.queue.arn
    for entry in others:
        label, theirs = entry.get("Id", ""), KeyFilter.of(entry)
        found = f"'{feed.element}': bucket {feed.bucket} has the notification '{label}' for {theirs}"
        if entry.get("QueueArn") == arn and label.startswith(PREFIX) and label.isalnum():
            raise DcniosError(
                f"{found}, by which another workflow reads the queue {feed.queue}, on this NiFi or another. "
                "Each would get only some of the events. Delete that workflow or its notification, or give "
                "this source its own 'queue_name', and another prefix or suffix."
            )
        if notifications.delivers(entry, arn, wanted.keys):
            return True
        if entry.get("QueueArn") == arn:
            raise DcniosError(
                f"{found}, which sends other events to {feed.queue} than this source asks for "
                f"({wanted.keys}). It is not this workflow's, so it stays. Make the two agree, or remove it."
            )
        if theirs.overlaps(wanted.keys):
            raise DcniosError(
                f"{found}, and S3 allows no second one for {wanted.keys}. It is not this workflow's, so it "
                "stays. Change or remove it, or choose another prefix or suffix. If it sends to a queue "
                "that nothing else reads, give this source that 'queue_name' and the same prefix and suffix."
            )
    return False


def _lets_anyone_in(statement: Json) -> bool:
    is_open = statement.get("Principal") in ("*", {"AWS": "*"}) and not statement.get("Condition")
    return is_open and statement.get("Effect") == "Allow"
