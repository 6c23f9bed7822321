"""Reads and writes logfmt, in which each line has pairs like `level=info msg="Order paid"`."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

from dcnios.plugin import (
    BadInput,
    Batch,
    Codec,
    Read,
    Record,
    ValidationError,
    Write,
    batched,
    is_number,
    line_batches,
    number_text,
    own_or_only_branch,
    write_batches,
)

_WORD = r'[^\s="\x00-\x1f\ufeff]+'
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_PAIR = re.compile(rf'\s*({_WORD})(?:=({_QUOTED}|[^\s"]*))?(?!\S)')


@dataclass(frozen=True)
class LogfmtCodec(Codec):
    bare_value: str = "true"
    """A key that has no `=` gets this value."""

    branches: ClassVar = {"Log.LOGFMT": {"*": "String"}}
    mime_type = "text/plain"

    def read(self, read: Read) -> Iterator[Batch]:
        lines = enumerate(chain.from_iterable(line_batches(read)), 1)
        return batched(
            (self._record(line.rstrip(), number), len(line)) for number, line in lines if line.strip()
        )

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        return write_batches(batches, write, lambda batch: "".join(map(_line, batch)).encode())

    def _record(self, line: str, number: int) -> Record:
        fields: dict[str, str] = {}
        start = 0
        while start < len(line):
            pair = _PAIR.match(line, start)
            if not pair or pair[1] in fields:
                start = len(line) - len(line[start:].lstrip())
                problem = "this key is on the line twice" if pair else 'expected key=value or key="value"'
                raise BadInput(number, start + 1, "", problem, line[:start], line[start:])
            key, value = pair.groups()
            fields[key] = (
                self.bare_value if value is None else json.loads(value) if value[:1] == '"' else value
            )
            start = pair.end()
        return "Log", {"LOGFMT": fields}


def _line(record: Record) -> str:
    fields = own_or_only_branch(record, "LOGFMT")
    if not isinstance(fields, dict) or not fields:
        raise ValidationError("expected a branch with fields")
    return " ".join(_pair(key, value) for key, value in fields.items()) + "\n"


def _pair(key: str, value: Any) -> str:
    if isinstance(value, bool) or is_number(value):
        value = json.dumps(value) if isinstance(value, bool) else number_text(value)
    if not isinstance(value, str) or not re.fullmatch(_WORD, key):
        raise ValidationError("expected a key of one word, with text, a number, true or false", key)
    return f"{key}={value if re.fullmatch(_WORD, value) else json.dumps(value, ensure_ascii=False)}"
