"""Values made of bytes. Their text has a character from U+0000 to U+00FF for each byte."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Sequence

from dcnios.sidecar.records.ebcdic import CP1047  # noqa: F401  # Importing it registers the codec.
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.values import Value

MAX_INTEGER_BYTES = 8


class Decoded(Value):
    """Another value, whose text is in some encoding."""

    def __init__(self, value: Value, encoding: str) -> None:
        self._value = value
        self._encoding = encoding

    def read(self, text: str) -> str | None:
        return self._value.read(self._decoded(text))

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        return self._value.read_column(list(map(self._decoded, texts)))

    def _decoded(self, text: str) -> str:
        try:
            return text.encode("latin-1").decode(self._encoding)
        except UnicodeError:
            raise BadValue(f"{self._encoding.upper()} text") from None


class Base64(Value):
    def read(self, text: str) -> str | None:
        return b2a_base64(text.encode("latin-1"), newline=False).decode()


class Hex(Value):
    def read(self, text: str) -> str | None:
        return text.encode("latin-1").hex().upper()


class BinaryInteger(Value):
    def __init__(self, byte_order: str) -> None:
        self._is_big = byte_order == "big"

    def read(self, text: str) -> str | None:
        if len(text) > MAX_INTEGER_BYTES:
            raise BadValue(f"an integer of at most {MAX_INTEGER_BYTES} bytes")
        data, signed = text.encode("latin-1"), len(text) == MAX_INTEGER_BYTES
        return str(int.from_bytes(data, "big" if self._is_big else "little", signed=signed)) if data else None
