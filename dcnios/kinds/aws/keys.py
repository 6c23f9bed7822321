"""The keys of the AWS kinds, under the original's names."""

import re
from collections.abc import Iterator
from typing import Any

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret
from dcnios.workflow.fields import Choice, Field
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Diagnostic, Settings

KEY_ID, SECRET_KEY = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
REGION, BUCKET, MINIO = "AWS_DEFAULT_REGION", "AWS_S3_BUCKET", "MinIO_Endpoint"
USUAL_REGION = "us-east-1"


def endpoint_address(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", web_address(text), re.ASCII):
        raise ValueError("Expected the service's own address, with no path after the host and port.")
    return text.rstrip("/")


def queue_name(text: str) -> str:
    if len(text) > 80 or not re.fullmatch(r"[\w-]+(\.fifo)?", text, re.ASCII):
        raise ValueError("A queue's name has up to 80 letters, digits, '-' and '_'. It is not an address.")
    return text


def _bucket(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,61}[A-Za-z0-9]", text, re.ASCII):
        raise ValueError("A bucket's name has 3 to 63 letters, digits, '.' and '-', with no s3:// or folder.")
    return text


def _region(text: str) -> str:
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", text):
        raise ValueError(f"Expected a region like eu-west-1, not '{text}'.")
    return text


def _key_id(text: str) -> str:
    if not re.fullmatch(r"[!-~]*", text):
        raise ValueError("An access key id is printable ASCII without spaces, and this has something else.")
    return text


BUCKET_FIELD = Field(
    BUCKET, "The bucket, which must exist.", required=True, aliases=("bucket",), check=_bucket
)
ACCESS_FIELDS = (
    Field(
        REGION,
        f"The region. With `endpoint`, the default is {USUAL_REGION}.",
        aliases=("region",),
        check=_region,
    ),
    Field("endpoint", "The address of a compatible service, in place of AWS.", check=endpoint_address),
    Field(KEY_ID, "An access key for both NiFi and the CLI.", secret=True, check=_key_id),
    Field(SECRET_KEY, "That key's secret.", secret=True),
    Choice(
        "credentials",
        "What NiFi uses if the file has no keys. `copy`: the keys of whoever runs `apply`, unless they are "
        "temporary. `nifi`: what NiFi finds on its own host, such as a role.",
        ("copy", "nifi"),
        default="copy",
    ),
)


def endpoint_of(settings: Settings) -> str | None:
    address: str | None = settings.get(MINIO) or settings["endpoint"]
    return address


def region_of(settings: Settings) -> str:
    return USUAL_REGION if settings.get(MINIO) else settings[REGION] or USUAL_REGION


def place_of(settings: Settings) -> str:
    return endpoint_of(settings) or region_of(settings)


def keys_of(settings: Settings) -> tuple[str, str] | None:
    key_id, secret = _text(settings, KEY_ID), _text(settings, SECRET_KEY)
    return (key_id, secret) if key_id and secret else None


def check_access(settings: Settings) -> Iterator[Diagnostic]:
    if not settings[REGION] and not endpoint_of(settings):
        yield Diagnostic(REGION, f"Give '{REGION}', or the 'endpoint' of a compatible service.")
    if bool(_text(settings, KEY_ID)) != bool(_text(settings, SECRET_KEY)):
        yield Diagnostic(KEY_ID, f"{KEY_ID} and {SECRET_KEY} go together.")
    elif keys_of(settings) and settings["credentials"] == "nifi":
        yield Diagnostic("credentials", "Give the two keys or 'credentials: nifi', not both.")
    elif _text(settings, KEY_ID).startswith("ASIA") and not endpoint_of(settings):
        message = (
            "This is a temporary key, which NiFi cannot use. Give a lasting one, or 'credentials: nifi'."
        )
        yield Diagnostic(KEY_ID, message)


def _text(settings: Settings, key: str) -> str:
    return str(settings[key].value) if settings[key] else ""


DOT_SEGMENT = "(?<![^/])[.][.]?(?![^/])"
"""A key is part of an address, in which a proxy or an HTTP client may resolve . and .. away."""

_ANSWERED = "s3.exception:contains('.s3.model.')"
"""The status and code may be those of an earlier try, unless this holds."""
_PASSING_ANSWER = (
    "s3.statusCode:matches('408|429|(?!501)5..'):or(${s3.errorCode:in("
    "'RequestTimeout', 'OperationAborted', 'ConditionalRequestConflict', 'ExpiredToken')})"
)


def add_credentials(settings: Settings, group: StepGroup) -> None:
    if settings["credentials"] == "nifi":
        group.add("parts/aws-credentials", from_host="true")
    else:
        key_id, secret = keys_of(settings) or ("copied by apply", "copied by apply")
        group.add("parts/aws-credentials", from_host="false", key_id=Secret(key_id), secret=Secret(secret))


def add_queue_reader(settings: Settings, queue: str, group: StepGroup) -> None:
    add_credentials(settings, group)
    group.add(
        "sources/sqs",
        url=settings.get("queue_url") or f"the address of {queue}, which apply looks up",
        region=region_of(settings),
        endpoint=endpoint_of(settings),
    )


def bucket_values(settings: Settings) -> dict[str, Any]:
    """For a processor that reads or writes objects."""
    answer = (
        "literal('S3 answered '):append(${s3.statusCode}):append(' '):append(${s3.errorCode})"
        ":append(': '):append(${s3.errorMessage})"
    )
    silence = (
        "literal('S3 gave no answer ('):append(${s3.exception:substringAfterLast('.')})"
        ":append('). Check the endpoint, its certificate, and that NiFi has credentials.')"
    )
    unusable = "s3.exception:contains('IllegalArgument')"
    refusal = "'NiFi refused the key or a header of this object. Its log has the details.'"
    return {
        "bucket": settings[BUCKET],
        "region": region_of(settings),
        "endpoint": endpoint_of(settings),
        "fault": f"${{{_ANSWERED}:ifElse(${{{answer}}}, ${{{unusable}:ifElse({refusal}, ${{{silence}}})}})}}",
        "is_outage": f"${{{_ANSWERED}:not():or(${{s3.statusCode:in('429', '503')}})}}",
        "fault_passes": f"${{{_ANSWERED}:ifElse(${{{_PASSING_ANSWER}}}, ${{{unusable}:not()}})}}",
    }
