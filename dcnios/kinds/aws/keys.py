"""The AWS kinds share these keys, and these parts of their flows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from dcnios.errors import DcniosError
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret
from dcnios.workflow import setting
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Diagnostic, Requirement
from dcnios.workflow.setting import Derived, Settings

KEY_ID, SECRET_KEY = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
REGION = "AWS_DEFAULT_REGION"
USUAL_REGION = "us-east-1"
BOTO3 = Requirement("boto3>=1.36", "boto3>=1.36")

DOT_SEGMENT = "(?<![^/])[.][.]?(?![^/])"
"""A key is part of an address, in which a proxy or an HTTP client may resolve . and .. away."""

_ANSWERED = "s3.exception:contains('.s3.model.')"
"""The status and code may be those of an earlier try, unless this holds."""
_TEMPORARY_ANSWER = (
    "s3.statusCode:matches('408|429|(?!501)5..'):or(${s3.errorCode:in("
    "'RequestTimeout', 'OperationAborted', 'ConditionalRequestConflict', 'ExpiredToken')})"
)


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
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", text):
        raise ValueError(f"Expected a region like eu-west-1, not '{text}'.")
    return text


def _is_amazons(region: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+(-[a-z]+)+-\d", region))


def _key_id(text: str) -> str:
    if not re.fullmatch(r"[!-~]*", text):
        raise ValueError("An access key id is printable ASCII without spaces, and this has something else.")
    return text


BUCKET = (
    setting.text("The bucket, which must exist.").check(_bucket).required().named("AWS_S3_BUCKET", "bucket")
)


class AwsSettings(Settings):
    region = (
        setting.text(
            f"The region. With `endpoint`, the default is {USUAL_REGION}. Another provider's, such as "
            "`fr-par`, needs NiFi 2.7, except with `poll` or in a destination that does not overwrite."
        )
        .check(_region)
        .named(REGION, "region")
    )
    endpoint = setting.text("The address of a compatible service, in place of AWS.").check(endpoint_address)
    key_id = setting.secret("An access key for both NiFi and the CLI.", check=_key_id).named(KEY_ID)
    secret_key = setting.secret("That key's secret.").named(SECRET_KEY)
    credentials = setting.choice(
        "What NiFi uses if the file has no keys. `copy`: the keys of whoever runs `apply`, unless they are "
        "temporary. `nifi`: what NiFi finds on its own host, such as a role.",
        ("copy", "nifi"),
    ).default("copy")

    @property
    def used_endpoint(self) -> str | None:
        return self.endpoint

    @property
    def used_region(self) -> str:
        return self.region or USUAL_REGION

    @property
    def place(self) -> str:
        return self.used_endpoint or self.used_region

    @property
    def access_keys(self) -> tuple[str, str] | None:
        key_id, secret = _text(self.key_id), _text(self.secret_key)
        return (key_id, secret) if key_id and secret else None


class WatchedObjects(NamedTuple):
    bucket: str = ""
    prefix: str = ""
    suffix: str = ""


class QueueSettings(AwsSettings, ABC):
    """The SQS and S3 sources both read a queue."""

    queue_url = Derived[str]("")

    @property
    @abstractmethod
    def queue(self) -> str: ...

    @property
    def watched(self) -> WatchedObjects:
        """Return the objects whose events the queue should get, if there are any."""
        return WatchedObjects()

    @property
    def has_queue(self) -> bool:
        return True


def check_access(settings: AwsSettings) -> Iterator[Diagnostic]:
    if not settings.region and not settings.used_endpoint:
        yield Diagnostic(REGION, f"Give '{REGION}', or the 'endpoint' of a compatible service.")
    elif not settings.used_endpoint and not _is_amazons(settings.used_region):
        yield Diagnostic(REGION, "AWS has no such region. Give one like eu-west-1, or add the 'endpoint'.")
    if bool(_text(settings.key_id)) != bool(_text(settings.secret_key)):
        yield Diagnostic(KEY_ID, f"{KEY_ID} and {SECRET_KEY} go together.")
    elif settings.access_keys and settings.credentials == "nifi":
        yield Diagnostic("credentials", "Give the two keys or 'credentials: nifi', not both.")
    elif _text(settings.key_id).startswith("ASIA") and not settings.used_endpoint:
        message = (
            "This is a temporary key, which NiFi cannot use. Give a lasting one, or 'credentials: nifi'."
        )
        yield Diagnostic(KEY_ID, message)


def _text(secret: Secret | None) -> str:
    return str(secret.value) if secret else ""


def add_credentials(settings: AwsSettings, group: StepGroup) -> None:
    if settings.credentials == "nifi":
        group.add("parts/aws-credentials", from_host="true")
    else:
        key_id, secret = settings.access_keys or ("copied by apply", "copied by apply")
        group.add("parts/aws-credentials", from_host="false", key_id=Secret(key_id), secret=Secret(secret))


def sidecar_access(settings: AwsSettings, name: str) -> tuple[dict[str, Any], dict[str, Secret]]:
    """Return the settings and the secrets with which a job reaches this bucket."""
    from dcnios.sidecar.connectors.s3 import bucket

    has_keys = settings.credentials != "nifi"
    key_id, secret = settings.access_keys or ("copied by apply", "copied by apply")
    secrets = {bucket.KEY_ID: Secret(key_id), bucket.SECRET_KEY: Secret(secret)} if has_keys else {}
    return {"bucket": bucket.Bucket(name, settings.used_region, settings.used_endpoint, has_keys)}, secrets


def add_queue_reader(settings: QueueSettings, group: StepGroup) -> None:
    add_credentials(settings, group)
    group.add(
        "sources/sqs",
        url=settings.queue_url or f"the address of {settings.queue}, which apply looks up",
        **_address(settings, group),
    )


def _address(settings: AwsSettings, group: StepGroup) -> dict[str, str | None]:
    """Before NiFi 2.7, a processor takes only a region from its own list."""
    region, endpoint = settings.used_region, settings.used_endpoint
    if endpoint and group.target.version >= (2, 7):
        return {"region": "use-custom-region", "custom_region": region, "endpoint": endpoint}
    if not _is_amazons(region):
        raise DcniosError(
            f"'{group.name}' has the region {region}, and NiFi before 2.7 takes only those of AWS. Upgrade "
            "NiFi, or leave the region out if the service allows that. A source can also use 'poll: true'."
        )
    return {"region": region, "endpoint": endpoint}


def bucket_values(settings: AwsSettings, bucket: str, group: StepGroup) -> dict[str, Any]:
    """Return the template's values for a processor that reads or writes objects."""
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
        "bucket": bucket,
        **_address(settings, group),
        "fault": f"${{{_ANSWERED}:ifElse(${{{answer}}}, ${{{unusable}:ifElse({refusal}, ${{{silence}}})}})}}",
        "is_outage": f"${{{_ANSWERED}:not():or(${{s3.statusCode:in('429', '503')}})}}",
        "fault_passes": f"${{{_ANSWERED}:ifElse(${{{_TEMPORARY_ANSWER}}}, ${{{unusable}:not()}})}}",
    }
