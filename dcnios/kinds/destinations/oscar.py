"""The OSCAR destination, which invokes a service with each message."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import ClassVar
from urllib.parse import quote

from dcnios.errors import DcniosError
from dcnios.flow.group import StepGroup
from dcnios.flow.text import NifiExpression, Secret, Text, argument
from dcnios.kinds.shared.http import basic_user, header_value
from dcnios.kinds.shared.http_request import Answers, HttpRequest, add_request, outcome_of_request
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.workflow import setting
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind
from dcnios.workflow.setting import Settings

_ODD_TOKEN = "OSCAR takes a service token of 64 characters or an OIDC token, and this is neither."
_EXPIRED = "The OIDC token expired"
_MAY_BE_REFUSED = "This is also OSCAR's answer to an OIDC token that has expired or was revoked."
_RENEW = "Give a new 'token' and run `apply`. The service's own token does not expire."


def _endpoint(text: str) -> str:
    if "?" in web_address(text) or "#" in text:
        raise ValueError("Expected OSCAR's own address, with nothing after a '?' or '#'.")
    return text.rstrip("/")


def _is_odd(token: Secret) -> bool:
    return not re.fullmatch(r".{64}|[\w-]+\.[\w-]+\.[\w-]*", str(token.value))


def _expiry(token: Secret) -> datetime | None:
    """Return when an OIDC token expires, if it says so."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(str(token.value).split(".")[1] + "=="))
        return datetime.fromtimestamp(claims["exp"], UTC)
    except (IndexError, KeyError, OSError, OverflowError, TypeError, ValueError):
        return None


def _expired_at(expiry: datetime) -> str:
    return f"{_EXPIRED} at {expiry:%Y-%m-%d %H:%M} UTC. {_RENEW}"


def _answers(token: Secret, is_job: bool) -> Answers:
    advice = {401: "Check the token and the name of the service.", 404: "Check the name of the service."}
    if _is_odd(token):
        # OSCAR answers such a token with 502, which would be retried for ever.
        return Answers("OSCAR", {**advice, 502: _ODD_TOKEN}, lasting=[502])
    if len(str(token.value)) == 64:
        return Answers("OSCAR", advice)
    # OSCAR does not say that it could not look the token's user up. Each route has its own answer for that.
    status = 500 if is_job else 404
    cause = argument(" ".join(["", *filter(None, [advice.get(status)]), _MAY_BE_REFUSED]))
    if expiry := _expiry(token):
        is_over = f"now():toNumber():ge({int(expiry.timestamp()) * 1000})"
        cause = f"${{{is_over}:ifElse({argument(' ' + _expired_at(expiry))}, {cause})}}"
    return Answers("OSCAR", {**advice, status: NifiExpression(cause)}, outages=[status])


class OscarSettings(Settings):
    endpoint = setting.text("OSCAR's address.").check(_endpoint).required()
    service = setting.text("The service to invoke.").required()
    token = setting.secret("The service's token, or an OIDC token.", check=header_value)
    user = setting.text("A user of the OSCAR cluster.").check(basic_user)
    password = setting.secret("That user's password.")
    mode = setting.choice("`async` starts a job; `sync` waits for the service.", ("async", "sync")).default(
        "async"
    )
    output = setting.flag("With `mode: sync`, passes the answer on in place of the message.").default(False)
    ca_file = CA_FILE


class Oscar(DestinationKind[OscarSettings]):
    """Invokes an OSCAR service with each message.

    Give a `token`, or else `user` and `password`. If you give all three, the user and password are used. With
    them, `apply` fetches the service's token, and gives NiFi only that. Apply again after OSCAR changes the
    token.

    A job's body passes through a shell, which expands `*`, `?` and `[`, collapses white space and reads
    backslashes. So the sidecar escapes those characters in a JSON body, and the service reads the same
    values. Any other body that would change is a failure: add `Encode`, or `Split` for several records. So is
    a body of more than 131,065 bytes, with which OSCAR cannot start a job. `mode: sync` has no shell.

    Answers are retried as for [HTTP](reference/destinations/http.md). If an OIDC token expires,
    `status` says so.
    """

    name = "OSCAR"
    flat = ("OSCAR",)
    has_statuses = True
    components: ClassVar = {"InvokeOSCAR": "InvokeOSCAR"}
    example = """name: score
endpoint: https://oscar.example.org
service: score
token: ${env:OSCAR_TOKEN}"""

    def describe(self, settings: OscarSettings) -> str:
        verb = "Runs" if settings.mode == "sync" else "Starts a job of"
        return f"{verb} the OSCAR service {settings.service} at {settings.endpoint} with each message."

    def check(self, settings: OscarSettings) -> Iterator[Diagnostic]:
        if settings.output and settings.mode != "sync":
            yield Diagnostic("output", "An async job has no output. Add 'mode: sync', or leave this out.")
        if settings.user and settings.password:
            return
        if not settings.token:
            yield Diagnostic("token", "OSCAR needs 'token', or 'user' and 'password'.")
        elif _is_odd(settings.token):
            yield Diagnostic("token", _ODD_TOKEN, "warning")
        elif (expiry := _expiry(settings.token)) and expiry < datetime.now(UTC):
            yield Diagnostic("token", _expired_at(expiry), "warning")

    def settled(self, settings: OscarSettings) -> Kind:
        return _OscarWithOutput() if settings.output else self

    def likely_cause(self, error: str) -> tuple[str, str] | None:
        if _EXPIRED in error:
            return "token expired", error[error.index(_EXPIRED) :]
        return ("token may be refused", f"{_MAY_BE_REFUSED} {_RENEW}") if _MAY_BE_REFUSED in error else None

    def prepare(self, settings: OscarSettings) -> OscarSettings:
        if settings.user and settings.password:
            return settings.replace(token=Secret(_fetch_token(settings, settings.user, settings.password)))
        return settings

    def outcome(self, settings: OscarSettings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        return outcome_of_request(given)

    def build(self, settings: OscarSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors.http import escape_oscar_event

        is_job = settings.mode == "async"
        if is_job:
            group.sidecar("Escape body", escape_oscar_event, {}, prepares=True)
        token = settings.token or Secret("fetched by apply")
        url = f"{settings.endpoint}/{'job' if is_job else 'run'}/{quote(settings.service, safe='')}"
        headers = {"Authorization": Secret(f"Bearer {token.value}")}
        timeout = 60 if is_job else 330
        request = HttpRequest(
            "POST", Text((url,)), headers, timeout, settings.ca_file, settings.output, singly=True
        )
        add_request(group, "InvokeOSCAR", request, _answers(token, is_job))


class _OscarWithOutput(Oscar):
    def gives_records(self, gets_records: bool) -> bool:
        return False


def _fetch_token(settings: OscarSettings, user: str, password: Secret) -> str:
    import requests  # It is slow to import, and `validate` loads every kind.

    service, endpoint = settings.service, settings.endpoint
    failed = f"Cannot fetch the token of service '{service}' from {endpoint}"
    try:
        response = requests.get(
            f"{endpoint}/system/services/{quote(service, safe='')}",
            auth=requests.auth.HTTPBasicAuth(user.encode(), str(password.value).encode()),
            verify=settings.ca_file.path if settings.ca_file else True,
            timeout=30,
            allow_redirects=False,
        )
    except requests.exceptions.SSLError:
        raise DcniosError(
            f"{failed}: its certificate is not trusted. Name its authority as 'ca_file'."
        ) from None
    except requests.RequestException:
        raise DcniosError(f"{failed}: it does not answer. Check the endpoint, or give 'token'.") from None
    if response.status_code != 200:
        advice = {401: " Check the user and password.", 404: " Check the name of the service."}
        raise DcniosError(
            f"{failed}: it answered {response.status_code}.{advice.get(response.status_code, '')}"
        )
    try:
        return str(header_value(response.json()["token"]))
    except (ValueError, KeyError, TypeError):
        raise DcniosError(f"{failed}: its answer holds no token. Check the endpoint.") from None


KIND = Oscar()
