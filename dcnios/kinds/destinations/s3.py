"""The S3 destination, which stores each message as an object."""

import re
from collections.abc import Iterable, Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text, argument, value_of
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.keys import DOT_SEGMENT, add_credentials, bucket_values
from dcnios.kinds.aws.provider import AWS
from dcnios.kinds.shared.checks import add_guard, missing_values
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Kind, Requirement, Step
from dcnios.workflow.resources import UsesResources

_STORE = "Store object"
_JOB = "connectors.s3.store_object"
"""This module loads boto3, so it is named and not imported."""


def _key(key: Text) -> Text:
    if not str(key).strip():
        raise ValueError("This value is empty.")
    if str(key).startswith("/") or re.search(DOT_SEGMENT, str(key)):
        raise ValueError("A key does not start with '/', and has no '.' or '..' between its slashes.")
    return key


class S3Settings(keys.AwsSettings):
    bucket = keys.BUCKET
    key = setting.per_message(
        "The object's key. Default: the file's name, after its subfolder if any."
    ).check(_key)
    on_collision = setting.choice(
        "What to do if that key is taken. `keep_both` adds the time and a random part to the new "
        "object's key: `a_20250131T093000123Z-5f3a9c1e.csv`.",
        ("keep_both", "overwrite", "fail"),
    ).default("keep_both")
    minio_endpoint = (
        setting.text(f"Like `endpoint`, but the region is always {keys.USUAL_REGION}.")
        .check(keys.endpoint_address)
        .named("MinIO_Endpoint")
    )

    @property
    def used_endpoint(self) -> str | None:
        return self.minio_endpoint or self.endpoint

    @property
    def used_region(self) -> str:
        return keys.USUAL_REGION if self.minio_endpoint else super().used_region


class S3Destination(UsesResources, NamesTargets[S3Settings]):
    """Stores each message as an object in a bucket of S3, MinIO or another compatible store.

    The object's content type is the message's `mime.type`.

    Unless `on_collision` is `overwrite`, the sidecar writes the object on condition that its key is free
    (`If-None-Match`), so it replaces no other writer's. NiFi's Python needs boto3 for that. For stores that
    lack this condition, the key is also looked up first, which needs the rights `s3:GetObject` and
    `s3:ListBucket`. Only on such a store do writers need keys of their own.

    If the answer to an upload is lost, `keep_both` may store that message a second time, with a suffix.

    408, 429, 5xx and a store that gives no answer are retried. An untrusted certificate is retried too;
    `AWS_CA_BUNDLE` in NiFi's environment names an authority for the sidecar. Any other answer is a failure,
    and so is a key with `.` or `..` between its slashes.
    """

    name = "S3"
    aliases = ("PutS3",)
    flat = ("PutS3",)
    provider = AWS
    components: ClassVar = {_STORE: _STORE, "PutS3Object": _STORE}
    example = """name: archive
endpoint: https://minio.example.org
AWS_S3_BUCKET: archive
key: ${date:yyyy/MM}/${attr:filename}
AWS_ACCESS_KEY_ID: ${env:MINIO_USER}
AWS_SECRET_ACCESS_KEY: ${env:MINIO_PASSWORD}"""

    def settled(self, settings: S3Settings) -> Kind:
        return _Overwriting() if self.can_replace(settings) else self

    def packages(self, settings: S3Settings) -> Iterable[Requirement]:
        return [] if self.can_replace(settings) else [keys.BOTO3]

    def describe(self, settings: S3Settings) -> str:
        path = f"{settings.bucket}/{_key_of(settings)}"
        return f"Stores each message as {path} in {settings.place}."

    def check(self, settings: S3Settings) -> Iterator[Diagnostic]:
        yield from keys.check_access(settings)
        if settings.endpoint and settings.minio_endpoint:
            yield Diagnostic("endpoint", "Give 'endpoint' or 'MinIO_Endpoint', not both.")

    def feeds(self, settings: S3Settings, source: Step) -> bool:
        theirs, parts = source.settings, _key_of(settings).parts
        if not isinstance(theirs, keys.QueueSettings) or theirs.watched.bucket != settings.bucket:
            return False
        start, end = (part if isinstance(part, str) else "" for part in (parts[0], parts[-1]))
        matches = start.startswith(theirs.watched.prefix) and end.endswith(theirs.watched.suffix)
        return matches and theirs.used_endpoint == settings.used_endpoint

    def target_name(self, settings: S3Settings) -> Text | None:
        return _key_of(settings)

    def build(self, settings: S3Settings, group: StepGroup) -> None:
        group.add("destinations/s3-key", key=_checked_key(settings, group))
        access, secrets = keys.sidecar_access(settings, settings.bucket)
        own = {"on_collision": settings.on_collision, "pass_on": group.surroundings.passes_on}
        group.sidecar(_STORE, _JOB, access | own, secrets=secrets, may_be_slow=True)


class _Overwriting(S3Destination):
    components: ClassVar = {"PutS3Object": "PutS3Object"}

    def build(self, settings: S3Settings, group: StepGroup) -> None:
        add_credentials(settings, group)
        key = _checked_key(settings, group)
        group.add("destinations/s3", key=key, **bucket_values(settings, settings.bucket, group))


def _checked_key(settings: S3Settings, group: StepGroup) -> Text:
    """Add the steps that fail a message without a usable key, and return the key."""
    key = _key_of(settings)
    group.read_fields(key.lookups)
    add_guard(group, "Check key", dict(_key_faults(key)))
    return key


def _key_of(settings: S3Settings) -> Text:
    return settings.key or Text((Lookup("attr", "dcnios.folder", ""), Lookup("attr", "filename")))


def _key_faults(key: Text) -> Iterator[tuple[str, str]]:
    """Yield conditions on a message, each with what is wrong if it holds."""
    yield from missing_values(key.lookups)
    pieces = (argument(part) if isinstance(part, str) else f"${{{value_of(part)}}}" for part in key.parts)
    whole = "literal('')" + "".join(f":append({piece})" for piece in pieces)
    # Either would make the request's address that of something other than an object in this bucket.
    yield f"{whole}:matches('/*')", "The key is empty."
    yield f"{whole}:find('{DOT_SEGMENT}')", "The key has . or .. between its slashes."


KIND = S3Destination()
