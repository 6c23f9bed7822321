"""Copies ${msg:…} values into attributes, for a stock processor to use."""

from __future__ import annotations

from dcnios.sidecar.host.messages import Message, Outputs, Settings
from dcnios.sidecar.transforms.macros import look_up


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    found = {attribute: look_up(lookup, message) for attribute, lookup in settings["fields"].items()}
    with outputs.open(found) as write:
        message.copy_to(write)
