"""`metrics`."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import click

from dcnios.cli.common import tell
from dcnios.cli.reaching import Reach, reach_options
from dcnios.deploy.counters import NO_ACCESS, uncounted
from dcnios.deploy.metrics import CONTENT_TYPE, exposition
from dcnios.deploy.status import read_statuses
from dcnios.errors import DcniosError
from dcnios.local.ports import LOOPBACK

Address = tuple[str, int]


def _address(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Address | None:
    if text is None:
        return None
    found = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]*)):)?([0-9]{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise click.BadParameter(
            "Give a port such as 9464, or an address such as 0.0.0.0:9464 or [::1]:9464."
        )
    return found[1] or found[2] or LOOPBACK, int(found[3])


@click.command()
@reach_options
@click.option(
    "--listen", metavar="[HOST:]PORT", callback=_address, help=f"Serve /metrics. Default host: {LOOPBACK}."
)
def metrics(reach: Reach, listen: Address | None) -> None:
    """Print or serve counters and gauges for Prometheus."""
    statuses = list(read_statuses(reach.nifi, reach.group_ids()))
    if any(each.totals is None for status in statuses for each in status.elements):
        tell(NO_ACCESS)
    for status in statuses:
        if uncounted(status.live):
            tell(f"'{status.live.title}' does not count its messages until its next `apply`.")
    if listen:
        _serve(listen, lambda: exposition(list(read_statuses(reach.nifi, reach.group_ids()))))
    else:
        click.echo(exposition(statuses).encode(), nl=False)


def _serve(address: Address, scrape: Callable[[], str]) -> None:
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/metrics":
                return self._answer(HTTPStatus.NOT_FOUND, "See /metrics.\n")
            try:
                with one_at_a_time:
                    text = scrape()
            except DcniosError as error:
                tell(f"error: {error}")
                return self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "NiFi could not be read.\n")
            return self._answer(HTTPStatus.OK, text)

        def _answer(self, status: HTTPStatus, text: str) -> None:
            body = text.encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A line for each scrape would drown the errors."""

    host, port = address
    shown = f"[{host}]" if ":" in host else host

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise DcniosError(f"Cannot listen on {shown}:{port}: {error.strerror}.") from None
    with server, suppress(KeyboardInterrupt):
        tell(f"Serving http://{shown}:{server.server_port}/metrics until Ctrl-C.")
        server.serve_forever()
