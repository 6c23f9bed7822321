"""Runs the HTTP source's server for as long as NiFi keeps its processor running.

NiFi's own listeners cannot keep our promises. HandleHttpRequest records every header in provenance before
a flow can remove any, and ListenHTTP cannot be bound to one address.

Each line that this program prints is a signal to the flow, or else an error to report.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from pathlib import Path

from dcnios.sidecar.listener.server import Server
from dcnios.sidecar.listener.tls import StoreError, server_context
from dcnios.sidecar.messages import Settings

LISTENING, NEEDS_SECRETS = "dcnios: listening", "dcnios: needs secrets"
SECRETS_PIPE = ".secrets"

_SECONDS_BEFORE_NEXT_TRY = 5


def serve(settings: Settings) -> None:
    threading.Thread(target=_exit_with_nifi, daemon=True).start()
    folder = Path(settings["folder"])
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings["token"] or settings["stores"]:
            _receive_secrets(folder / SECRETS_PIPE)
        tls = settings["stores"] and server_context(settings["stores"], java_home=Path(sys.argv[2]))
        server = Server(settings, folder, tls)
    except (OSError, StoreError) as error:
        print(f"It cannot listen on {settings['host']}:{settings['port']}: {error}", flush=True)
        time.sleep(_SECONDS_BEFORE_NEXT_TRY)
        return
    # These requests got no answer, so their callers send them again.
    for leftover in folder.iterdir():
        leftover.unlink(missing_ok=True)
    print(LISTENING, flush=True)
    server.serve_forever()


def _exit_with_nifi() -> None:
    """Free the port when NiFi is killed, which closes our input."""
    os.read(0, 1)
    os._exit(0)


def _receive_secrets(pipe: Path) -> None:
    """Ask the flow for the secrets, because ExecuteProcess cannot have sensitive properties."""
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe, 0o600)
    with open(os.open(pipe, os.O_RDWR), "rb") as incoming:
        print(NEEDS_SECRETS, flush=True)
        os.environ.update(json.loads(incoming.readline()))
