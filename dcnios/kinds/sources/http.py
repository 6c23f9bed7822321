import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.hosts import host_name
from dcnios.kinds.stores import SSL_CONTEXT, add_stores, check_stores
from dcnios.workflow.fields import Field, Number
from dcnios.workflow.model import Kind, Objection, Occupied, Role, Settings

# None is every address.
_ADDRESSES = {"0.0.0.0": None, "::": None, "localhost": "127.0.0.1"}


class HttpSource(Kind):
    """Makes a message of each POST or PUT.

    The answer is 200 once NiFi has stored the message, and 503 while the flow is backed up or stopping. Each
    part of a multipart form is a message of its own. Headers and the query are in the attributes
    `http.headers.NAME` and `http.query.param.NAME`, except those with `authorization`, `cookie`, `passw`,
    `secret`, `token` or `api-key` in their name. NiFi's provenance keeps even those, so have callers prove
    themselves with client certificates.

    A key store in `ssl_context` turns TLS on. With a trust store too, only callers whose certificate it
    vouches for get through.
    """

    role = Role.SOURCE
    name = "HTTP"
    can_fail = False
    fields = (
        Number("port", "The port to listen on.", minimum=1, maximum=65535, required=True),
        Field("path", "The one path to accept. Default: any.", check=lambda path: "/" + path.lstrip("/")),
        Field(
            "host", "The address to listen on, or `0.0.0.0` for all.", default="127.0.0.1", check=host_name
        ),
        SSL_CONTEXT,
    )
    components: ClassVar = {"Listen": "Listen", "HandleHttpRequest": "Listen"}
    example = "{name: events, port: 8181, path: /events}"

    def describe(self, settings: Settings) -> str:
        scheme = "https" if settings["ssl_context"] else "http"
        return (
            f"Accepts requests at {scheme}://{settings['host']}:{settings['port']}{settings['path'] or '/'}."
        )

    def check(self, settings: Settings) -> Iterator[Objection]:
        if stores := settings["ssl_context"]:
            yield from check_stores(stores)
            if not stores["Keystore_Filename"]:
                yield Objection("ssl_context", "To serve TLS, this needs Keystore_Filename.")

    def occupies(self, settings: Settings) -> Occupied:
        host = settings["host"].lower()
        return Occupied("port", f"the port {settings['port']}", _ADDRESSES.get(host, host))

    def build(self, settings: Settings, group: StepGroup) -> None:
        if stores := settings["ssl_context"]:
            add_stores(stores, group)
        wants_certificates = stores and stores["Truststore_Filename"]
        path = settings["path"]
        group.add(
            "sources/http",
            port=settings["port"],
            host=settings["host"],
            path_pattern=path and re.escape(path.rstrip("/")) + "/?",
            client_authentication="Need Authentication" if wants_certificates else "No Authentication",
        )


KIND = HttpSource()
