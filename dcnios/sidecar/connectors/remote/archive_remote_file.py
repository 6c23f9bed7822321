"""Moves a claimed file on an SFTP or FTP server to done or error."""

from __future__ import annotations

from dcnios.sidecar.connectors.files.archive_file import archive
from dcnios.sidecar.connectors.remote.connection import connected
from dcnios.sidecar.host.messages import Message, Outputs, Park, Retry, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    try:
        server = connected(settings, outputs)
    except Park as fault:
        # Nothing is wrong with the message, and only it can release the file.
        raise Retry(str(fault)) from None
    archive(server, message, outputs, settings)
