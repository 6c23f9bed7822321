import re
from collections.abc import Iterator, Mapping
from typing import ClassVar
from urllib.parse import quote

from dcnios.errors import DcniosError
from dcnios.flow.group import ALWAYS, StepGroup
from dcnios.flow.text import Expression, Secret, expression
from dcnios.kinds.requesting import add_request, basic_user, header_value, outcome_of_request
from dcnios.kinds.trust import CA_FILE
from dcnios.workflow.fields import Choice, Field
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Kind, Objection, Role, Settings

LARGEST_JOB = 131_065
"""The body becomes the variable EVENT, and Linux starts no program whose variable is longer."""

_ODD_TOKEN = "OSCAR takes a service token of 64 characters or an OIDC token, and this is neither."


def _endpoint(text: str) -> str:
    if "?" in web_address(text) or "#" in text:
        raise ValueError("Expected OSCAR's own address, with nothing after a '?' or '#'.")
    return text.rstrip("/")


def _is_odd(token: Secret) -> bool:
    return not re.fullmatch(r".{64}|[\w-]+\.[\w-]+\.[\w-]*", str(token.value))


class Oscar(Kind):
    """Invokes an OSCAR service with each message.

    With `user` and `password`, which win over `token`, `apply` fetches the service's token and gives NiFi
    that alone. Apply again after OSCAR changes it.

    OSCAR accepts a job whose body has more than 131,065 bytes or a NUL byte, and then cannot start it. Such
    a message is a failure here. A job's body also passes through a shell, which collapses white space and
    reads backslashes: send compact JSON, or add `Encode`.
    """

    role = Role.DESTINATION
    name = "OSCAR"
    flat = ("OSCAR",)
    fields = (
        Field("endpoint", "OSCAR's address.", required=True, check=_endpoint),
        Field("service", "The service to invoke.", required=True),
        Field("token", "The service's token, or an OIDC token.", secret=True, check=header_value),
        Field("user", "A user of the OSCAR cluster.", check=basic_user),
        Field("password", "That user's password.", secret=True),
        Choice(
            "mode", "`async` starts a job; `sync` waits for the service.", ("async", "sync"), default="async"
        ),
        CA_FILE,
    )
    components: ClassVar = {"InvokeOSCAR": "InvokeOSCAR"}
    example = """name: score
endpoint: https://oscar.example.org
service: score
token: ${env:OSCAR_TOKEN}"""

    def describe(self, settings: Settings) -> str:
        verb = "Runs" if settings["mode"] == "sync" else "Starts a job of"
        return f"{verb} the OSCAR service {settings['service']} at {settings['endpoint']} with each message."

    def check(self, settings: Settings) -> Iterator[Objection]:
        if settings["user"] and settings["password"]:
            return
        if not settings["token"]:
            yield Objection("token", "OSCAR needs 'token', or 'user' and 'password'.")
        elif _is_odd(settings["token"]):
            yield Objection("token", _ODD_TOKEN, "warning")

    def prepare(self, settings: Settings) -> Settings:
        if settings["user"] and settings["password"]:
            return {**settings, "token": Secret(_fetch_token(settings))}
        return settings

    def outcome(self, settings: Settings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        return outcome_of_request(given)

    def build(self, settings: Settings, group: StepGroup) -> None:
        is_job = settings["mode"] == "async"
        # Both modes have both checks, so that changing the mode takes no queue away.
        group.add(
            "parts/guard",
            name="Check size",
            condition=f"${{fileSize:le({LARGEST_JOB})}}" if is_job else ALWAYS,
            reason=Expression(
                f"OSCAR would accept this job and fail to start it: its body has ${{fileSize}} bytes, and at "
                f"most {LARGEST_JOB} fit. Send less, or use mode: sync."
            ),
        )
        group.add(
            "parts/refuse-content",
            name="Check bytes",
            pattern=r"(\x00)" if is_job else "(?!)(.)",
            longest=f"{LARGEST_JOB} B",
            reason="OSCAR would accept this job and fail to start it: its body has a NUL byte. Add Encode.",
        )
        token = settings["token"] or Secret("fetched by apply")
        advice = {401: "Check the token and the name of the service.", 404: "Check the name of the service."}
        url = f"{settings['endpoint']}/{'job' if is_job else 'run'}/{quote(settings['service'], safe='')}"
        add_request(
            group,
            "InvokeOSCAR",
            method="POST",
            url=expression(url),
            headers={"Authorization": Secret(f"Bearer {token.value}")},
            timeout=60 if is_job else 330,
            authorities=settings["ca_file"],
            peer="OSCAR",
            # OSCAR answers such a token with 502, which would be retried for ever.
            advice={**advice, 502: _ODD_TOKEN} if _is_odd(token) else advice,
            lasting=[502] if _is_odd(token) else [],
        )


def _fetch_token(settings: Settings) -> str:
    import requests  # Slow to import, and `validate` loads every kind.

    service, endpoint = settings["service"], settings["endpoint"]
    failed = f"Cannot fetch the token of service '{service}' from {endpoint}"
    try:
        response = requests.get(
            f"{endpoint}/system/services/{quote(service, safe='')}",
            auth=(settings["user"].encode(), settings["password"].value.encode()),
            verify=settings["ca_file"].path if settings["ca_file"] else True,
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
