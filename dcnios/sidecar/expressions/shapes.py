"""Checks what only the data can show: that an Any fits a branch or an array, or a text an enumeration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dcnios.sidecar.codecs.typed_json import TypedJsonCodec
from dcnios.sidecar.types.exact_json import ValidationError


def checked(value: Any, shown: str, types: Mapping[str, tuple[str, Any]]) -> Any:
    """Return a value that is null or of the first of the types. A failure is a ValueError."""
    try:
        if value is not None:
            TypedJsonCodec(types, ()).check(value, next(iter(types)))
    except ValidationError as error:
        raise ValueError(error.at(f"the value does not fit {shown}")) from None
    return value
