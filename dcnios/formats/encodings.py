"""Java's names for character encodings, as Python codecs."""

import codecs
import re

from dcnios.sidecar.records.ebcdic import CP1047

_NOT_CHARSETS = ("charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7", "utf-8-sig")
_ALL_BYTES = bytes(range(256))


def codec_of(name: str) -> str:
    """Raises ValueError with a sentence."""
    spelling = re.sub(r"^(?:x-)?(?:ibm|cp)-?0*(?=[0-9]{3})", "cp", name.lower()).removeprefix("x-")
    if spelling == CP1047:
        return CP1047
    try:
        codec = codecs.lookup(spelling).name
        " \n".encode(codec)
    except (LookupError, ValueError):
        codec = ""
    if not codec or codec in _NOT_CHARSETS:
        raise ValueError(f"The encoding '{name}' is not supported. Examples: ISO-8859-1, IBM037, UTF-16BE.")
    if codec in ("utf-16", "utf-32"):
        raise ValueError(f"Give the byte order too: {codec.upper()}BE or {codec.upper()}LE.")
    return codec


def can_be_searched(codec: str) -> bool:
    """Whether one character's bytes never turn up inside another's."""
    return codec == "utf-8" or len(_ALL_BYTES.decode(codec, "replace")) == len(_ALL_BYTES)
