"""Checks what only the data can show: that an Any fits a branch or an array, or a text an enumeration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dcnios.sidecar.codecs.typed_json import TypedJsonCodec
from dcnios.sidecar.types.exact_json import ValidationError


class Shape:
    def __init__(self, shown: str, types: Mapping[str, tuple[str, Any]]) -> None:
        """The first of `types` is the one that is wanted."""
        self._check = TypedJsonCodec(types, ()).check
        self._shown = shown
        self._wanted = next(iter(types))

    def checked(self, value: Any) -> Any:
        """Null stays null. A failure is a ValueError."""
        try:
            if value is not None:
                self._check(value, self._wanted)
        except ValidationError as error:
            raise ValueError(error.at(f"the value does not fit {self._shown}")) from None
        return value
