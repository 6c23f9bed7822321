"""The per-message macros: ${attr:name}, ${msg:path} and ${date:pattern}."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from datetime import datetime, timezone
from typing import Any

from dcnios.sidecar import wire
from dcnios.sidecar.messages import Message
from dcnios.sidecar.types.date_patterns import format_time
from dcnios.sidecar.verdicts import Park

LARGEST_DOCUMENT = 16 << 20

# Numbers keep the digits they were written with.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)


def look_up(lookup: dict[str, Any], message: Message) -> str:
    source, key = lookup["source"], lookup["key"]
    if source == "date":
        return format_time(lookup["pattern"], datetime.now(timezone.utc))
    value = message.attributes.get(key) if source == "attr" else _field(message, key)
    if value:
        return value
    if lookup["default"] is None:
        raise Park(f"This message has no value for {spelt(lookup)}. Add a default after ':-'.")
    return str(lookup["default"])


def filled(
    parts: Iterable[Any], message: Message, value: Callable[[dict[str, Any], Message], str] = look_up
) -> str:
    return "".join(part if isinstance(part, str) else value(part, message) for part in parts)


def spelt(lookup: dict[str, Any]) -> str:
    return f"${{{lookup['source']}:{lookup['key']}}}"


def _field(message: Message, path: str) -> str | None:
    """From the first record that has it, or from the message as one JSON document."""
    keys = path.split(".")
    paths = [keys, keys[1:]] if keys[0] in ("message", "event") else [keys]
    for document in _documents(message):
        for value in (_follow(document, steps) for steps in paths):
            if isinstance(value, (dict, list)):
                raise Park(f"${{msg:{path}}} names a whole branch of this message, not a single value.")
            if value is not None:
                return value if isinstance(value, str) else json.dumps(value)
    return None


def _follow(value: Any, keys: list[str]) -> Any:
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value


def _documents(message: Message) -> Iterator[Any]:
    message.rewind()
    pending = b""
    while chunk := message.read(wire.CHUNK):
        lines, newline, partial = (pending + chunk).rpartition(b"\n")
        unread = yield from _leading_documents(lines + newline)
        pending = unread + partial
        if len(pending) > LARGEST_DOCUMENT:
            raise Park(f"${{msg:…}} reads JSON documents of up to {LARGEST_DOCUMENT >> 20} MB.")
    if (yield from _leading_documents(pending)):
        raise Park("${msg:…} needs records or JSON, and this message is neither.")


def _leading_documents(data: bytes) -> Generator[Any, None, bytes]:
    """Yields the whole documents that `data` starts with, and returns the rest."""
    text, position = data.decode("utf-8-sig", "replace"), 0
    while True:
        while text[position : position + 1].isspace():
            position += 1
        try:
            document, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            return text[position:].encode()
        yield document


WRITTEN_VALUES = "dcnios.values"
