"""Turns a message into records with the reader that the CLI compiled from a grammar."""

from __future__ import annotations

import importlib

from dcnios.sidecar.messages import Message, Outputs, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    read_records = importlib.import_module(settings["reader"]).read_records
    with outputs.open({"mime.type": "application/x-ndjson"}) as write:
        outputs.counts["records"] += read_records(message.read, write)
