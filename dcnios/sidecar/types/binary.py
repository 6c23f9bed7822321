"""This module parses and formats bytes. In their text, each byte is a character from U+0000 to U+00FF."""

from __future__ import annotations

import base64
import binascii
import codecs
from collections.abc import Callable
from dataclasses import dataclass

from dcnios.sidecar.codecs.errors import BadValue
from dcnios.sidecar.types.ebcdic import CP1047  # noqa: F401 - importing it registers the encoding


@dataclass(frozen=True)
class BytesType:
    """A record holds bytes in base64 or, with `as_hex`, in upper-case hex. Formatting raises BadValue."""

    as_hex: bool = False

    def parse(self, text: str) -> str:
        data = text.encode("latin-1")
        return data.hex().upper() if self.as_hex else binascii.b2a_base64(data, newline=False).decode()

    def format(self, value: object) -> str:
        if not isinstance(value, str):
            raise BadValue("text")
        try:
            data = binascii.unhexlify(value) if self.as_hex else binascii.a2b_base64(value)
            if not self.as_hex and binascii.b2a_base64(data)[:-1] != value.encode():
                # That decoder is quicker, but skips what is not base64.
                data = base64.b64decode(value, validate=True)
        except ValueError:
            raise BadValue("pairs of hexadecimal digits" if self.as_hex else "base64") from None
        return data.decode("latin-1")


def decoder(encoding: str) -> Callable[[str], str]:
    """Return a function that decodes text in which each character is a byte. It raises BadValue."""
    # Most codecs are looked up and run in Python at every call, which a table of single bytes avoids.
    table = "".join(bytes([byte]).decode(encoding, "replace") for byte in range(256))
    is_single_byte = "\ufffd" not in table and len(table) == 256
    decode = codecs.getdecoder(encoding)

    def decoded(text: str) -> str:
        try:
            data = text.encode("latin-1")
            return (codecs.charmap_decode(data, "strict", table) if is_single_byte else decode(data))[0]
        except UnicodeError:
            raise BadValue(f"{encoding.upper()} text") from None

    return decoded
