"""Reads and writes the format `csv`, in which each row of text is a record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import chain, takewhile

from dcnios.sidecar.codecs.base import Batch, Origin, Read, Reject, Write, fail, write_batches
from dcnios.sidecar.codecs.csv_dialect import Dialect, declared_separator, detect_dialect
from dcnios.sidecar.codecs.csv_writer import CsvWriter
from dcnios.sidecar.codecs.errors import BadOption
from dcnios.sidecar.codecs.table.options import TableCodec
from dcnios.sidecar.codecs.table.reader import Block, read_table
from dcnios.sidecar.codecs.text import TextCodec, line_fault, unchecked_lines
from dcnios.sidecar.host.messages import Park

BRANCH = "CSV"

_END_OF_FILE = "\x1a"
_TELLING_LINES = 5
_looks_like_comment = re.compile(r"#[#\s]").match
_OTHER_FORMATS = {
    r"(?i)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|table)[\s>]": "a web page. Ask its sender for CSV",
    r"<\?xml\s|<[^\s>]+(?:\s[^>]*)?>\s*<[^>]+>[^,;\t|]": "XML. Read it with the format `xml`",
    r'(?:\[\s*)?\{\s*"[^"]*"\s*:': "JSON. Read it with the format `json`",
}
"""No header starts like one of these, whose lines could pass for a table of one column."""


@dataclass(frozen=True)
class CsvCodec(TableCodec, TextCodec):
    separator: str | None = None
    """The text between cells. By default, reading detects `,`, `;`, tab or bar, and writing uses `,`."""
    quote: str = '"'
    """The character that encloses a cell. With "", a quote is ordinary text."""
    escape: str | None = None
    """The character that escapes a quote or separator after it."""
    comment: str | None = None
    """A line that starts with this text is left out."""

    branch = BRANCH
    mime_type = "text/csv"
    takes_lazy_batches = True

    def __post_init__(self) -> None:
        TableCodec.__post_init__(self)
        TextCodec.__post_init__(self)
        if self.separator == "" or re.search(r"[\r\n\0]|^\\t$|^(?i:tab)$", self.separator or ""):
            raise BadOption(
                "separator", 'Expected text with no line ending. A tab is "\\t", in double quotes.'
            )
        for name, char in (("quote", self.quote or None), ("escape", self.escape)):
            if char is not None and (len(char) != 1 or char in "\r\n\0 "):
                raise BadOption(name, "Expected one character, not a space or a line ending.")
            if char and char in (self.separator or ","):
                raise BadOption(
                    "separator" if self.separator else name, f"The separator cannot hold the {name}."
                )
        if self.escape == self.quote:
            raise BadOption("escape", "Leave this out. A quote that is doubled is always read as one.")
        if self.comment is not None and (not self.comment.strip() or self.comment[0] == self.quote):
            raise BadOption("comment", 'Expected the text that starts a comment, such as "#".')

    @property
    def fingerprint(self) -> str | None:
        """With no option but `separator`, it is spelt as release 0.2.0 stored it."""
        given = {each.name for each in fields(self) if getattr(self, each.name) != each.default}
        return f"csv{self.separator or ''}" if given <= {"separator"} else None

    @property
    def can_be_joined(self) -> bool:  # type: ignore[override]
        return not (self.skip_rows or self.skip_last or self.is_binary)

    @property
    def dialect(self) -> Dialect:
        """This is what the options say, and what is written."""
        return Dialect(self.separator or ",", self.quote, self.escape, self.comment, encoding=self.encoding)

    def read(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        return read_table(self, self.blocks(read), reject)

    def read_lazily(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        return read_table(self, self.blocks(read), reject, lazily=True)

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        writer = CsvWriter(self, self.dialect)
        count = write_batches(batches, write, writer.encode)
        if not count and self.columns:
            write(writer.without_records())
        return count

    def header(self, start: bytes) -> bytes:
        mark = super().header(start)
        if self.has_header is False:
            return mark
        quote, escape = re.escape(self.quote or "\0"), re.escape(self.escape or "\0")
        plain = rf"[^{quote}{escape}\n]|{escape}."
        text = start.decode(self.encoding, "replace")
        found = re.match(rf"(?s)(?:{plain}|{quote}(?:{plain}|\n)*{quote})*\n", text)
        return start[: len(found[0].encode(self.encoding, "replace"))] if found else mark

    def is_padding(self, origin: Origin) -> bool:
        """A spreadsheet pads with rows of bare separators. Quotes say that an empty cell is meant."""
        return not self.quote or self.quote not in str(origin.text)

    def row_error(self, origin: Origin, message: str, subject: str = "") -> Park:
        advice = ' If this line is a comment, set `comment: "#"`.' * str(origin.text).startswith("#")
        return super().row_error(origin, message + advice, subject)

    def blocks(self, read: Read) -> Iterator[Block]:
        batches = filter(None, map(_without_end_mark, unchecked_lines(read, self.encoding)))
        if not (lines := next(batches, None)):
            return
        # A fault this early means that the whole input is in another encoding, or is no text.
        if not self.skip_rows and (fault := line_fault(1, lines[0], self.encoding)):
            raise fault
        if not self.skip_rows and self.has_header is not False:
            _refuse_other_format("".join(lines[:_TELLING_LINES]).lstrip())
        declared = declared_separator(lines[0])
        skipped = 0
        while len(lines) <= (above := self._lines_above(lines, skipped, bool(declared))):
            skipped += len(lines)
            if not (lines := next(batches, None)):
                return
        lines, skipped = lines[above:], skipped + above
        dialect = (
            self.dialect if self.separator or not declared else replace(self.dialect, separator=declared)
        )
        dialect = detect_dialect(lines, skipped + 1, dialect, self, is_given=bool(self.separator or declared))
        yield from dialect.blocks(chain([lines], batches), skipped + 1)

    def _lines_above(self, lines: list[str], skipped: int, is_declared: bool) -> int:
        """Return how many of these lines to pass, so that the header is near even after long comments."""
        start = max(0, (self.skip_rows or is_declared) - skipped)
        marks = ("\r", "\n", *filter(None, [self.comment]))
        start = next((n for n in range(start, len(lines)) if not lines[n].startswith(marks)), len(lines))
        if self.skip_rows is None and self.has_header is not False:
            # Of several lines that look like comments, only the last can be the header.
            comments = sum(1 for _ in takewhile(_looks_like_comment, lines[start:]))
            start += max(comments - 1, 0) if start + comments < len(lines) else comments
        return start


def _refuse_other_format(start: str) -> None:
    for pattern, finding in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise Park(f"This is not CSV, but {finding}. If it is CSV with no header, set `header: false`.")


def _without_end_mark(lines: list[str]) -> list[str]:
    """Programs from the days of DOS end a file with Ctrl-Z."""
    last = lines[-1]
    if last.endswith(_END_OF_FILE) or last.rstrip("\r\n") == _END_OF_FILE:
        lines[-1:] = filter(None, [last.rstrip(f"\r\n{_END_OF_FILE}")])
    return lines


CODEC = CsvCodec
