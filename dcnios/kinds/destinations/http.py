import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Secret, Text, value_of
from dcnios.kinds.shared import http
from dcnios.kinds.shared.checks import add_guard, missing_values
from dcnios.kinds.shared.http import Url, basic_login, basic_user, header_value, origin_of, outcome_of_request
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.workflow.fields import Choice, Field, Number, Table
from dcnios.workflow.model import DestinationKind, Diagnostic, Settings


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("A header's name has letters, digits and '-', and no space or colon.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError("NiFi sets this header itself.")
    # In its usual spelling, one of these is also the name of a property of InvokeHTTP.
    return name.lower() if name.lower().startswith(("content-", "user", "idempotency-")) else name


class HttpDestination(DestinationKind):
    """Sends each message as the body of a request.

    A 2xx answer is success. A refused connection, a timeout, 408, 429 and 5xx are retried, and so are the
    answers that `retry: {statuses: [404]}` lists. Any other answer, a redirect included, is a failure, and so
    is an untrusted certificate. A retry waits as long as `Retry-After` asks, up to a day. Every attempt at a
    message has the same `Idempotency-Key` header, unless `headers` sets another. PUT, PATCH and DELETE are
    [ordered](operating.md#order).

    Values from a message are percent-encoded in the URL. Every header but `Content-Type` and `User-Agent` is
    treated as a secret. Without a `Content-Type`, the message's `mime.type` is sent.

    A `url` is treated as a `secret_url` if its path or query comes from `${env:…}` or `${file:…}`, or if it
    has a query key such as `key`, `sig`, `code` or `token`. NiFi's own processor records every URL, so the
    sidecar sends those requests. It trusts the authorities that the host's Python does, or `ca_file`.
    """

    name = "HTTP"
    has_statuses = True
    fields = (
        Url("url", "Where to send."),
        Url(
            "secret_url",
            "In place of `url`, as for a webhook. Only its host is shown or recorded.",
            secret=True,
        ),
        Choice(
            "method",
            "GET and DELETE send no body.",
            ("POST", "PUT", "PATCH", "GET", "DELETE"),
            default="POST",
        ),
        Table(
            "headers",
            "Header names with their values.",
            Field("", "", secret=True, per_message=True, check=header_value),
            _header_name,
            str.lower,
        ),
        Field("user", "For Basic authentication.", check=basic_user),
        Field("password", "That user's password.", secret=True),
        Number("timeout", "Seconds to wait for the answer.", minimum=1, default=60),
        CA_FILE,
    )
    components: ClassVar = {"InvokeHTTP": "InvokeHTTP"}
    example = """name: index
url: https://search.example.org/files/${attr:filename}
method: PUT
headers: {X-Api-Key: "${env:SEARCH_KEY}"}"""

    def describe(self, settings: Settings) -> str:
        url = settings["secret_url"] or settings["url"]
        shown = f"a secret URL at {origin_of(_url_of(settings))}" if isinstance(url, Secret) else url
        return f"Sends each message by {settings['method']} to {shown}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        if not settings["url"] and not settings["secret_url"]:
            yield Diagnostic("url", "HTTP needs this key, or 'secret_url': Where to send.")
        if settings["url"] and settings["secret_url"]:
            yield Diagnostic("secret_url", "Give 'url' or 'secret_url', not both.")
        if (settings["user"] is None) != (settings["password"] is None):
            yield Diagnostic("user", "'user' and 'password' go together.")
        if settings["user"] and "authorization" in map(str.lower, settings["headers"] or {}):
            yield Diagnostic("user", "Give 'user' or an Authorization header, not both.")

    def can_replace(self, settings: Settings) -> bool:
        return settings["method"] in ("PUT", "PATCH", "DELETE")

    def outcome(self, settings: Settings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        return outcome_of_request(given)

    def build(self, settings: Settings, group: StepGroup) -> None:
        headers = dict(settings["headers"] or {})
        in_url = _url_of(settings).lookups
        in_headers = [lookup for header in headers.values() for lookup in header.value.lookups]
        group.read_fields([*in_url, *in_headers])
        _add_check(group, in_url, in_headers)
        if settings["user"] is not None:
            headers["Authorization"] = basic_login(settings["user"], settings["password"])
        url = settings["secret_url"] or settings["url"]
        request = http.HttpRequest(settings["method"], url, headers, settings["timeout"], settings["ca_file"])
        http.add_request(group, "InvokeHTTP", request, http.Answers("The server"))


def _url_of(settings: Settings) -> Text:
    return http.text_of(settings["secret_url"] or settings["url"])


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
