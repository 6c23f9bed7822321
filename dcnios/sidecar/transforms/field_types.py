"""Follows the types that a Parquet or Avro file states for its columns, from Parse to Write.

A record holds bytes and dates as text. So between two passes, the types travel in an attribute.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import takewhile

from dcnios.sidecar.codecs.base import FieldTypes
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.base import Context, Transform

ATTRIBUTE = "dcnios.field_types"
BYTES = "ByteString"

_LONGEST_ATTRIBUTE = 60_000
"""NiFi holds the attributes of queued messages in memory."""


class StatedTypes:
    """This serves one pass. Ask for the types only after the reader has started."""

    def __init__(self, context: Context, steps: Sequence[Transform], has_reader: bool) -> None:
        self._carried = context.attributes.get(ATTRIBUTE, "")
        self._found = context.found_types
        self._steps = steps
        self._types: FieldTypes = json.loads(self._carried) if self._carried and not has_reader else {}

    def note(self, types: FieldTypes) -> None:
        self._types = types

    def before(self, end: Transform | None) -> FieldTypes:
        types = self._types
        for step in takewhile(lambda step: step is not end, self._steps):
            types = self._found.get(id(step)) or step.field_types(types)
        return types

    def after_steps(self) -> FieldTypes:
        return self.before(None)

    def attributes(self, has_records: bool) -> dict[str, str]:
        """Return what must change in the attributes of the pass's result."""
        types = self.after_steps() if has_records else {}
        text = _as_text(types)
        if len(text) > _LONGEST_ATTRIBUTE:
            # The values show any other type well enough, but nothing tells bytes from text.
            text = _as_text(with_bytes_only(types))
        if len(text) > _LONGEST_ATTRIBUTE:
            raise Park("too many columns hold bytes to pass their types on. Put Write right after Parse.")
        return {ATTRIBUTE: text} if text or self._carried else {}


def with_bytes_only(types: FieldTypes) -> FieldTypes:
    """Return the types of those fields that hold bytes, at any depth."""
    kept = {
        branch: {name: each for name, each in members.items() if BYTES in repr(each)}
        for branch, members in types.items()
    }
    return {branch: members for branch, members in kept.items() if members}


def _as_text(types: FieldTypes) -> str:
    return json.dumps(types, separators=(",", ":")) if types else ""
