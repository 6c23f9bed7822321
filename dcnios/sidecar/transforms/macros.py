"""Fills in the per-message macros: ${attr:name}, ${msg:path} and ${date:pattern}."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from typing import Any

from dcnios.sidecar.host.messages import Message, Park
from dcnios.sidecar.transforms.message_fields import WRITTEN_VALUES, MessageField, NotJson, documents
from dcnios.sidecar.types.date_patterns import format_time


def look_up(lookup: dict[str, Any], message: Message) -> str:
    source, key = lookup["source"], lookup["key"]
    if source == "date":
        return format_time(lookup["pattern"], datetime.now(timezone.utc))
    value = message.attributes.get(key) if source == "attr" else _field(lookup, message)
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


def _field(lookup: dict[str, Any], message: Message) -> str | None:
    """Return the value that Write noted, or else the one value that the message's content gives."""
    written = json.loads(message.attributes.get(WRITTEN_VALUES) or "{}")
    field = MessageField(lookup)
    if value := written.get(field.name):
        return str(value)
    message.rewind()
    try:
        for document, _ in documents(message.read):
            field.value_in(document)
    except NotJson:
        if field.name not in written:
            raise
    if field.differs:
        raise Park(
            f"The records of this message give different values for {field}. It was waiting here before that "
            "macro was added, and so was not split by it. Send its records in again."
        )
    return field.only_value
