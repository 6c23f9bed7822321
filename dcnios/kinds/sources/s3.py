"""The S3 source, which hears of new objects through an SQS queue."""

from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.keys import DOT_SEGMENT, add_queue_reader, bucket_values
from dcnios.kinds.aws.provider import AWS
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Occupied, SourceKind
from dcnios.workflow.resources import UsesResources

_IS_TEST = "dcnios.s3Event:equals('s3:TestEvent')"
_HAS_SEVERAL = "dcnios.s3Records:replaceEmpty('0'):gt(1)"
# Decoding a key with a stray % would throw, and block the queue.
_HAS_KEY = "dcnios.s3Key:isEmpty():not():and(${dcnios.s3Key:find('%(?![0-9A-Fa-f][0-9A-Fa-f])'):not()})"


class S3SourceSettings(keys.QueueSettings):
    bucket = keys.BUCKET
    prefix = setting.text("Only objects whose key starts with this.")
    suffix = setting.text("Only objects whose key ends with this.")
    fetch = setting.flag("Emit the object instead of the event.").default(False)
    queue_name = setting.text("Default: `BUCKET_events`, with `_` for each dot.").check(keys.queue_name)

    @property
    def queue(self) -> str:
        # A queue's name can have no dot, and a bucket's no underscore.
        return self.queue_name or f"{self.bucket.replace('.', '_')}_events"

    @property
    def watched(self) -> keys.WatchedObjects:
        return keys.WatchedObjects(self.bucket, self.prefix or "", self.suffix or "")


class S3Source(UsesResources, SourceKind[S3SourceSettings]):
    """Emits the event for each new object in a bucket, or with `fetch` the object itself.

    The events come through an SQS queue, as for the SQS source, so an `endpoint` must serve both S3 and SQS.
    `apply` creates the queue if it is missing, lets this bucket write to it, and adds a notification beside
    the bucket's others. If one of those already sends the same objects to that queue, it is used as it is.
    `delete`, or an `apply` that no longer needs them, removes only what this deployment made, and never a
    queue that holds messages.

    A message is an event with one record, and has the attributes `s3.bucket` and `s3.key`. S3's test events
    are left out, and anything else that is no event is a failure.

    `fetch` reads the object as it is by then. One that is gone is a failure, and a key that ends in `/` is a
    folder and is left out. `filename` is the last part of the key, so use `${attr:s3.key}` to keep objects
    of different folders apart.
    """

    name = "S3"
    aliases = ("GetS3",)
    flat = ("S3", "GetS3")
    provider = AWS
    components: ClassVar = {"GetSQS": "GetSQS"}
    example = """name: scans
AWS_S3_BUCKET: lab.scans
AWS_DEFAULT_REGION: eu-west-1
prefix: incoming/
fetch: true
credentials: nifi"""

    def describe(self, settings: S3SourceSettings) -> str:
        objects = f"{settings.bucket}/{settings.prefix or ''}*{settings.suffix or ''}"
        verb = "Fetches" if settings.fetch else "Emits the event for"
        return f"{verb} each new object {objects} in {settings.place}, by way of {settings.queue}."

    def check(self, settings: S3SourceSettings) -> Iterator[Diagnostic]:
        yield from keys.check_access(settings)
        if settings.queue.endswith(".fifo"):
            yield Diagnostic("queue_name", "S3 cannot send events to a FIFO queue.")
        for key, text in (("prefix", settings.prefix), ("suffix", settings.suffix)):
            if text and "*" in text:
                yield Diagnostic(key, "S3 has no wildcards, so this '*' stands for itself.", "warning")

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


def _add_fetch(settings: S3SourceSettings, group: StepGroup) -> None:
    """Whoever can write to the queue must not be able to make NiFi read another bucket."""
    bucket = settings.bucket
    is_ours = f"s3.bucket:equals('{bucket}'):and(${{s3.key:find('{DOT_SEGMENT}'):not()}})"
    values = bucket_values(settings, settings.bucket)
    group.add(
        "sources/s3-fetch",
        **{**values, "fault": f"Cannot fetch ${{s3.key}}. {values['fault']}"},
        is_folder=f"${{{is_ours}:and(${{s3.key:endsWith('/')}})}}",
        is_object=f"${{{is_ours}:and(${{s3.key:endsWith('/'):not()}})}}",
        refusal=f"${{s3.bucket}}/${{s3.key}} is not in the bucket {bucket}, or has . or .. in its path.",
    )


KIND = S3Source()
