"""This calls AWS, and turns its errors into messages. boto3 is slow, so it is imported at first use."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dcnios.errors import DcniosError
from dcnios.kinds.aws.keys import KEY_ID, SECRET_KEY

Json = dict[str, Any]

NO_QUEUE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")
DENIED = ("AccessDenied", "AccessDeniedException")

# A deleted queue's name, and a changed policy, each take up to a minute to settle.
_SETTLING_SECONDS = 75
_PAUSE_SECONDS = 3


class AwsError(DcniosError):
    def __init__(self, text: str, code: str) -> None:
        super().__init__(text)
        self.code = code


class Account:
    """Without `keys`, it uses the caller's own AWS configuration."""

    def __init__(self, subject: str, region: str, endpoint: str | None, keys: tuple[str, str] | None) -> None:
        self._subject = subject
        self._region = region
        self._endpoint = endpoint
        self._keys = keys or ()
        self._clients: dict[str, Any] = {}

    def call(self, service: str, operation: str, **arguments: Any) -> Json:
        with _explained(f"{self._subject}: {operation} at {self._endpoint or 'AWS'}", self._keys):
            answer: Json = getattr(self._client(service), operation)(**arguments)
        answer.pop("ResponseMetadata", None)
        return answer

    def find(self, absent: tuple[str, ...], service: str, operation: str, **arguments: Any) -> Json | None:
        """Return None if AWS answers with one of the codes in `absent`."""
        try:
            return self.call(service, operation, **arguments)
        except AwsError as refusal:
            if refusal.code in absent:
                return None
            raise

    def _client(self, service: str) -> Any:
        import boto3
        from botocore.config import Config

        if service not in self._clients:
            config = Config(
                connect_timeout=10,
                read_timeout=30,
                retries={"mode": "standard", "total_max_attempts": 3},
                s3={"addressing_style": "path" if self._endpoint else "auto"},
                # NiFi would not follow AWS_ENDPOINT_URL, and both must speak to the same service.
                ignore_configured_endpoint_urls=True,
            )
            session = boto3.Session(*self._keys, region_name=self._region)
            self._clients[service] = session.client(service, endpoint_url=self._endpoint, config=config)
        return self._clients[service]


def once_settled(call: Callable[[], Json], is_early: Callable[[AwsError], bool]) -> Json:
    deadline = time.monotonic() + _SETTLING_SECONDS
    while True:
        try:
            return call()
        except AwsError as refusal:
            if not is_early(refusal) or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


def callers_keys(subject: str) -> tuple[tuple[str, str], str]:
    """Return the caller's own keys, and where they were found."""
    import boto3

    advice = f"Give {KEY_ID} and {SECRET_KEY} in the file, or 'credentials: nifi' if NiFi's host has its own."
    with _explained(f"{subject}: reading your AWS configuration", ()):
        found = boto3.Session().get_credentials()
        frozen = found and found.get_frozen_credentials()
    if not found:
        raise DcniosError(f"{subject}: there are no AWS credentials to give to NiFi. {advice}")
    if frozen.token:
        raise DcniosError(
            f"{subject}: your AWS credentials are temporary, and would expire in NiFi. {advice}"
        )
    return (frozen.access_key, frozen.secret_key), "environment" if found.method == "env" else "AWS profile"


@contextmanager
def _explained(attempt: str, secrets: tuple[str, ...]) -> Iterator[None]:
    from botocore import exceptions

    def failed(reason: object) -> str:
        text = str(reason)
        for secret in secrets:
            text = text.replace(secret, "…")
        return f"{attempt} failed: {text}"

    try:
        yield
    except exceptions.ClientError as error:
        code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        raise AwsError(failed(f"{code}: {message}"), code) from None
    except exceptions.NoCredentialsError:
        advice = f"Give {KEY_ID} and {SECRET_KEY} in the file or the environment, or set AWS_PROFILE."
        raise DcniosError(failed(f"there are no AWS credentials. {advice}")) from None
    except exceptions.SSLError:
        raise DcniosError(
            failed("its certificate is not trusted. AWS_CA_BUNDLE names an authority.")
        ) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise DcniosError(failed("it does not answer. Check the region and the endpoint.")) from None
    except exceptions.BotoCoreError as error:
        raise DcniosError(failed(error)) from None
