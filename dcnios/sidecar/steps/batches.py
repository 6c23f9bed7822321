"""Records as they pass from step to step, and as JSON lines."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, Union

from dcnios.sidecar.others.exact_json import DECODER, TOO_DEEP, Misfit, Number, dump
from dcnios.sidecar.records.columns import Column, Columns, encoded_lines_of, lines_of
from dcnios.sidecar.records.errors import quoted, visible
from dcnios.sidecar.records.json_lines import utf8
from dcnios.sidecar.verdicts import Park
from dcnios.sidecar.writing.lines import blocks_of_lines

Record = tuple[str, dict[str, Any]]
"""A message type and its branches. Values are as in JSON; a number is a `Number`, which keeps its digits."""
Batch = Union[Columns, list[Record]]
"""Never empty. A step must not change one that it is given.

One that is let go before the next is asked for leaves its memory to that one, still in the processor's cache.
"""

BATCH_RECORDS = 1000
_BATCH_LENGTH = 1 << 16
_SHOWN_LENGTH = 200
_FLAGS = {"true": True, "false": False, None: None}


def size_of(batch: Batch) -> int:
    return batch.size if isinstance(batch, Columns) else len(batch)


def records_of(batch: Batch) -> list[Record]:
    if not isinstance(batch, Columns):
        return batch
    members: dict[str, Any] = {}
    for path, column in batch.fields.items():
        branch = members
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = column
    return [(batch.message, body) for body in _objects(members, batch.size)]


def values_of(column: Column) -> Iterable[Any]:
    if column.sort == "number":
        return [None if cell is None else Number(cell) for cell in column.cells]
    return map(_FLAGS.__getitem__, column.cells) if column.sort == "boolean" else column.cells


def _objects(members: dict[str, Any], size: int) -> list[dict[str, Any]]:
    columns = [
        _objects(each, size) if isinstance(each, dict) else values_of(each) for each in members.values()
    ]
    return [dict(zip(members, row)) for row in (zip(*columns) if columns else repeat((), size))]


def text_of(batch: Batch) -> str:
    """A JSON line for each record."""
    if isinstance(batch, Columns):
        return lines_of(batch)
    try:
        return "".join([dump({message: body}) + "\n" for message, body in batch])
    except Misfit as error:
        raise Park(f"A record cannot be passed on: {error}") from None


def bytes_of(batch: Batch) -> bytes:
    return encoded_lines_of(batch) if isinstance(batch, Columns) else utf8(text_of(batch))


def excerpt(record: Record) -> str:
    """For a reason, so that the user can find the record."""
    text = text_of([record]).rstrip()
    return visible(text[:_SHOWN_LENGTH]) + ("..." if len(text) > _SHOWN_LENGTH else "")


def batches_of_message(read: Callable[[int], bytes]) -> Iterator[Batch]:
    return batches_of_lines(lines_of_message(read))


def lines_of_message(read: Callable[[int], bytes]) -> Iterator[str]:
    """Without their endings, and without blank ones."""
    for block in blocks_of_lines(read):
        try:
            yield from filter(str.strip, block.decode().split("\n"))
        except UnicodeDecodeError:
            raise Park("expected records, found bytes that are not UTF-8") from None


def batches_of_lines(lines: Iterable[str]) -> Iterator[Batch]:
    batch: list[Record] = []
    length = 0
    for number, line in enumerate(lines, 1):
        batch.append(record_of(line, number))
        length += len(line)
        if length >= _BATCH_LENGTH:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def record_of(line: str, number: int) -> Record:
    try:
        ((message, body),) = DECODER.decode(line).items()
    except Misfit as error:
        raise Park(error.at(f"record {number}")) from None
    except RecursionError:
        raise Park(f"record {number}: {TOO_DEEP}") from None
    except (json.JSONDecodeError, AttributeError, ValueError):
        body = None
    if not isinstance(body, dict):
        expected = 'a JSON object with one message type, such as {"Detail":{...}}'
        raise Park(f"record {number}: expected {expected}, found {quoted(line)}")
    return message, body
