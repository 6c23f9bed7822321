"""Holds the keys that all kinds which make HTTP requests share: addresses, headers and logins."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from dcnios.config.nodes import Node, Scalar
from dcnios.flow.text import Lookup, Secret, Text
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.keys import web_address
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.package.inventory import Tracer
from dcnios.workflow.package.pack import SECRET_IN_QUERY
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings

if TYPE_CHECKING:
    from dcnios.sidecar.connectors.http.oauth2 import ClientCredentials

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


def header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("A header's name has letters, digits and '-', and no space or colon.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError("NiFi sets this header itself.")
    # In its usual spelling, one of these is also the name of a property of InvokeHTTP.
    return name.lower() if name.lower().startswith(("content-", "user", "idempotency-")) else name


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


def text_of(given: Secret | Text) -> Text:
    value = given.value if isinstance(given, Secret) else given
    return value if isinstance(value, Text) else Text((value,))


def _token_url(text: str) -> str:
    return quote(web_address(text), safe="%/?&=:@!$()*+,;[]")


class OAuth2(Settings):
    token_url = setting.text("Where to get a token.").check(_token_url).required()
    client_id = setting.text("The client's name.").required()
    client_secret = setting.secret("The client's secret.").required()
    scope = setting.names("What the token may be used for.").default(())
    audience = setting.text("The API that the token is for, if the provider asks for it.")
    client_auth = setting.choice(
        "Whether the id and secret go in a Basic header, or in the request's body.", ("basic", "body")
    ).default("basic")

    def for_sidecar(self) -> tuple["ClientCredentials", dict[str, Secret]]:
        """Return the login, and the secrets that its job needs."""
        from dcnios.sidecar.connectors.http.oauth2 import SECRET, ClientCredentials

        given = {"scope": " ".join(self.scope), "audience": self.audience}
        parameters = tuple((key, value) for key, value in given.items() if value)
        login = ClientCredentials(self.token_url, self.client_id, parameters, self.client_auth == "body")
        return login, {SECRET: self.client_secret}


class RequestSettings(Settings):
    """These keys say where a request goes, and how it logs in."""

    url = OptionalSetting[Text | Secret](Url("", "Where to send."))
    secret_url = OptionalSetting[Secret](
        Url("", "In place of `url`, as for a webhook. Only its host is shown or recorded.", secret=True)
    )
    headers = setting.table(
        "Header names with their values.",
        setting.secret("", per_message=True, check=header_value),
        check_key=header_name,
        same_key=str.lower,
    )
    user = setting.text("The user, for Basic authentication.").check(basic_user)
    password = setting.secret("That user's password.")
    oauth2 = setting.section("Logs in with client credentials, and renews the token.", OAuth2)
    timeout = setting.integer("Seconds to wait for the answer.", minimum=1).default(60)
    ca_file = CA_FILE

    @property
    def address(self) -> Text | Secret:
        """Return whichever of the two URLs is given."""
        address = self.secret_url or self.url
        assert address
        return address

    @property
    def shown_address(self) -> str:
        url = self.address
        return f"a secret URL at {origin_of(text_of(url))}" if isinstance(url, Secret) else str(url)

    @property
    def all_headers(self) -> dict[str, Secret]:
        """Return the headers, with that of any Basic login."""
        headers = dict(self.headers or {})
        if self.user is not None and self.password:
            headers["Authorization"] = basic_login(self.user, self.password)
        return headers

    def check_request(self, kind: str) -> Iterator[Diagnostic]:
        if not self.url and not self.secret_url:
            yield Diagnostic("url", f"{kind} needs this key, or 'secret_url': {type(self).url.field.doc}")
        if self.url and self.secret_url:
            yield Diagnostic("secret_url", "Give 'url' or 'secret_url', not both.")
        if (self.user is None) != (self.password is None):
            yield Diagnostic("user", "'user' and 'password' go together.")
        has_header = "authorization" in map(str.lower, self.headers or ())
        if self.user and has_header:
            yield Diagnostic("user", "Give 'user' or an Authorization header, not both.")
        if self.oauth2 and (self.user or has_header):
            yield Diagnostic(
                "oauth2", "This sets the Authorization header. Leave out 'user' and that header."
            )
