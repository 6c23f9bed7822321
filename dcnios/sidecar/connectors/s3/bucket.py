"""Calls S3 through boto3, and decides whether an error is temporary."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

from dcnios.sidecar.host import timeouts
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.host.secrets import reveal, reveal_all

Result = TypeVar("Result")

KEY_ID, SECRET_KEY = "key_id", "secret_key"

_TEMPORARY = (
    "RequestTimeout",
    "ExpiredToken",
    "RequestTimeTooSkewed",
    "OperationAborted",
    "ConditionalRequestConflict",
)


class Untrusted(Park):
    """TLS failed."""


@dataclass(frozen=True)
class Bucket:
    name: str
    region: str
    endpoint: str | None
    has_keys: bool
    """If false, boto3 finds credentials on the host, such as a role."""

    def call(self, operation: str, alive: Callable[[], None], **arguments: Any) -> Any:
        return self.waited(lambda: getattr(self._client, operation)(Bucket=self.name, **arguments), alive)

    def waited(self, work: Callable[[], Result], alive: Callable[[], None]) -> Result:
        from botocore import exceptions

        try:
            return timeouts.call(work, alive)
        except exceptions.ClientError as error:
            status, said = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]
            is_temporary = status in (408, 429) or 501 != status >= 500 or said.get("Code") in _TEMPORARY
            reason = (
                f"S3 answered {status} {said.get('Code')} to {error.operation_name}: {said.get('Message')}"
            )
            failure = Retry(_without_keys(reason)) if is_temporary else Park(_without_keys(reason))
            failure.result = status
        except exceptions.SSLError:
            failure = Untrusted("S3's certificate is not trusted. AWS_CA_BUNDLE names an authority.")
        except exceptions.BotoCoreError as error:
            failure = Retry(_without_keys(f"S3 gave no answer. {error}"))
        if isinstance(failure, Retry):
            failure.is_outage = failure.result in (None, 429, 503)
        raise failure

    @cached_property
    def _client(self) -> Any:
        from botocore.config import Config

        config = Config(
            connect_timeout=10,
            read_timeout=60,
            retries={"total_max_attempts": 1},
            s3={"addressing_style": "path" if self.endpoint else "auto"},
            # Other providers refuse the checksums that boto3 adds by default.
            request_checksum_calculation="when_required",
            # Only the workflow says where its data goes, whatever AWS_ENDPOINT_URL is on the host.
            ignore_configured_endpoint_urls=True,
        )
        key_id, secret = (reveal(KEY_ID), reveal(SECRET_KEY)) if self.has_keys else (None, None)
        keys = {"aws_access_key_id": key_id, "aws_secret_access_key": secret}
        return _session().client("s3", self.region, endpoint_url=self.endpoint, config=config, **keys)


@cache
def _session() -> Any:
    import boto3

    return boto3.Session()


def preload() -> None:
    """Load boto3 and its description of S3, which each batch's worker would repeat. This sends nothing."""
    with suppress(Exception):  # The worker meets the same fault, and reports it with a message.
        _session().client("s3", "us-east-1", aws_access_key_id="unused", aws_secret_access_key="unused")


def _without_keys(text: str) -> str:
    for secret in reveal_all():
        text = text.replace(secret, "…")
    return text
