"""The S3 destination, which stores each message as an object."""

import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.errors import DcniosError
from dcnios.flow.group import CHECKED, StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Lookup, NifiExpression, Text, argument, value_of
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.keys import DOT_SEGMENT, add_credentials, bucket_values
from dcnios.kinds.aws.provider import AWS
from dcnios.kinds.shared.checks import add_guard, missing_values
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Step
from dcnios.workflow.resources import UsesResources

_CHOSEN_KEY = NifiExpression("${dcnios.objectKey}")
_SUFFIX = """now():format("'_'yyyyMMdd'T'HHmmssSSS'Z-'", 'UTC'):append(${UUID():substring(0, 8)})"""
_EXTENSION = r"(?:(?<=[^/])[.][^./]{1,20})?\\z"
_UNIQUE_KEY = NifiExpression(
    f"${{dcnios.objectKey:replaceFirst('{_EXTENSION}', ${{{_SUFFIX}:append('$0')}})}}"
)
_TAKEN = f"{_CHOSEN_KEY} exists already, and on_collision is 'fail'."
_RIGHTS = " Unless on_collision is overwrite, the login needs s3:GetObject and s3:ListBucket."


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

    Unless `on_collision` is `overwrite`, the key is looked up first, one message at a time. That needs the
    rights `s3:GetObject` and `s3:ListBucket`. The look-up cannot see an upload that another writer has under
    way, so give each writer its own keys. NiFi before 1.28 cannot look up a key: there `keep_both` adds its
    suffix to every key, and `fail` is refused.

    If the answer to an upload is lost, `keep_both` may store that message a second time, with a suffix.

    408, 429, 5xx and a store that gives no answer are retried. An untrusted certificate is retried too,
    because NiFi reports it in the same way. Any other answer is a failure, and so is a key with `.` or `..`
    between its slashes.
    """

    name = "S3"
    aliases = ("PutS3",)
    flat = ("PutS3",)
    provider = AWS
    components: ClassVar = {"PutS3Object": "PutS3Object"}
    example = """name: archive
endpoint: https://minio.example.org
AWS_S3_BUCKET: archive
key: ${date:yyyy/MM}/${attr:filename}
AWS_ACCESS_KEY_ID: ${env:MINIO_USER}
AWS_SECRET_ACCESS_KEY: ${env:MINIO_PASSWORD}"""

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
        key = _key_of(settings)
        add_credentials(settings, group)
        group.read_fields(key.lookups)
        add_guard(group, "Check key", dict(_key_faults(key)))
        if self.can_replace(settings):
            group.add("destinations/s3", key=key, **bucket_values(settings, settings.bucket, group))
            return
        group.add("destinations/s3-key", name="Choose key", key=key)
        if group.target.has("GetS3ObjectMetadata"):
            _add_look_up(settings, group)
        elif settings.on_collision == "fail":
            raise DcniosError(
                f"'{group.name}' has 'on_collision: fail', which needs NiFi 1.28 or later. "
                "Upgrade NiFi, or choose keep_both."
            )
        if settings.on_collision == "keep_both":
            group.add("destinations/s3-key", name="Make key unique", key=_UNIQUE_KEY)
        group.add("destinations/s3", key=_CHOSEN_KEY, **bucket_values(settings, settings.bucket, group))


def _add_look_up(settings: S3Settings, group: StepGroup) -> None:
    """Send a message whose key is free straight to PutS3Object. Any other goes on, or fails."""
    values = bucket_values(settings, settings.bucket, group)
    values["fault"] += f"${{s3.statusCode:equals('403'):ifElse('{_RIGHTS}', '')}}"
    # The answer to a look-up has no error code, so an expired token is a bare 400.
    values["fault_passes"] = f"${{s3.statusCode:equals('400'):or({values['fault_passes']})}}"
    # With a look-up between them, no two suffixes have the same time, so the keys sort in order.
    onward = {"to": "next", "name": CHECKED, "queue": 1}
    if_taken = {"fail": _TAKEN} if settings.on_collision == "fail" else onward
    group.add("destinations/s3-look-up", if_taken=if_taken, **values)
    if group.target.is_cluster:  # Two nodes could each find the same key free.
        group.schedule("Look up key", Schedule(node="PRIMARY"))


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
