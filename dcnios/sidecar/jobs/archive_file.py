"""Moves a File source's claimed file to done, or to error with the reason beside it."""

from __future__ import annotations

import os
from urllib.parse import unquote_to_bytes

from dcnios.sidecar import claims, files
from dcnios.sidecar.messages import Message, Outputs, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    claim = os.fsdecode(unquote_to_bytes(message.attributes[claims.ATTRIBUTE]))
    label = message.attributes["uuid"]
    reason = message.attributes.get("dcnios.rejection")
    if not reason:
        if _still_claimed(claim):
            claims.settle(claim, settings["done"], label, outputs.alive)
        return
    if _still_claimed(claim):
        rejected = claims.settle(claim, settings["error"], label, outputs.alive)
    else:
        # The message may be the last copy.
        target = os.path.join(settings["error"], claims.original_path(claim))
        with files.drafting(os.path.dirname(target), label) as draft:
            message.copy_to(draft.write)
            rejected = files.move_keeping_both(files.finish(draft), target)
    claims.explain(rejected, reason, label)
    outputs.counts["rejected"] += 1


def _still_claimed(claim: str) -> bool:
    """False when NiFi repeats work that was done. A folder that cannot be read is an error instead."""
    try:
        os.lstat(claim)
    except FileNotFoundError:
        return False
    return True
