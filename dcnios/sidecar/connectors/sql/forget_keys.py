"""Forgets the keys that a Dedupe step has stored for a message which a later step has given up."""

from __future__ import annotations

from dcnios.sidecar.connectors.sql.seen_keys import KeyStore
from dcnios.sidecar.host.messages import MERGED, Message, Outputs, Park, Retry, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    store: KeyStore = settings["store"]
    try:
        if origin := message.attributes.get(store.origin):
            store.keys.forget(bytes.fromhex(origin), outputs.alive)
        elif times := message.attributes.get(MERGED):
            # Merge has dropped the origins of its parts, and only their times are known.
            first, last = map(int, times.split())
            store.keys.forget_between(first, last, outputs.alive)
    except Park as error:
        # Nothing could retry this copy later, so even a wrong login must wait for its correction.
        raise Retry(f"{store.label}: {error}") from None
