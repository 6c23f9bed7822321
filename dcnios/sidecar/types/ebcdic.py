"""Importing this registers Cp1047, the EBCDIC of z/OS Unix, which Python lacks."""

from __future__ import annotations

import codecs

# It is Cp037 with these bytes exchanged. As in Java, the mainframe's newline reads as a line feed.
_EXCHANGE = bytes.maketrans(b"\x5f\xb0\xad\xba\xbb\xbd\x15\x25", b"\xb0\x5f\xba\xad\xbd\xbb\x25\x15")

CP1047 = "cp1047"


def _encode(text: str, errors: str = "strict") -> tuple[bytes, int]:
    return text.encode("cp037", errors).translate(_EXCHANGE), len(text)


def _decode(data: object, errors: str = "strict") -> tuple[str, int]:
    assert isinstance(data, (bytes, bytearray, memoryview))
    return bytes(data).translate(_EXCHANGE).decode("cp037", errors), len(data)


codecs.register({CP1047: codecs.CodecInfo(_encode, _decode, name=CP1047)}.get)
