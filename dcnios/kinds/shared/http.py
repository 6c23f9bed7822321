"""Sending a message by HTTP, for the destinations that do."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from dcnios.config.nodes import Node, Scalar
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, NifiExpression, Secret, Text, argument, expression, short_hash
from dcnios.kinds.shared.tls import Authorities, add_trust
from dcnios.sidecar.host.messages import HANDED_OVER, NONE, RESULTS
from dcnios.workflow.fields import Field
from dcnios.workflow.keys import web_address
from dcnios.workflow.package.inventory import Tracer
from dcnios.workflow.package.pack import SECRET_IN_QUERY
from dcnios.workflow.reading import LoadContext

_ORIGIN = re.compile(r"[^/]*//[^/?#]*")


@dataclass(frozen=True)
class Url(Field):
    """Its value is a Secret if the field is secret, or if the URL looks like a webhook's."""

    per_message: bool = field(default=True, kw_only=True)

    def read(self, node: Node, reading: LoadContext) -> Any:
        written = self.parse(node, reading)
        url = _encoded(written)
        if not self.secret and not (
            SECRET_IN_QUERY.search(str(written)) or _is_from_outside(node, written, reading)
        ):
            return url
        reading.per_message_text(node, secret=True)  # So that `pack` leaves its files out.
        return Secret(url)


def origin_of(url: Text) -> str:
    """Return the scheme, host and port, which are never secret."""
    start = url.parts[0] if url.parts and isinstance(url.parts[0], str) else ""
    origin = _ORIGIN.match(web_address(start))
    if not origin or (origin[0] == start and url.lookups):
        raise ValueError("A per-message macro may stand in the path or query, not in the host.")
    return origin[0]


def target_of(url: Text) -> Text:
    """Return the path and query, as a request names them."""
    start = str(url.parts[0]).removeprefix(origin_of(url))
    return Text((start if start.startswith("/") else f"/{start}", *url.parts[1:]))


def _encoded(url: Text) -> Text:
    def encoded(text: str) -> str:
        return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/?&=:@!$()*+,;[]")

    origin = origin_of(url)
    rest = [part if isinstance(part, Lookup) else encoded(part) for part in url.parts[1:]]
    return Text((origin + encoded(str(url.parts[0]).removeprefix(origin)), *rest))


def _is_from_outside(node: Node, url: Text, reading: LoadContext) -> bool:
    """Return whether anything after the host comes from `${env:…}` or `${file:…}`."""
    assert isinstance(node, Scalar)
    whole, path_start = str(url), len(origin_of(url)) + len("/")
    ends = [each.end for each in url.fillings if each.source == "env" and each.end > each.start]
    for folder, name in Tracer().trace(node.text, reading.folder_of(node), reading.macros).files:
        content = str(reading.macros.expand(f"${{file:{name}:-}}", folder))
        ends += [whole.rfind(content) + len(content)] if content and content in whole else []
    return any(end > path_start for end in ends)


_ANSWER_HEADER = "dcnios.answer."
_KEPT = ("filename", "path", "dcnios.input")
_OWN_PROPERTIES = {"content-type": "content_type", "user-agent": "user_agent"}
_OUTAGES = (429, 502, 503, 504)
_DATE = (
    "(0[1-9]|[12][0-9]|3[01]) (Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) 2[0-9][0-9][0-9] "
    "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
)
_STATUS = "invokehttp.status.code"
_FAULT = "invokehttp.java.exception"
_LASTING_FAULT = (
    f"{_FAULT}.class:find('IllegalArgument|PeerUnverified')"
    f":or(${{{_FAULT}.message:find('PKIX|ertificate|nrecognized SSL message')}})"
)


def header_value(value: str | Text) -> str | Text:
    parts = value.parts if isinstance(value, Text) else [value]
    texts = [part if isinstance(part, str) else part.default or "" for part in parts]
    if not re.fullmatch(r"[ -~]*", "".join(texts)):
        raise ValueError("An HTTP header can carry printable ASCII only, and this value has something else.")
    if not str(value).strip():
        raise ValueError("This value is empty.")
    return value


def basic_user(text: str) -> str:
    if ":" in text:
        raise ValueError("A user name cannot have a ':' in an HTTP login.")
    return text


def basic_login(user: str, password: Secret) -> Secret:
    """The value of the header Authorization."""
    return Secret(f"Basic {base64.b64encode(f'{user}:{password.value}'.encode()).decode()}")


def outcome_of_request(given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
    status = given.get("status_code", "200")
    return {"status_code": status}, None if status.startswith("2") else f"The server answered {status}."


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: Text | Secret
    headers: Mapping[str, Secret]
    timeout: int
    authorities: Authorities | None


@dataclass(frozen=True)
class Answers:
    """How a kind reads the status codes of its server."""

    peer: str
    advice: Mapping[int, str] = field(default_factory=dict)
    """It explains a status code, and may be an Expression."""
    lasting: Sequence[int] = ()
    """These are 5xx, and yet will not pass by themselves."""
    outages: Sequence[int] = ()
    """Besides the usual ones, these would be the answer to any message."""


def add_request(group: StepGroup, name: str, request: HttpRequest, answers: Answers) -> None:
    prefix = _ANSWER_HEADER if group.target.version >= (2, 1) else ""
    key = f"dcnios.idempotency.{short_hash(group.name)}"
    retry_after = [prefix + spelling for spelling in ("Retry-After", "retry-after", "Retry-after")]
    attributes = {key: f"${{{key}:replaceEmpty(${{UUID()}})}}", **dict.fromkeys(retry_after, NONE)}
    before, after = _against_answer_headers(group.name, request, prefix)
    group.after_failure |= after
    group.add("parts/prepare-request", attributes={**attributes, **before})
    group.deliver_from("Prepare request")
    headers: dict[str, Secret | Text] = {"user-agent": Text(("dcnios",)), **request.headers}
    if "idempotency-key" not in headers:
        headers["Idempotency-Key"] = Text((Lookup("attr", key),))
    # An error page may repeat a secret, and NiFi would keep that in an attribute.
    reads_body = not isinstance(request.url, Secret) and request.headers.keys() <= set(_OWN_PROPERTIES)
    refusal = _refusal(answers, group.surroundings.statuses, retry_after, reads_body)
    if isinstance(request.url, Secret):
        _add_sidecar(group, name, request, headers, retry_after[0])
        group.add("parts/answer", refusal=refusal)
    else:
        if request.authorities:
            add_trust(request.authorities, group)
        own = {
            key: text_of(headers.pop(header)) for header, key in _OWN_PROPERTIES.items() if header in headers
        }
        group.add(
            "parts/request",
            name=name,
            method=request.method,
            url=expression(request.url, lambda value: f"{value}:urlEncode():replace('+', '%20')"),
            timeout=f"{request.timeout} secs",
            headers=headers,
            ignore_answer="false" if reads_body else "true",
            prefix=prefix or None,
            refusal=refusal,
            fault=f"{answers.peer} gave no answer: ${{{_FAULT}.message}}",
            fault_passes=f"${{{_LASTING_FAULT}:not()}}",
            **own,
        )
    group.gives_result("status_code")
    if group.surroundings.passes_on:
        group.add("parts/status", attributes=after)


def _against_answer_headers(
    step: str, request: HttpRequest, prefix: str
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the attributes to set before and after a request, so that the answer's headers do no harm.

    InvokeHTTP copies all headers into attributes or none, and before NiFi 2.1 it gives them no prefix.
    """
    if isinstance(request.url, Secret):
        return {}, {}
    texts = [request.url, *map(text_of, request.headers.values())]
    used = {each.key for text in texts for each in text.lookups if each.source == "attr"}
    names = () if prefix else sorted({*_KEPT, *used} - {*RESULTS, *HANDED_OVER, "uuid"})
    copies = {name: f"dcnios.kept.{short_hash(step + name)}" for name in names}
    before = {copy: f"${{'{name}'}}" for name, copy in copies.items()}
    after = {name: f"${{{copy}:replaceNull(${{'{name}'}})}}" for name, copy in copies.items()}
    return before, after | {prefix + spelling: NONE for spelling in ("Set-Cookie", "set-cookie")}


def _add_sidecar(
    group: StepGroup, name: str, request: HttpRequest, headers: Mapping[str, Secret | Text], retry_after: str
) -> None:
    from dcnios.sidecar.connectors.http import send_request

    url = text_of(request.url)
    settings = {
        "method": request.method,
        "origin": origin_of(url),
        "timeout": request.timeout,
        "authorities": request.authorities and request.authorities.pem,
        "retry_after": retry_after,
    }
    hidden = {
        "target": target_of(url).for_sidecar(),
        "headers": {header: text_of(value).for_sidecar() for header, value in headers.items()},
    }
    group.sidecar(name, send_request, settings, secrets={"request": Secret(json.dumps(hidden))}, singly=True)
    group.failures[-1] = replace(group.failures[-1], outage="true")


def text_of(given: Secret | Text) -> Text:
    value = given.value if isinstance(given, Secret) else given
    return value if isinstance(value, Text) else Text((value,))


def _refusal(
    answers: Answers, statuses: Sequence[int], retry_after: Sequence[str], reads_body: bool
) -> dict[str, str]:
    """Return the route of a message whose answer is not 2xx."""
    reason = f"{answers.peer} answered ${{{_STATUS}}} ${{invokehttp.status.message}}."
    for status, text in answers.advice.items():
        advice = text if isinstance(text, NifiExpression) else argument(f" {text}")
        reason += f"${{{_STATUS}:equals('{status}'):ifElse({advice}, '')}}"
    passing = "".join(f"(?!{status})" for status in answers.lasting) + "(408|429|5..)"
    return {
        "fail": reason + (" ${invokehttp.response.body}" if reads_body else ""),
        "passing": f"${{{_STATUS}:matches('{'|'.join([passing, *map(str, statuses)])}')}}",
        "result": f"${{{_STATUS}}}",
        "outage": f"${{{_STATUS}:matches('{'|'.join(map(str, (*_OUTAGES, *answers.outages)))}')}}",
        "not_before": _not_before(retry_after),
    }


def _not_before(attributes: Sequence[str]) -> str:
    """Return the time that Retry-After names, as seconds from now or as a date. Other text counts as none."""
    header = "literal('')" + "".join(
        f":append(${{'{name}':replaceAll('^{NONE}$', '')}})" for name in attributes
    )
    seconds = f"{header}:replaceAll('^(?![0-9]+$).*', ''):replaceAll('^.......+', '999999'):replaceEmpty('0')"
    date = (
        f"{header}:matches('..., {_DATE} GMT'):ifElse(${{{header}:substring(5, 25)}}, '01 Jan 2000 00:00:00')"
    )
    by_date = f"{date}:toDate('dd MMM yyyy HH:mm:ss', 'GMT'):toNumber()"
    by_seconds = f"{seconds}:multiply(1000):plus(${{now():toNumber()}})"
    return f"${{{seconds}:equals('0'):ifElse(${{{by_date}}}, ${{{by_seconds}}})}}"
