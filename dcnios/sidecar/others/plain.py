"""The built-in formats `json` and `lines`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dcnios.sidecar.others.branches import (
    Path,
    frame,
    json_line,
    own_or_only_branch,
    within_limit,
    write_each,
)
from dcnios.sidecar.others.exact_json import dump, expected
from dcnios.sidecar.others.json_input import JsonInput
from dcnios.sidecar.others.streams import Read, Write, lines


class Json:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read_lines(self, read: Read) -> Iterator[str]:
        before, after = frame(self._path)
        return JsonInput(read).converted(lambda value: before + dump(value) + after)

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        return write_each(read, write, self._encode)

    def _encode(self, record: dict[str, Any]) -> bytes:
        value = own_or_only_branch(record, self._path)
        if not isinstance(value, dict):
            raise expected("a branch with fields", value)
        return json_line(value)


class Lines:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read_lines(self, read: Read) -> Iterator[str]:
        before, after = frame((*self._path, "TEXT"))
        return (before + dump(line.rstrip("\r\n")) + after for line in lines(read))

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        return write_each(read, write, self._encode)

    def _encode(self, record: dict[str, Any]) -> bytes:
        branch = own_or_only_branch(record, self._path)
        text = branch.get("TEXT") if isinstance(branch, dict) else None
        if not isinstance(text, str) or text.startswith("\ufeff") or any(char in text for char in "\r\n\0"):
            raise expected("text of one line", text).inside("TEXT")
        return within_limit(f"{text}\n").encode()
