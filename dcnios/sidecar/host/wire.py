"""Reads and writes the frames between NiFi and the sidecar, in NiFi's FlowFile Stream format, version 3.

A frame is attributes, a length and content. `dcnios.output` says what a frame is: one of a job's named
outputs, a `retry` or `park` verdict on the untouched message, or `close`, which ends a batch. A
source may also output `position`, which goes to NiFi's state, and `again`, which is its next poll.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

MAGIC = b"NiFiFF3"
LENGTH_SIZE = 8
CHUNK = 1 << 18

OUTPUT = "dcnios.output"
REASON = "dcnios.reason"
RESULT = "dcnios.verdict_result"
NOT_BEFORE, IS_OUTAGE = "dcnios.verdict_not_before", "dcnios.verdict_outage"
PARENT = "dcnios.parent"
"""This says which message of the batch, counting from 0, a frame comes from."""
JOINED = "dcnios.joined"
"""This holds other attributes, as keys and values with NUL after each. They are split only if a job asks."""
COUNT = "dcnios.count."
CLOSE = "close"
BATCH_SIZE = "merge.count"
"""This says how many messages a packed batch holds. MergeContent gives it this name."""
REST = "rest"
"""This output holds, as frames, the messages that were not tried because their batch ended early."""
PIECE, PIECE_INDEX = "piece", "dcnios.piece"
"""This output is the next part of a message's first output. At the index 0, that output starts anew."""
STREAMED = "dcnios.streamed"
"""The content of a frame with this attribute follows that of the pieces just before it."""

_LONG_FIELD = 0xFFFF


class BrokenBatch(Exception):
    pass


def header(attributes: dict[str, str], length: int) -> bytes:
    fields = b"".join(map(_attribute, attributes.items()))
    return b"".join((MAGIC, _field_length(len(attributes)), fields, length.to_bytes(LENGTH_SIZE, "big")))


def read_header(read: Callable[[int], bytes]) -> tuple[dict[str, str], int] | None:
    """Return the next frame's attributes and content length, or None if the stream ends between frames."""
    magic = read(len(MAGIC))
    if not magic:
        return None
    if magic != MAGIC:
        raise BrokenBatch("the input is not a FlowFile stream")

    # These reads are not checked. If the input is cut short, reading the content's length fails.
    attributes = {}
    for _ in range(_read_field_length(read)):
        key = read(_read_field_length(read)).decode("utf-8", "replace")
        attributes[key] = read(_read_field_length(read)).decode("utf-8", "replace")
    return attributes, int.from_bytes(exactly(read, LENGTH_SIZE), "big")


def exactly(read: Callable[[int], bytes], size: int) -> bytes:
    data = read(size)
    if len(data) != size:
        raise BrokenBatch("the input ends inside a frame")
    return data


def _read_field_length(read: Callable[[int], bytes]) -> int:
    length = int.from_bytes(read(2), "big")
    return int.from_bytes(read(4), "big") if length == _LONG_FIELD else length


@lru_cache(maxsize=64)
def _attribute(pair: tuple[str, str]) -> bytes:
    key, value = pair[0].encode("utf-8", "replace"), pair[1].encode("utf-8", "replace")
    return b"".join((_field_length(len(key)), key, _field_length(len(value)), value))


def _field_length(length: int) -> bytes:
    if length < _LONG_FIELD:
        return length.to_bytes(2, "big")
    return b"\xff\xff" + length.to_bytes(4, "big")
