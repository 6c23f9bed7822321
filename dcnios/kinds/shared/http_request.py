"""Adds the processors that send a message by HTTP, and that judge the answer.

InvokeHTTP records its URL and every header of the answer in provenance. So it sends only those requests to
which no secret can come back, and the sidecar sends all others.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, NifiExpression, Secret, Text, argument, expression, short_hash
from dcnios.kinds.shared.http import OAuth2, origin_of, target_of, text_of
from dcnios.kinds.shared.tls import Authorities, add_trust
from dcnios.sidecar.connectors.http import OUTAGES
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import NONE

_ANSWER_HEADER = "dcnios.answer."
_OWN_PROPERTIES = {"content-type": "content_type", "user-agent": "user_agent"}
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


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: Text | Secret
    headers: Mapping[str, Secret]
    timeout: int
    authorities: Authorities | None
    output: bool
    oauth2: OAuth2 | None = None
    singly: bool = False
    """If true, NiFi commits each request by itself, so that a crash repeats one at most."""

    @property
    def has_secret(self) -> bool:
        return bool(isinstance(self.url, Secret) or self.oauth2 or self.headers.keys() - _OWN_PROPERTIES)


@dataclass(frozen=True)
class Answers:
    """This says how a kind reads the answers of its server."""

    peer: str
    advice: Mapping[int, str] = field(default_factory=dict)
    """It explains a status code, and may be an Expression."""
    lasting: Sequence[int] = ()
    """These are 5xx, and yet will not pass by themselves."""
    outages: Sequence[int] = ()
    """Besides the usual ones, these would be the answer to any message."""

    def advice_for(self, status_attribute: str) -> str:
        texts = {
            status: text if isinstance(text, NifiExpression) else argument(f" {text}")
            for status, text in self.advice.items()
        }
        return "".join(
            f"${{{status_attribute}:equals('{status}'):ifElse({text}, '')}}" for status, text in texts.items()
        )


def outcome_of_request(given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
    status = given.get("status_code", "200")
    return {"status_code": status}, None if status.startswith("2") else f"The server answered {status}."


def add_request(group: StepGroup, name: str, request: HttpRequest, answers: Answers) -> None:
    key = f"dcnios.idempotency.{short_hash(group.name)}"
    stamp = {key: f"${{{key}:replaceEmpty(${{UUID()}})}}"}
    headers: dict[str, Secret | Text] = {"user-agent": Text(("dcnios",)), **request.headers}
    if "idempotency-key" not in headers:
        headers["Idempotency-Key"] = Text((Lookup("attr", key),))
    send = _add_sidecar if _needs_sidecar(group, request) else _add_invoke_http
    send(group, name, request, answers, headers, stamp)
    group.gives_result("status_code")


def _needs_sidecar(group: StepGroup, request: HttpRequest) -> bool:
    if request.output or request.has_secret:
        return True
    around = group.surroundings
    # An ordered message waits for four components to wake in turn. The sidecar's batch does so only once.
    if around.ordered and around.is_private and not (request.singly or around.is_scheduled):
        return True
    # Before NiFi 2.1, each header of an answer replaces the attribute of its name.
    reads_attributes = any(text_of(each).lookups for each in (request.url, *request.headers.values()))
    return group.target.version < (2, 1) and (reads_attributes or around.passes_on or around.has_error_link)


def _add_sidecar(
    group: StepGroup,
    name: str,
    request: HttpRequest,
    answers: Answers,
    headers: Mapping[str, Secret | Text],
    stamp: Mapping[str, str],
) -> None:
    from dcnios.sidecar.connectors.http import send_request

    url, around = text_of(request.url), group.surroundings
    login, secrets = request.oauth2.for_sidecar() if request.oauth2 else (None, {})
    settings = {
        "method": request.method,
        "origin": origin_of(url),
        "timeout": request.timeout,
        "authorities": request.authorities and request.authorities.pem,
        "oauth2": login,
        "peer": answers.peer,
        "statuses": around.statuses,
        "lasting": answers.lasting,
        "outages": answers.outages,
        "shows_body": not request.has_secret,
        "output": request.output,
        "pass_on": around.passes_on,
    }
    hidden = {
        "target": target_of(url).for_sidecar(),
        "headers": {header: text_of(value).for_sidecar() for header, value in headers.items()},
    }
    secrets["request"] = Secret(json.dumps(hidden))
    group.add("parts/prepare-request", attributes=stamp)
    singly = request.singly or around.is_scheduled
    group.sidecar(name, send_request, settings, secrets=secrets, singly=singly, may_be_slow=True)
    failure = group.failures[-1]
    reason = failure.reason + answers.advice_for(wire.RESULT)
    group.failures[-1] = replace(failure, reason=reason, outage=f"${{{wire.IS_OUTAGE}}}")


def _add_invoke_http(
    group: StepGroup,
    name: str,
    request: HttpRequest,
    answers: Answers,
    headers: dict[str, Secret | Text],
    stamp: Mapping[str, str],
) -> None:
    prefix = _ANSWER_HEADER if group.target.version >= (2, 1) else ""
    retry_after = [prefix + spelling for spelling in ("Retry-After", "retry-after", "Retry-after")]
    group.add("parts/prepare-request", attributes={**stamp, **dict.fromkeys(retry_after, NONE)})
    group.deliver_from("Prepare request")
    if request.authorities:
        add_trust(request.authorities, group)
    own = {key: text_of(headers.pop(header)) for header, key in _OWN_PROPERTIES.items() if header in headers}
    group.add(
        "parts/request",
        name=name,
        method=request.method,
        url=expression(text_of(request.url), lambda value: f"{value}:urlEncode():replace('+', '%20')"),
        timeout=f"{request.timeout} secs",
        headers=headers,
        prefix=prefix or None,
        refusal=_refusal(answers, group.surroundings.statuses, retry_after),
        fault=f"{answers.peer} gave no answer: ${{{_FAULT}.message}}",
        fault_passes=f"${{{_LASTING_FAULT}:not()}}",
        **own,
    )
    if group.surroundings.passes_on:
        group.add("parts/status")


def _refusal(answers: Answers, statuses: Sequence[int], retry_after: Sequence[str]) -> dict[str, str]:
    """Return the route of a message whose answer is not 2xx."""
    reason = f"{answers.peer} answered ${{{_STATUS}}} ${{invokehttp.status.message}}."
    passing = "".join(f"(?!{status})" for status in answers.lasting) + "(408|429|5..)"
    return {
        "fail": reason + answers.advice_for(_STATUS) + " ${invokehttp.response.body}",
        "passing": f"${{{_STATUS}:matches('{'|'.join([passing, *map(str, statuses)])}')}}",
        "result": f"${{{_STATUS}}}",
        "outage": f"${{{_STATUS}:matches('{'|'.join(map(str, (*OUTAGES, *answers.outages)))}')}}",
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
