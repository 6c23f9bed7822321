"""This module reads a document back with the grammar's reader, and compares it with what was written."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from dcnios.sidecar.codecs.base import Batch, EncodeError, Read, Record
from dcnios.sidecar.codecs.errors import BadBytes, BadInput, visible
from dcnios.sidecar.codecs.grammar.structure import SOURCE, Body, ElementLink, source_of
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import ValidationError

Taken = tuple[int, Body, int]
"""These are the index of a record's link, its body, and how many lines came before its own."""
_IN_MEMORY = 1 << 20


class _Expected(NamedTuple):
    number: int
    link: ElementLink
    body: Body
    offset: int


class Proof:
    """This keeps the output, and the records from the first doubt on. Large amounts go to temporary files."""

    def __init__(self, links: Sequence[ElementLink], encoding: str, before: int) -> None:
        self._links = links
        self._encoding = encoding
        self._before = self._last = self._unconfirmed = before
        self._latest: list[tuple[int, int, list[str], list[Taken]]] = []
        self._output = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._records = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def __enter__(self) -> Proof:
        return self

    def __exit__(self, *_: object) -> None:
        self._output.close()
        self._records.close()

    def keep(self, data: bytes, before: int, lines: list[str], taken: list[Taken], in_doubt: bool) -> None:
        # The records before a doubt are kept too, since the last of them could read on into a later line.
        if taken or (data and not in_doubt):
            self._latest = [*(self._latest if in_doubt else ()), (before, self._output.tell(), lines, taken)]
        while in_doubt and self._latest:
            number, offset, texts, records = self._latest.pop(0)
            offsets = accumulate((len(text.encode(self._encoding)) for text in texts), initial=offset)
            pickle.dump((number, list(offsets), records), self._records)
        self._last = before + len(taken)
        self._output.write(data)

    def read_back(self, read: Callable[[Read], Iterator[Batch]], failure: Park | None, nests: bool) -> None:
        """Raise the first error. `failure` is what cut the writing short."""
        size, failed = self._output.tell(), getattr(failure, "number", self._last + 1)
        self._output.seek(0)
        try:
            self._compare(chain.from_iterable(read(self._output.read)))
        except (BadInput, BadBytes) as fault:
            offset = self._offset(fault)
            numbers = (each.number for each in self._expected() if each.offset <= offset)
            number = max(numbers, default=max(self._first_in_doubt() - 1, 1))
            if not failure or (not nests and offset < size and number < failed):
                self._explain(number)
                raise Park(f"record {number}: the output would not read back, at {fault}") from None
        except EncodeError as fault:
            # A message may read back differently just because it was cut short.
            if not failure or (not nests and fault.number < failed):
                self._explain(fault.number)
                raise
        if failure:
            self._explain(failed - 1)
            raise failure

    def _compare(self, records: Iterable[Record]) -> None:
        back = islice(records, self._first_in_doubt() - 1 - self._before, None)
        for number, link, body, _ in self._expected():
            self._unconfirmed = number
            try:
                if (record := next(back, None)) is None:
                    raise ValidationError("it would not read back as a record of its own")
                if (read := link.body(record)) is None:
                    raise ValidationError(f"it would read back as {visible(record[0])}")
                if read != body:
                    link.check_same(body, read)
            except ValidationError as error:
                raise EncodeError(number, error.field_path(), str(error)) from None
        self._unconfirmed = self._last + 1
        if next(back, None):
            raise EncodeError(self._last, "", "it would read back as more than one record")

    def _explain(self, last: int) -> None:
        """Raise the plain cause of a failure, if an unconfirmed record up to the `last` shows one."""
        for number, link, body, _ in self._expected():
            try:
                if self._unconfirmed <= number <= last:
                    link.check_readable(body)
            except ValidationError as error:
                raise EncodeError(number, error.field_path(), str(error)) from None

    def _expected(self) -> Iterator[_Expected]:
        self._records.seek(0)
        with suppress(EOFError):
            while True:
                before, offsets, taken = pickle.load(self._records)
                for number, (index, body, line) in enumerate(taken, before + 1):
                    link = self._links[index]
                    if SOURCE in body:
                        body = link.body(source_of(body))
                    yield _Expected(number, link, body, offsets[line])

    def _first_in_doubt(self) -> int:
        return next((each.number for each in self._expected()), self._last + 1)

    def _offset(self, fault: BadInput | BadBytes) -> int:
        if isinstance(fault, BadBytes):
            return fault.offset
        self._output.seek(0)
        start = sum(map(len, islice(self._output, fault.line - 1)))
        text = self._output.read(4 * fault.column).decode(self._encoding, "ignore")
        return start + len(text[: fault.column - 1].encode(self._encoding))
