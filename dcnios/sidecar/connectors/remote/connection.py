"""Keeps a worker's one connection to an SFTP or FTP server, and imports only the protocol that it needs."""

from __future__ import annotations

import sys

from dcnios.sidecar.connectors.remote.server import RemoteSession, RemoteStore
from dcnios.sidecar.host.messages import MissingPackage, Outputs, Settings

_server: RemoteStore | None = None


def connected(settings: Settings, outputs: Outputs) -> RemoteStore:
    global _server
    _server = _server or RemoteStore(
        _session_type(settings["server"]["protocol"]), settings["server"], outputs
    )
    _server.begin(outputs)
    return _server


def _session_type(protocol: str) -> type[RemoteSession]:
    if protocol == "FTP":
        from dcnios.sidecar.connectors.remote.ftp import Ftp

        return Ftp
    try:
        from dcnios.sidecar.connectors.remote.sftp import Sftp
    except ImportError as error:
        raise MissingPackage(
            f"NiFi's Python, {sys.executable}, has no paramiko ({error}). Install it there with pip, or name "
            "another Python with the key 'python'. For the private NiFi: pip install 'dcnios[sftp]'."
        ) from None
    return Sftp
