"""Writes records as a document, while the grammar's reader proves that it reads back."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dcnios.sidecar.records.columns import Columns, lines_of
from dcnios.sidecar.records.errors import BadBytes, BadInput
from dcnios.sidecar.verdicts import Park
from dcnios.sidecar.writing.errors import BadRecord
from dcnios.sidecar.writing.lines import blocks_of_lines
from dcnios.sidecar.writing.order import Walk
from dcnios.sidecar.writing.output import Output
from dcnios.sidecar.writing.proof import Proof
from dcnios.sidecar.writing.source import Source
from dcnios.sidecar.writing.structure import Link

Read = Callable[[int], bytes]
Write = Callable[[bytes], object]


class Writer:
    def __init__(self, start: Link, encoding: str, reader: Callable[[Read, Write], int], runs: bool) -> None:
        self._start = start
        self._encoding = encoding
        self._reader = reader
        self._runs = runs

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        """After a failure, what was written must be thrown away."""
        blocks = (block.decode("utf-8", "surrogateescape") for block in blocks_of_lines(read))
        return self.write_batches(blocks, write, each)

    def write_batches(self, batches: Iterator[str | Columns], write: Write, each: bool = False) -> int:
        """The same, for whole JSON lines and columns."""
        blocks = (batch if isinstance(batch, str) else lines_of(batch) for batch in batches if batch)
        if not each:
            return self._document(Source(blocks, 0), write, each)
        count = 0
        for block in blocks:
            for line in filter(str.strip, block.split("\n")):
                count = self._document(Source(iter([line + "\n"]), count), write, each)
        return count

    def _document(self, source: Source, write: Write, each: bool) -> int:
        proof = Proof()
        texts = Walk(source, proof, self._runs, each).texts(self._start)
        output = Output(texts, source, self._encoding, write)
        try:
            self._reader(output.read, proof.confirm)
        except BadRecord as failure:
            # The reader lags behind, so an earlier record may be bad too.
            proof.explain(failure.number - 1)
            raise
        except (BadInput, BadBytes) as failure:
            place = (0, failure.offset) if isinstance(failure, BadBytes) else (failure.line, failure.column)
            first, last = output.records_at(*place)
            proof.explain(last)
            which = f"record {last}" if first == last else f"records {first} to {last}"
            raise Park(f"{which}: the output would not read back, at {failure}") from None
        proof.finish()
        return source.taken
