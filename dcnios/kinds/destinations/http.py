import re
from collections.abc import Iterator, Mapping
from typing import ClassVar
from urllib.parse import quote

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text, expression, value_of
from dcnios.kinds.guarding import add_guard, missing_values
from dcnios.kinds.requesting import add_request, basic_login, basic_user, header_value, outcome_of_request
from dcnios.kinds.trust import CA_FILE
from dcnios.workflow.fields import Choice, Field, Number, Table
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Kind, Objection, Role, Settings

_SECRET_IN_QUERY = re.compile(
    r"[?&](\w*(password|passwd|secret|token)|pwd|api[-_]?key|authz)=", re.IGNORECASE
)
_ORIGIN = re.compile(r"[^/]*//[^/?#]*")


def _url(url: Text) -> Text:
    start = url.parts[0] if url.parts and isinstance(url.parts[0], str) else ""
    origin = _ORIGIN.match(web_address(start))
    if not origin or (origin[0] == start and url.lookups):
        raise ValueError("A per-message macro may stand in the path or query, not in the host.")
    if found := _SECRET_IN_QUERY.search(str(url)):
        raise ValueError(f"NiFi records every address, so '{found[1]}' would leak. Send it under 'headers'.")

    def encoded(text: str) -> str:
        return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/?&=:@!$()*+,;[]")

    rest = [part if isinstance(part, Lookup) else encoded(part) for part in url.parts[1:]]
    return Text((origin[0] + encoded(start[origin.end() :]), *rest))


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("A header's name has letters, digits and '-', and no space or colon.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError("NiFi sets this header itself.")
    # In its usual spelling, one of these is also the name of a property of InvokeHTTP.
    return name.lower() if name.lower().startswith(("content-", "user")) else name


class HttpDestination(Kind):
    """Sends each message as the body of a request.

    A 2xx answer is success. A refused connection, a timeout, 408, 429 and 5xx are retried. Any other answer,
    a redirect included, is a failure, and so is a certificate that NiFi does not trust.

    Values from a message are percent-encoded in `url`. Every header but `Content-Type` and `User-Agent` is
    treated as a secret. Without a `Content-Type`, the message's `mime.type` is sent.
    """

    role = Role.DESTINATION
    name = "HTTP"
    fields = (
        Field("url", "Where to send.", required=True, per_message=True, check=_url),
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
        return f"Sends each message by {settings['method']} to {settings['url']}."

    def check(self, settings: Settings) -> Iterator[Objection]:
        if (settings["user"] is None) != (settings["password"] is None):
            yield Objection("user", "'user' and 'password' go together.")
        if settings["user"] and "authorization" in map(str.lower, settings["headers"] or {}):
            yield Objection("user", "Give 'user' or an Authorization header, not both.")

    def can_replace(self, settings: Settings) -> bool:
        return settings["method"] in ("PUT", "PATCH", "DELETE")

    def outcome(self, settings: Settings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        return outcome_of_request(given)

    def build(self, settings: Settings, group: StepGroup) -> None:
        headers = dict(settings["headers"] or {})
        in_url = settings["url"].lookups
        in_headers = [lookup for header in headers.values() for lookup in header.value.lookups]
        group.read_fields([*in_url, *in_headers])
        _add_check(group, in_url, in_headers)
        if settings["user"] is not None:
            headers["Authorization"] = basic_login(settings["user"], settings["password"])
        plain = {
            name.replace("-", "_"): headers.pop(name).value
            for name in ("content-type", "user-agent")
            if name in headers
        }
        add_request(
            group,
            "InvokeHTTP",
            method=settings["method"],
            url=expression(settings["url"], lambda value: f"{value}:urlEncode():replace('+', '%20')"),
            headers=headers,
            timeout=settings["timeout"],
            authorities=settings["ca_file"],
            peer="The server",
            **plain,
        )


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
