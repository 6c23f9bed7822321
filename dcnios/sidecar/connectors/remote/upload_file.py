"""Runs the SFTP destination, which uploads each message as a file."""

from __future__ import annotations

import hashlib

from dcnios.sidecar.connectors.files.write_file import deliver
from dcnios.sidecar.connectors.remote.connection import connected
from dcnios.sidecar.host.messages import Message, Outputs, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    # A retry must find the draft that a lost connection left, and may have another uuid.
    origin = [message.attributes.get(key) for key in ("dcnios.input", "fragment.index", "filename")]
    label = hashlib.sha256(ascii([settings["element"], *origin]).encode())
    message.copy_to(label.update)
    deliver(connected(settings, outputs), label.hexdigest()[:32], message, outputs, settings)
