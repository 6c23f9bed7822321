"""The HTTP destination, which sends each message as the body of a request."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, value_of
from dcnios.kinds.shared import http
from dcnios.kinds.shared.checks import add_guard, missing_values
from dcnios.kinds.shared.http import RequestSettings
from dcnios.kinds.shared.http_request import Answers, HttpRequest, add_request, outcome_of_request
from dcnios.workflow import setting
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind


class HttpSettings(RequestSettings):
    url = RequestSettings.url
    secret_url = RequestSettings.secret_url
    method = setting.choice(
        "The HTTP method. GET and DELETE send no body.", ("POST", "PUT", "PATCH", "GET", "DELETE")
    ).default("POST")
    output = setting.flag("Passes the answer's body on in place of the message.").default(False)


class HttpDestination(DestinationKind[HttpSettings]):
    """Sends each message as the body of a request.

    A 2xx answer is success. A refused connection, a timeout, 408, 429 and 5xx are retried, and so are the
    answers that `retry: {statuses: [404]}` lists. Any other answer, a redirect included, is a failure, and so
    is an untrusted certificate. A retry waits as long as `Retry-After` asks, up to a day. Every attempt at a
    message has the same `Idempotency-Key` header, unless `headers` sets another. PUT, PATCH and DELETE are
    [ordered](operate/failures.md#order).

    Values from a message are percent-encoded in the URL. Every header but `Content-Type` and `User-Agent` is
    treated as a secret. Without a `Content-Type`, the message's `mime.type` is sent.

    A `url` is treated as a `secret_url` if its path or query comes from `${env:…}` or `${file:…}`, or if it
    has a query key such as `key`, `sig`, `code` or `token`.

    With `output: true`, the answer's body goes on, with its `Content-Type` as `mime.type`. It may have 10 GB.

    NiFi's own processor records the URL and the answer's headers, such as a session's cookie. So a request
    that has a secret, or `output`, is sent by the [sidecar](start/concepts.md) instead. It trusts the same
    authorities as the host's Python. On the private NiFi it also sends ordered requests, which is quicker.
    """

    name = "HTTP"
    has_statuses = True
    components: ClassVar = {"InvokeHTTP": "InvokeHTTP"}
    example = """name: index
url: https://search.example.org/files/${attr:filename}
method: PUT
headers: {X-Api-Key: "${env:SEARCH_KEY}"}"""

    def describe(self, settings: HttpSettings) -> str:
        return f"Sends each message by {settings.method} to {settings.shown_address}."

    def check(self, settings: HttpSettings) -> Iterator[Diagnostic]:
        return settings.check_request(self.name)

    def settled(self, settings: HttpSettings) -> Kind:
        return _HttpWithOutput() if settings.output else self

    def can_replace(self, settings: HttpSettings) -> bool:
        return settings.method in ("PUT", "PATCH", "DELETE")

    def outcome(self, settings: HttpSettings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        return outcome_of_request(given)

    def build(self, settings: HttpSettings, group: StepGroup) -> None:
        headers = settings.all_headers
        in_url = http.text_of(settings.address).lookups
        in_headers = [lookup for header in headers.values() for lookup in http.text_of(header).lookups]
        group.read_fields([*in_url, *in_headers])
        _add_check(group, in_url, in_headers)
        request = HttpRequest(
            settings.method,
            settings.address,
            headers,
            settings.timeout,
            settings.ca_file,
            settings.output,
            settings.oauth2,
        )
        add_request(group, "InvokeHTTP", request, Answers("The server"))


class _HttpWithOutput(HttpDestination):
    def gives_records(self, gets_records: bool) -> bool:
        return False


def _add_check(group: StepGroup, in_url: list[Lookup], in_headers: list[Lookup]) -> None:
    faults = dict(missing_values([*in_url, *in_headers]))
    for lookup in in_url:
        faults[f"{value_of(lookup)}:in('.', '..')"] = (
            f"{lookup} is '.' or '..', which would change the address."
        )
    for lookup in in_headers:
        faults[f"{value_of(lookup)}:find('[^ -~]')"] = (
            f"{lookup} is not printable ASCII, as a header must be."
        )
    add_guard(group, "Check values", faults)


KIND = HttpDestination()
