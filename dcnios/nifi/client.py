"""Every request to NiFi passes through this module, which handles timeouts, retries, login and refusals."""

import base64
import http.client
import http.cookiejar
import ipaddress
import os
import re
import ssl
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from dcnios.errors import DcniosError
from dcnios.log import LOG

Json = dict[str, Any]

TIMEOUT = (10.0, 120.0)
"""These are the seconds to connect, and to wait for the next byte."""
BUSY_PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
PROMPT_SECONDS = 10.0
"""A 503 that takes longer may come from NiFi's time limit for requests, which does not undo the work."""
WRONG_HOST = (
    "The endpoint's host must be in NiFi's certificate and, behind a proxy, in nifi.web.proxy.host. "
    "Turning certificate checks off would not help."
)
# NiFi gives many refusals the same status and no code, so only their texts tell them apart.
_CLUSTER_IS_FORMING = re.compile(
    "is currently connecting|are currently connecting|trying to connect to the cluster"
    "|is initializing the Data Flow|voting on the appropriate Data Flow"
)
# Until the cluster has missed enough of its heartbeats, NiFi passes on what its own HTTP client met.
_SILENT_NODE = re.compile(
    r"^java\.net\.ConnectException: Failed to connect to \S*/(\S+)|^java\.net\.\w+Exception"
    r"|^Node (\S+) is unable to fulfill this request due to: (?:Unexpected Response Code 500|java\.net\.)"
)
_NAME_MISMATCHES = (62, 64)
"""OpenSSL gives these codes when a certificate is for another host name or IP address."""
_CHECK_TLS = "Check whether it speaks https, and whether it wants a client 'certificate' and 'key'."


@dataclass(frozen=True)
class Access:
    url: str
    """This is the server's root, without /nifi-api."""
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    fetch_token: Callable[[], str] | None = None
    """This function logs in elsewhere, as OIDC does."""
    certificate: str | None = None
    key: str | None = None
    key_password: str | None = field(default=None, repr=False)
    ca_file: str | None = None


class NifiError(DcniosError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(NifiError):
    """No answer came, so a write may or may not have happened."""


class NotFound(NifiError):
    pass


class NodeMissing(NifiError):
    """A node of the cluster does not take part."""


class Refused(NifiError):
    """NiFi will not take a flow definition."""


class StaleRevision(NifiError):
    """Someone else changed the component since it was read."""


class WrongState(NifiError):
    """The component is running, enabled or holding data, and must not be."""


def polls(seconds: float) -> Iterator[float]:
    """Yield the time spent so far, quickly at first, until `seconds` have passed."""
    start, pause = time.monotonic(), 0.02
    while (spent := time.monotonic() - start) < seconds:
        yield spent
        time.sleep(pause)
        pause = min(pause * 1.4, 0.5)
    yield spent


class Client:
    def __init__(self, access: Access, sleep: Callable[[float], None] = time.sleep) -> None:
        self.access = access
        # NiFi accepts any revision from the client that wrote the last one, so each run is a new client.
        self.client_id = str(uuid.uuid4())
        self._sleep = sleep
        self._authorization: str | None = None
        self._session = _open_session(access)
        self.has_answered = False
        """Once NiFi has answered, the endpoint and TLS are known to be right."""
        self.before_write: Callable[[], None] | None = None
        """This is called before each write. It may raise, and so keep the request from being sent."""

    def twin(self) -> "Client":
        """Return another client with the same login, for another thread."""
        other = Client(self.access, self._sleep)
        other._authorization, other.has_answered = self._authorization, self.has_answered
        return other

    def revision(self, entity: Json) -> Json:
        """Return what a write to this entity must carry."""
        return {"version": entity.get("revision", {}).get("version", 0), "clientId": self.client_id}

    def get(self, path: str, **query: Any) -> Json:
        return self._json(self.request("GET", path, params=query))

    def post(self, path: str, body: Json | None = None, **options: Any) -> Json:
        return self._json(self.request("POST", path, json=body, **options))

    def put(self, path: str, body: Json) -> Json:
        return self._json(self.request("PUT", path, json=body))

    def delete(self, path: str, **query: Any) -> Json:
        return self._json(self.request("DELETE", path, params=query))

    def blocks(self, path: str, **query: Any) -> Iterator[bytes]:
        with self.request("GET", path, params=query, stream=True) as response:
            try:
                yield from response.iter_content(1 << 16)
            except requests.RequestException as error:
                raise self._cut_short() from error

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send one request to a path under /nifi-api, and raise unless NiFi accepts it."""
        if self.before_write and method != "GET":
            self.before_write()
        if self._authorization is None:
            self._authorization = self._log_in()
        response = self._send(method, path, self._authorization, **options)
        if response.status_code == 401 and (self.access.password or self.access.fetch_token):
            self._authorization = self._log_in()
            response = self._send(method, path, self._authorization, **options)
        if response.status_code >= 300:
            raise self._refusal(method, path, response)
        return response

    def _log_in(self) -> str:
        access = self.access
        if access.token:
            return _bearer(access.token)
        if access.fetch_token:
            return _bearer(access.fetch_token())
        if access.user is None or access.password is None:
            return ""
        form = {"username": access.user, "password": access.password}
        response = self._send("POST", "/access/token", "", data=form)
        if response.status_code in (200, 201) and not _is_page(response):
            return _bearer(response.text)
        if response.status_code == 400 and "password" in response.text.lower():
            raise NifiError(f"NiFi at {access.url} refused the password of user '{access.user}'.", 401)
        # A proxy in front asks for Basic, or this NiFi has no login of its own.
        return "Basic " + base64.b64encode(f"{access.user}:{access.password}".encode()).decode()

    def _send(self, method: str, path: str, authorization: str, **options: Any) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        url = f"{self.access.url}/nifi-api{path}"
        options = {"timeout": TIMEOUT, "allow_redirects": False, "auth": authorize, **options}
        for pause in (*BUSY_PAUSES, None):
            began, outcome = time.monotonic(), "no answer"
            try:
                response = self._session.request(method, url, verify=self.access.ca_file or True, **options)
                outcome, self.has_answered = str(response.status_code), True
            except requests.RequestException as error:
                raise self._unreachable(error) from error
            finally:
                LOG.debug("%s %s: %s in %.0f ms", method, path, outcome, (time.monotonic() - began) * 1000)
            if method == "POST" and response.status_code == 503 and time.monotonic() - began > PROMPT_SECONDS:
                raise Unreachable(f"NiFi at {self.access.url} is too busy, and gave up on a request.", 503)
            if not _is_busy(response) or pause is None:
                break
            self._sleep(pause)
        return response

    def _json(self, response: requests.Response) -> Json:
        if _is_page(response):
            raise NifiError(f"{self.access.url} answered with a web page, not NiFi's API. {WRONG_HOST}")
        try:
            body = response.json() if response.content else {}
        except ValueError:
            # NiFi ends an answer in the middle when the request passes its time limit.
            if response.content.startswith(b"{"):
                raise self._cut_short() from None
            body = None
        if not isinstance(body, dict):
            raise NifiError(f"{self.access.url} does not answer like NiFi. Check the endpoint.")
        return body

    def _cut_short(self) -> Unreachable:
        return Unreachable(f"The answer from {self.access.url} was cut short. Try again.")

    def _unreachable(self, error: requests.RequestException) -> Unreachable:
        cause, url = _unwrapped(error), self.access.url
        if isinstance(cause, ssl.SSLCertVerificationError):
            wrong_name = cause.verify_code in _NAME_MISMATCHES
            advice = WRONG_HOST if wrong_name else "Name the authority that signed it as 'ca_file'."
            return Unreachable(f"The certificate of {url} is not trusted: {cause.verify_message}. {advice}")
        if isinstance(error, requests.Timeout) or isinstance(cause, TimeoutError):
            return Unreachable(f"NiFi at {url} did not answer in time.")
        if self.has_answered:
            return Unreachable(f"NiFi at {url} has stopped answering. Check that it is still up.")
        if isinstance(cause, ssl.SSLError):
            return Unreachable(f"TLS with {url} failed ({cause.reason}). {_CHECK_TLS}")
        if isinstance(cause, ConnectionResetError | BrokenPipeError | http.client.BadStatusLine):
            return Unreachable(f"{url} gave no HTTP answer. {_CHECK_TLS}")
        reason = getattr(cause, "strerror", None) or cause
        return Unreachable(f"Cannot reach NiFi at {url}: {reason}. Check the endpoint, and that NiFi is up.")

    def _refusal(self, method: str, path: str, response: requests.Response) -> NifiError:
        status, url = response.status_code, self.access.url
        said = "" if _is_page(response) else response.text.strip()[:2000]
        if status == 421 or "Invalid SNI" in response.text or "invalid host header" in response.text:
            return NifiError(f"NiFi refused the host name in {url}. {WRONG_HOST}", status)
        if status < 400:
            target = urlsplit(response.headers.get("Location", ""))._replace(query="").geturl()
            return NifiError(f"{url} redirects to {target}. Use NiFi's own address as the endpoint.", status)
        if status == 401:
            return NifiError(f"{url} refused the login. Check the user, password, token or certificate.", 401)
        if status == 403:
            return NifiError(f"NiFi does not permit this user to {method} {path}: {said}", status)
        if status == 404 and _is_page(response):
            return NifiError(f"There is no NiFi API at {url}/nifi-api. Check the endpoint.", status)
        if status == 400 and "is not the most up-to-date revision" in said:
            return StaleRevision(f"Someone else is changing this flow: {said}", status)
        if "disconnected from its configured cluster" in said:
            return NifiError(f"The node at {url} has left its cluster. Use a connected node.", status)
        if status in (409, 500) and (silent := _SILENT_NODE.search(said)):
            node = f"Node {silent[silent.lastindex]}" if silent.lastindex else "A node"
            return NodeMissing(f"{node} of the cluster does not answer. Try again in a minute.", status)
        kind = {404: NotFound, 409: WrongState}.get(status, NifiError)
        return kind(f"NiFi refused {method} {path} ({status}): {said or response.reason}", status)


def _bearer(token: str) -> str:
    if not re.fullmatch(r"[ -~]*", token.strip()):
        raise NifiError("The token has a line break, or a character that is not ASCII. Copy it again.")
    return f"Bearer {token.strip()}"


def _unwrapped(error: BaseException) -> BaseException:
    """Return the system's error, inside those of requests and urllib3."""
    while type(error).__module__.startswith(("requests.", "urllib3.")):
        wrapped = [each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)]
        if not wrapped:
            break
        error = wrapped[0]
    return error


def _is_busy(response: requests.Response) -> bool:
    """Return whether NiFi did not carry the request out, so that even a POST may be sent again."""
    status = response.status_code
    return status == 503 or (status == 409 and bool(_CLUSTER_IS_FORMING.search(response.text)))


def _is_page(response: requests.Response) -> bool:
    return "text/html" in response.headers.get("Content-Type", "")


def _open_session(access: Access) -> requests.Session:
    session = requests.Session()
    # NiFi's bearer cookie would switch on its CSRF checks.
    session.cookies.set_policy(http.cookiejar.DefaultCookiePolicy(allowed_domains=[]))
    if _is_loopback(urlsplit(access.url).hostname or ""):
        session.trust_env = False
        # NiFi takes four times as long to compress a large flow as to send it.
        session.headers["Accept-Encoding"] = "identity"
    if access.ca_file and not os.path.isdir(access.ca_file):
        try:
            ssl.create_default_context(cafile=access.ca_file)
        except OSError as error:
            raise NifiError(f"Cannot load the authority {access.ca_file}. It must be a PEM file.") from error
    if access.certificate:
        session.mount("https://", _ClientCertificate(access.certificate, access.key, access.key_password))
    return session


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _ClientCertificate(HTTPAdapter):
    """This adapter opens a key that has a password, which requests alone cannot do."""

    def __init__(self, certificate: str, key: str | None, password: str | None) -> None:
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            self._context.load_cert_chain(certificate, key, password or "")
        except OSError as error:
            raise NifiError(
                f"Cannot load the client certificate {certificate}: {error.strerror}. "
                "It and its key must be PEM files; an encrypted key needs 'key_password'."
            ) from error
        super().__init__()

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._context}
