"""The one server that a worker talks to."""

from __future__ import annotations

import sys

from dcnios.sidecar.messages import Outputs, Settings
from dcnios.sidecar.remote.server import Server, Session
from dcnios.sidecar.verdicts import Park

_server: Server | None = None


def connected(settings: Settings, outputs: Outputs) -> Server:
    global _server
    _server = _server or Server(_session_type(settings["server"]["protocol"]), settings["server"], outputs)
    _server.begin(outputs)
    return _server


def _session_type(protocol: str) -> type[Session]:
    if protocol == "FTP":
        from dcnios.sidecar.remote.ftp import Ftp

        return Ftp
    try:
        from dcnios.sidecar.remote.sftp import Sftp
    except ImportError as error:
        raise Park(
            f"NiFi's Python, {sys.executable}, has no paramiko ({error}). Install it there with pip, or name "
            "another Python with the key 'python'. For the private NiFi: pip install 'dcnios[sftp]'."
        ) from None
    return Sftp
