"""Sending a message by HTTP, for the destinations that do."""

import base64
import re
from collections.abc import Mapping, Sequence

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Expression, Secret, Text, argument
from dcnios.kinds.trust import Authorities, add_trust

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


def add_request(
    group: StepGroup,
    name: str,
    *,
    method: str,
    url: Expression,
    headers: Mapping[str, Secret],
    timeout: int,
    authorities: Authorities | None,
    peer: str,
    content_type: str | Text | None = None,
    user_agent: str | Text = "dcnios",
    advice: Mapping[int, str] | None = None,
    lasting: Sequence[int] = (),
) -> None:
    """`advice` explains status codes. `lasting` are those of 5xx that will not pass by themselves."""
    refusal = f"{peer} answered ${{{_STATUS}}} ${{invokehttp.status.message}}."
    for status, text in (advice or {}).items():
        refusal += f"${{{_STATUS}:equals('{status}'):ifElse({argument(' ' + text)}, '')}}"
    if not headers:
        refusal += " ${invokehttp.response.body}"
    exceptions = "".join(f"(?!{status})" for status in lasting)
    if authorities:
        add_trust(authorities, group)
    group.add(
        "parts/request",
        name=name,
        method=method,
        url=url,
        timeout=f"{timeout} secs",
        content_type=content_type,
        user_agent=user_agent,
        headers=headers,
        # An error page may repeat a header, and NiFi would keep that in an attribute.
        ignore_answer="true" if headers else "false",
        refusal=refusal,
        refusal_passes=f"${{{_STATUS}:matches('{exceptions}(408|429|5..)')}}",
        fault=f"{peer} gave no answer: ${{{_FAULT}.message}}",
        fault_passes=f"${{{_LASTING_FAULT}:not()}}",
    )
    group.gives_result("status_code")
    if group.surroundings.passes_on:
        group.add("parts/status")
