"""Moves a File source's claimed file to done, or to error with the reason beside it."""

from __future__ import annotations

import os
from urllib.parse import unquote_to_bytes

from dcnios.sidecar import claims, files
from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.store import DISK, Store


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    archive(DISK, message, outputs, settings)


def archive(store: Store, message: Message, outputs: Outputs, settings: Settings) -> None:
    claim = os.fsdecode(unquote_to_bytes(message.attributes[claims.ATTRIBUTE]))
    label = message.attributes["uuid"]
    reason = message.attributes.get("dcnios.rejection")
    # The claim is gone when NiFi repeats work that was done.
    if not reason:
        if store.exists(claim):
            claims.settle(store, claim, settings["done"], label, outputs.alive)
        return
    if store.exists(claim):
        rejected = claims.settle(store, claim, settings["error"], label, outputs.alive)
    else:
        # The message may be the last copy.
        target = os.path.join(settings["error"], claims.original_path(claim))
        rejected = files.write_keeping_both(store, target, label, message.copy_to)
    claims.explain(store, rejected, reason, label)
    outputs.counts["rejected"] += 1
