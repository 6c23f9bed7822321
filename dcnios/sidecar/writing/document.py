"""Writes records as a document, while the grammar's reader proves that it reads back."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dcnios.sidecar.records.columns import Columns, lines_of
from dcnios.sidecar.records.errors import BadBytes, BadInput
from dcnios.sidecar.records.json_lines import JsonLines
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
Reader = Callable[[Read, JsonLines], int]


class Writer:
    def __init__(self, start: Link, encoding: str, reader: Reader, runs: bool, is_flat: bool) -> None:
        """`is_flat` says that no message is made of several of the grammar's records."""
        self._start = start
        self._encoding = encoding
        self._reader = reader
        self._runs = runs
        self._is_flat = is_flat

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        """After a failure, what was written must be thrown away."""
        blocks = (block.decode("utf-8", "surrogateescape") for block in blocks_of_lines(read))
        return self.write_batches(blocks, write, each)

    def write_batches(self, batches: Iterator[str | Columns], write: Write, each: bool = False) -> int:
        """The same, for whole JSON lines and columns."""
        if not each:
            return self._document(Source(batches, 0), write, each)
        count = 0
        for batch in batches:
            lines = batch if isinstance(batch, str) else lines_of(batch)
            for line in filter(str.strip, lines.split("\n")):
                count = self._document(Source(iter([line + "\n"]), count), write, each)
        return count

    def _document(self, source: Source, write: Write, each: bool) -> int:
        proof = Proof()
        texts = Walk(source, proof, self._runs, each).texts(self._start)
        output = Output(texts, source, self._encoding, write)
        try:
            self._prove(output, proof)
        except BadRecord as fault:
            # A message of several records may read back differently just because it was cut short.
            if not output.failure or (self._is_flat and fault.number < output.failure.number):
                proof.explain(fault.number - 1)
                raise
        if output.failure:
            proof.explain(output.failure.number - 1)
            raise output.failure
        proof.finish()
        return source.taken

    def _prove(self, output: Output, proof: Proof) -> None:
        read_back = JsonLines(proof.confirm)
        try:
            self._reader(output.read, read_back)
        except (BadInput, BadBytes) as fault:
            read_back.flush()
            line, column = (0, fault.offset) if isinstance(fault, BadBytes) else (fault.line, fault.column)
            number, hidden = output.place_of(line, column)
            if (failure := output.failure) and (
                not self._is_flat or output.ends_at(line, column) or number >= failure.number
            ):
                return
            proof.explain(number)
            where = str(fault).replace(f"line {line}", f"line {line + hidden}", 1)
            raise Park(f"record {number}: the output would not read back, at {where}") from None
