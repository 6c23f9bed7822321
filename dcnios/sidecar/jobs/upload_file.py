"""The SFTP destination."""

from __future__ import annotations

import hashlib

from dcnios.sidecar.jobs.write_file import deliver
from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.remote.opening import connected


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    # A retry must find the draft that a lost connection left, and may have another uuid.
    origin = [message.attributes.get(key) for key in ("dcnios.input", "fragment.index", "filename")]
    label = hashlib.sha256(ascii([settings["element"], *origin]).encode())
    message.copy_to(label.update)
    deliver(connected(settings, outputs), label.hexdigest()[:32], message, outputs, settings)
