"""The HTTP source, which makes a message of each request."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from dcnios.flow import bundler
from dcnios.flow.group import StepGroup
from dcnios.flow.text import NifiExpression, expression, short_hash
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.tls import SSL_CONTEXT, check_stores, store_values
from dcnios.kinds.sources.file import SIGNAL_FOLDER
from dcnios.sidecar.host import secrets
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, Occupied, SourceKind
from dcnios.workflow.setting import Settings

# None stands for every address.
_ADDRESSES = {"0.0.0.0": None, "::": None, "localhost": "127.0.0.1"}
_USUAL_HEADERS = ("Content-Type", "User-Agent", "Idempotency-Key", "X-Request-Id", "X-Correlation-Id")
_CREDENTIALS = ("authorization", "proxy-authorization", "cookie")
_HEADER_MENTION = re.compile(r"http\.headers\.([\w-]+)")
_QUERY_MENTION = re.compile(r"http\.query\.param\.([\w.-]+)")
_GIVE_SECRETS = (
    "import json,os,sys;"
    f"given={{k:v for k,v in os.environ.items() if k.startswith('{secrets.PREFIX}')}};"
    "os.write(os.open(sys.argv[1],os.O_WRONLY|os.O_NONBLOCK),json.dumps(given).encode()+bytes([10]))"
)


class ListenerSettings(Settings):
    port = setting.integer("The port to listen on.", minimum=1, maximum=65535).required()
    path = (
        setting.text("The one path to accept. Default: any.")
        .never_empty()
        .check(lambda path: "/" + path.lstrip("/"))
    )
    host = (
        setting.text("The address to listen on, or `0.0.0.0` for all.").check(host_name).default("127.0.0.1")
    )
    token = setting.secret("Callers must send it as `Authorization: Bearer TOKEN`, or get 401.").never_empty()
    headers = setting.names("More headers to keep as attributes. Letter case does not matter.")
    query = setting.names("The query parameters to keep as attributes.")
    ssl_context = SSL_CONTEXT


class HttpSource(SourceKind[ListenerSettings]):
    """Makes a message of each POST or PUT.

    The caller gets 200 once NiFi has stored the message. If the queues stay full for 15 seconds, it gets 503.
    A malformed request gets 400. A gzip body is unpacked. Each part of a multipart form is a message of its
    own, with `http.multipart.name` and `http.multipart.filename`.

    Headers and query parameters can hold secrets, so most never reach NiFi. A message keeps only these, as
    the attributes `http.headers.NAME` and `http.query.param.NAME`:

    - Those that you list under `headers` and `query`.
    - Those that a macro or expression of the workflow reads.
    - `Content-Type`, `User-Agent`, `Idempotency-Key`, `X-Request-Id` and `X-Correlation-Id`.

    A message also has `http.method`, `http.request.uri`, `http.remote.addr` and, from a client certificate,
    `http.subject.dn`.

    A key store in `ssl_context` turns TLS on. With a trust store too, a caller needs a client certificate
    that it trusts.

    The source closes a connection that is silent for a minute. There are [limits](reference/limits.md) on
    sizes and connections.
    """

    name = "HTTP"
    can_fail = False
    is_serial = True
    components: ClassVar = {"Listen": "Listen", "HandleHttpRequest": "Listen"}
    example = "{name: events, port: 8181, path: /events}"

    def describe(self, settings: ListenerSettings) -> str:
        scheme = "https" if settings.ssl_context else "http"
        return f"Accepts requests at {scheme}://{settings.host}:{settings.port}{settings.path or '/'}."

    def check(self, settings: ListenerSettings) -> Iterator[Diagnostic]:
        if stores := settings.ssl_context:
            yield from check_stores(stores)
            if not stores.keystore:
                yield Diagnostic("ssl_context", "To serve TLS, this needs Keystore_Filename.")
        if settings.token and not str(settings.token.value).strip():
            yield Diagnostic("token", "The token is empty. Give one, or remove the key to let anyone in.")
        for name in settings.headers or ():
            if name.lower() in _CREDENTIALS:
                yield Diagnostic("headers", f"'{name}' holds a caller's secret, so it cannot be kept.")

    def with_mentions(self, settings: ListenerSettings, texts: Sequence[str]) -> ListenerSettings:
        everything = "\n".join(texts)
        headers = {*(settings.headers or ()), *_HEADER_MENTION.findall(everything)}
        query = {*(settings.query or ()), *_QUERY_MENTION.findall(everything)}
        allowed = (name for name in headers if name.lower() not in _CREDENTIALS)
        return settings.replace(headers=tuple(sorted(allowed)), query=tuple(sorted(query)))

    def occupies(self, settings: ListenerSettings) -> Occupied:
        host = settings.host.lower()
        return Occupied("port", f"the port {settings.port}", _ADDRESSES.get(host, host))

    def build(self, settings: ListenerSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors.http import listen
        from dcnios.sidecar.connectors.http.listen import LISTENING, NEEDS_SECRETS, SECRETS_PIPE

        own = short_hash(f"{group.surroundings.workflow} {group.name}")
        folder, signal = f"data/dcnios-requests/{own}", f"dcnios-signal-{own}"
        stores = store_values(settings.ssl_context) if settings.ssl_context else {}
        passwords = {key: stores.pop(key) for key in list(stores) if key.endswith("_password")}
        passwords["key_password"] = passwords.get("key_password") or passwords.get("keystore_password")
        given = {name: value for name, value in {**passwords, "token": settings.token}.items() if value}
        job = {
            "host": settings.host,
            "port": settings.port,
            "path": settings.path,
            "headers": [*_USUAL_HEADERS, *(settings.headers or ())],
            "query": list(settings.query or ()),
            "token": "token" in given,
            "stores": stores,
            "folder": folder,
            "signal": f"{SIGNAL_FOLDER}/{signal}",
        }
        is_listening = f"dcnios.reason:equals('{LISTENING}')"
        group.uses_sidecar = True
        group.add(
            "sources/http",
            python=group.target.python,
            arguments=f"-Xutf8|-c|{expression(bundler.START)}|dcnios-listener|${{java.home}}",
            environment=bundler.environment(listen, job, {}),
            is_listening=f"${{{is_listening}}}",
            needs_secrets=f"${{dcnios.reason:equals('{NEEDS_SECRETS}')}}",
            level=f"${{{is_listening}:ifElse('debug', 'error')}}",
            give_secrets=_GIVE_SECRETS,
            pipe=f"{folder}/{SECRETS_PIPE}",
            secrets=bundler.secret_environment(given),
            # NiFi insists that a folder exists unless it comes from an expression. The server makes it.
            folder=NifiExpression(f"${{literal('{folder}')}}"),
            signal_folder=NifiExpression(f"${{literal('{SIGNAL_FOLDER}')}}"),
            signals=f"{signal}-.*",
        )


KIND = HttpSource()
