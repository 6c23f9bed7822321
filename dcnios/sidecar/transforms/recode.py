"""Runs Encode and Decode where NiFi has no processor for the alphabet. Decode's input is checked before."""

from __future__ import annotations

import base64
from collections.abc import Callable
from functools import partial

from dcnios.sidecar.host.messages import Message, Outputs, Settings

_CHUNK = 40 << 12  # A chunk holds whole blocks in either direction.
_CODERS: dict[str, Callable[[bytes], bytes]] = {
    "Encode base32": base64.b32encode,
    "Encode hex": base64.b16encode,
    "Decode base32": partial(base64.b32decode, casefold=True),
    "Decode hex": partial(base64.b16decode, casefold=True),
}


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    code = _CODERS[f"{settings['mode']} {settings['encoding']}"]
    with outputs.open({}) as write:
        while chunk := message.read(_CHUNK):
            write(code(chunk))
