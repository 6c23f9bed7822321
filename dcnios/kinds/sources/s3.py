"""The S3 source, which hears of new objects through an SQS queue, or finds them by listing the bucket."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.position import Place, PositionedGroup
from dcnios.flow.schedule import POLL
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.keys import DOT_SEGMENT, add_queue_reader, bucket_values
from dcnios.kinds.aws.provider import AWS
from dcnios.kinds.shared.positions import PollTimes, PositionedSource
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Kind, Occupied, Requirement, SourceKind
from dcnios.workflow.resources import UsesResources

_OVERLAP_SECONDS = 900
_IS_TEST = "dcnios.s3Event:equals('s3:TestEvent')"
_HAS_SEVERAL = "dcnios.s3Records:replaceEmpty('0'):gt(1)"
# Decoding a key with a stray % would throw, and block the queue.
_HAS_KEY = "dcnios.s3Key:isEmpty():not():and(${dcnios.s3Key:find('%(?![0-9A-Fa-f][0-9A-Fa-f])'):not()})"


class S3SourceSettings(keys.QueueSettings, PollTimes):
    bucket = keys.BUCKET
    prefix = setting.text("Only objects whose key starts with this.")
    suffix = setting.text("Only objects whose key ends with this.")
    fetch = setting.flag("Sends the object itself, in place of the event.").default(False)
    queue_name = setting.text("Default: `BUCKET_events`, with `_` for each dot.").check(keys.queue_name)
    poll = setting.flag("Lists the bucket, for a store without SQS, such as MinIO.").default(False)
    overlap = setting.duration(
        "With `poll`: the longest time that a single-part upload may take. Default: `15m`."
    )

    @property
    def has_queue(self) -> bool:
        return not self.poll

    @property
    def objects(self) -> str:
        return f"{self.bucket}/{self.prefix or ''}*{self.suffix or ''} in {self.place}"

    @property
    def queue(self) -> str:
        # A queue's name can have no dot, and a bucket's no underscore.
        return self.queue_name or f"{self.bucket.replace('.', '_')}_events"

    @property
    def watched(self) -> keys.WatchedObjects:
        return keys.WatchedObjects(self.bucket, self.prefix or "", self.suffix or "")


class S3Source(UsesResources, PositionedSource[S3SourceSettings]):
    """Makes a message for each new object in a bucket: its event or, with `fetch`, its content.

    The events come through an SQS queue, as for the SQS source, so an `endpoint` must serve both S3 and SQS.
    `apply` creates the queue if it is missing, lets this bucket write to it, and adds a notification beside
    the bucket's others. If one of those already sends the same objects to that queue, it is used as it is.

    `delete` removes them again, and so does an `apply` that no longer needs them. Both remove only what this
    deployment created, and never a queue that holds messages.

    A message is an event with one record, and has the attributes `s3.bucket` and `s3.key`. S3's test events
    are left out, and a queue message that is not an S3 event is a failure.

    `fetch` reads the object's current content, which may be newer than the event. A deleted object is a
    failure. A key that ends in `/` is a folder, and is left out. `filename` is the last part of the key, so
    use `${attr:s3.key}` to keep objects of different folders apart.

    With `poll: true` there is no queue. The sidecar lists the bucket, which needs boto3 on the NiFi host, and
    makes the same events. It starts with the objects that are there already, in the order of their keys. An
    object that is replaced comes again. The AWS login needs the rights `s3:ListBucket` and
    `s3:ListBucketMultipartUploads`. `dcnios-cli position NAME --from 2025-01-31T00:00Z` skips older objects.
    """

    name = "S3"
    aliases = ("GetS3",)
    flat = ("S3", "GetS3")
    provider = AWS
    can_fail = True
    components: ClassVar = {"GetSQS": "GetSQS", POLL: POLL}
    example = """name: scans
AWS_S3_BUCKET: lab.scans
AWS_DEFAULT_REGION: eu-west-1
prefix: incoming/
fetch: true
credentials: nifi"""

    def settled(self, settings: S3SourceSettings) -> Kind:
        return _Polled() if settings.poll else _Notified()

    def describe(self, settings: S3SourceSettings) -> str:
        return f"{_verb(settings)} each new object {settings.objects}, which it finds by listing."

    def check(self, settings: S3SourceSettings) -> Iterator[Diagnostic]:
        yield from _check_objects(settings)
        yield from settings.check_times()
        if settings.queue_name:
            yield Diagnostic("queue_name", "With 'poll' there is no queue. Leave one of the two out.")

    def packages(self, settings: S3SourceSettings) -> Iterable[Requirement]:
        return [keys.BOTO3]

    def show_position(self, values: Mapping[str, Any]) -> str:
        if not values.get("since"):
            return "listing for the first time"
        return (
            f"has all objects from before {datetime.fromtimestamp(values['since'], UTC):%Y-%m-%d %H:%M} UTC"
        )

    def position_at(self, start: str) -> dict[str, Any]:
        try:
            moment = datetime.fromisoformat(start)
        except ValueError:
            raise ValueError(f"Expected a time such as 2025-01-31T00:00Z, not '{start}'.") from None
        return {"since": moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()}

    def build_poll(self, settings: S3SourceSettings, group: PositionedGroup) -> None:
        from dcnios.sidecar.connectors.s3 import fetch_object, list_objects

        own, secrets = keys.sidecar_access(settings, settings.bucket)
        listing = {
            "prefix": settings.watched.prefix,
            "suffix": settings.watched.suffix,
            "overlap": _OVERLAP_SECONDS if settings.overlap is None else settings.overlap,
        }
        group.add_positioned_poll(
            "List objects", list_objects, own | listing, secrets, Place(settings.objects)
        )
        settings.schedule(group)
        if settings.fetch:
            group.entry = ""  # A fetch that is tried again starts here, and not at the listing.
            group.sidecar("Fetch object", fetch_object, own, secrets=secrets)


class _Polled(S3Source):
    components: ClassVar = {POLL: POLL}


class _Notified(UsesResources, SourceKind[S3SourceSettings]):
    name = S3Source.name
    provider = AWS
    components: ClassVar = {"GetSQS": "GetSQS"}

    def describe(self, settings: S3SourceSettings) -> str:
        return f"{_verb(settings)} each new object {settings.objects}, by way of {settings.queue}."

    def check(self, settings: S3SourceSettings) -> Iterator[Diagnostic]:
        yield from _check_objects(settings)
        if settings.queue.endswith(".fifo"):
            yield Diagnostic("queue_name", "S3 cannot send events to a FIFO queue.")
        for key in ("seconds", "cron", "overlap"):
            if settings[key] is not None:
                yield Diagnostic(key, "This is for 'poll: true'. Events come without a schedule.")

    def occupies(self, settings: S3SourceSettings) -> Occupied:
        return Occupied("queue_name", f"the queue {settings.queue} in {settings.place}")

    def build(self, settings: S3SourceSettings, group: StepGroup) -> None:
        add_queue_reader(settings, group)
        group.add(
            "sources/s3-events",
            is_test=f"${{{_IS_TEST}}}",
            has_several=f"${{{_HAS_SEVERAL}:and(${{{_IS_TEST}:not()}})}}",
            has_one=f"${{{_HAS_KEY}:and(${{{_HAS_SEVERAL}:or(${{{_IS_TEST}}}):not()}})}}",
        )
        if settings.fetch:
            _add_fetch(settings, group)
        group.add("parts/stamp")


def _verb(settings: S3SourceSettings) -> str:
    return "Fetches" if settings.fetch else "Emits the event for"


def _check_objects(settings: S3SourceSettings) -> Iterator[Diagnostic]:
    yield from keys.check_access(settings)
    for key, text in (("prefix", settings.prefix), ("suffix", settings.suffix)):
        if text and "*" in text:
            yield Diagnostic(key, "S3 has no wildcards, so this '*' matches only a '*'.", "warning")


def _add_fetch(settings: S3SourceSettings, group: StepGroup) -> None:
    """Whoever can write to the queue must not be able to make NiFi read another bucket."""
    bucket = settings.bucket
    is_ours = f"s3.bucket:equals('{bucket}'):and(${{s3.key:find('{DOT_SEGMENT}'):not()}})"
    values = bucket_values(settings, settings.bucket, group)
    group.add(
        "sources/s3-fetch",
        **{**values, "fault": f"Cannot fetch ${{s3.key}}. {values['fault']}"},
        is_folder=f"${{{is_ours}:and(${{s3.key:endsWith('/')}})}}",
        is_object=f"${{{is_ours}:and(${{s3.key:endsWith('/'):not()}})}}",
        refusal=f"${{s3.bucket}}/${{s3.key}} is not in the bucket {bucket}, or has . or .. in its path.",
    )


KIND = S3Source()
