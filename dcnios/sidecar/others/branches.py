"""Puts values into their branch of a record, and takes them out again."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dcnios.sidecar.others.exact_json import DECODER, TOO_DEEP, Misfit, dump, expected
from dcnios.sidecar.others.streams import MAX_RECORD_LENGTH, TOO_LONG, Read, Write, lines
from dcnios.sidecar.records.errors import visible
from dcnios.sidecar.verdicts import Park
from dcnios.sidecar.writing.lines import MAX_LINE_BYTES

Path = tuple[str, ...]

_BATCH_LENGTH = 1 << 16


def frame(path: Path) -> tuple[str, str]:
    """A record's line before and after the value at `path`."""
    return "".join(f"{{{dump(name)}:" for name in path), "}" * len(path) + "\n"


def send_lines(records: Iterable[str], write: Write) -> int:
    # A lone surrogate can only come from a JSON escape, and so goes out as one.
    return _send((record.encode(errors="backslashreplace") for record in records), write)


def write_each(read: Read, write: Write, encode: Callable[[dict[str, Any]], bytes]) -> int:
    """Writes what `encode` makes of each JSON line."""

    def encoded(number: int, line: str) -> bytes:
        try:
            record = DECODER.decode(line)
            if not isinstance(record, dict) or len(record) != 1:
                raise expected("a record: an object whose one key is its message type", record)
            return encode(record)
        except json.JSONDecodeError as error:
            place = f"line {number}, column {error.pos + 1}"
            raise Park(f"{place}: expected a record as one line of JSON: {error.msg}") from None
        except RecursionError:
            raise Park(f"line {number}: {TOO_DEEP}") from None
        except UnicodeEncodeError:
            raise Park(f"line {number}: expected text, found half of a surrogate pair") from None
        except Misfit as error:
            raise Park(error.at(f"line {number}")) from None

    # Names, escapes and base64 make a record's JSON longer than what is written of it.
    numbered = enumerate(lines(read, MAX_LINE_BYTES), 1)
    return _send((encoded(number, line) for number, line in numbered if line.strip()), write)


def within_limit(text: str) -> str:
    """What is written of a record must be short enough to be read."""
    if len(text) > MAX_RECORD_LENGTH:
        raise Misfit(TOO_LONG)
    return text


def json_line(value: object) -> bytes:
    return f"{within_limit(dump(value))}\n".encode(errors="backslashreplace")


def own_branch(record: dict[str, Any], paths: Sequence[Path]) -> tuple[int, Any]:
    """Which of `paths` the record has, and the value there."""
    for index, path in enumerate(paths):
        value: Any = record
        for name in path:
            if not isinstance(value, dict) or name not in value:
                break
            value = value[name]
        else:
            return index, value
    wanted = " or ".join(".".join(path) for path in paths)
    raise Misfit(f"expected a record with the branch {wanted}, found {_shape(record)}")


def own_or_only_branch(record: dict[str, Any], path: Path) -> Any:
    """A format with no types of its own can write another format's records too."""
    (branches,) = record.values()
    if isinstance(branches, dict) and len(branches) == 1:
        return next(iter(branches.values()))
    if isinstance(branches, dict) and path[-1] in branches:
        return branches[path[-1]]
    raise Misfit(f"expected a record with one branch, or with the branch {path[-1]}, found {_shape(record)}")


def _shape(record: dict[str, Any]) -> str:
    ((message, branches),) = record.items()
    names = [f"{message}.{name}" for name in branches] if isinstance(branches, dict) else []
    return visible((" and ".join(names) or message)[:200])


def _send(pieces: Iterable[bytes], write: Write) -> int:
    batch = bytearray()
    count = 0
    for piece in pieces:
        count += 1
        batch += piece
        if len(batch) >= _BATCH_LENGTH:
            write(bytes(batch))
            batch.clear()
    if batch:
        write(bytes(batch))
    return count
