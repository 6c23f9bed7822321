"""What a generated reader tells the scanner about its records. Patterns arrive as Python `re` source."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dcnios.sidecar.records.values import Value


class Start:
    """How to tell that an element comes next, and the records that it may begin with, for messages."""

    def __init__(self, pattern: str, expected: Sequence[str]) -> None:
        self.match = re.compile(pattern).match
        self.expected = expected


class Field:
    def __init__(
        self, name: str, value: Value, content: str, delimiter: str, expected: str, expected_delimiter: str
    ) -> None:
        self.subject = f"field {name}"
        self.value = value
        self.match = re.compile(f"({content}){delimiter}").match
        self.content = content
        self.expected = expected
        self.expected_delimiter = expected_delimiter
