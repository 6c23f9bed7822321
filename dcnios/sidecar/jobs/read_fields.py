"""Copies ${msg:…} values into attributes, for a stock processor to use."""

from __future__ import annotations

from dcnios.sidecar.lookups import look_up
from dcnios.sidecar.messages import Message, Outputs, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    found = {attribute: look_up(lookup, message) for attribute, lookup in settings["fields"].items()}
    with outputs.open(found) as write:
        message.copy_to(write)
