"""Collects the bad records of one input.

A step with `on_error: reject` sets them aside, and they leave together as one failed message of JSON lines.
Any other step fails the input, but first reads on to find its first few faults.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from dcnios.sidecar.codecs.base import BadRecord, Batch, Codec, Origin, Read, RecoveringCodec, Write
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Message, Outputs, Park
from dcnios.sidecar.transforms.base import RecordFault
from dcnios.sidecar.transforms.reject_marks import AMOUNT, COUNTED, IS_LINKED, REJECTED_BY, SUFFIX
from dcnios.sidecar.transforms.tracing import Place, place_of
from dcnios.sidecar.types.exact_json import encode, utf8

MOST_FAULTS = 10

_IN_MEMORY = 1 << 20
_SHOWN_LENGTH = 300
_NOT_RETRIED = "These are rejected records, which cannot be tried again. Correct them, and send them anew."
_escaped_byte = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Limit:
    """A step may reject this many records of one input, or this percentage of those that it gets."""

    label: str
    most: int | Decimal
    is_percentage: bool

    def __str__(self) -> str:
        return f"{self.most}{'%' * self.is_percentage}"


class _Enough(Park):
    """No further fault needs to be found."""


class Rejects:
    """This holds an input's bad records from all steps of a pass. Each step reports to its own `Judge`."""

    def __init__(self, filename: str = "", folder: str = "") -> None:
        self.filename = filename
        self.path = folder + filename
        self.judges: list[Judge] = []
        self.faults: list[str] = []
        """These fail the input."""
        self._spool: IO[bytes] | None = None

    def judge(self, limit: Limit | None = None) -> Judge:
        self.judges.append(Judge(self, limit))
        return self.judges[-1]

    @property
    def count(self) -> int:
        return sum(judge.rejected for judge in self.judges)

    def __enter__(self) -> Rejects:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._spool:
            self._spool.close()
        if self.faults and (error is None or isinstance(error, Park)):
            last = [str(error)] if error and not isinstance(error, _Enough) else []
            more = [f"These are the first {MOST_FAULTS} faults."] * (len(self.faults) == MOST_FAULTS)
            raise Park("\n".join([*self.faults, *last, *more])) from None

    def note_fault(self, error: Park) -> None:
        self.faults.append(str(error))
        if len(self.faults) == MOST_FAULTS:
            raise _Enough

    def keep(self, entry: dict[str, Any]) -> None:
        self._spool = self._spool or SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - until __exit__
        self._spool.write(utf8(encode(entry)) + b"\n")

    def send(self, outputs: Outputs, step: str, is_linked: bool) -> None:
        """Output the rejects as a failure, which counts only if the rest of the input succeeds."""
        if not self._spool:
            return
        judges = [judge for judge in self.judges if judge.rejected]
        summary = " ".join(f"{judge.summary}." for judge in judges)
        reason = "\n".join([summary, *[each for judge in judges for each in judge.first][:MOST_FAULTS]])
        amount = {AMOUNT: str(self.count), wire.REASON: reason}
        with outputs.open(amount, COUNTED):
            pass
        name = (self.filename or "input") + SUFFIX
        own = {"filename": name, "mime.type": "application/jsonl", wire.RESULT: "", REJECTED_BY: step}
        with outputs.open({**amount, **own, IS_LINKED: str(is_linked).lower()}, "park") as write:
            self._spool.seek(0)
            while chunk := self._spool.read(wire.CHUNK):
                write(chunk)


class Judge:
    """This takes one step's bad records. Without a limit, each is a fault of the whole input."""

    def __init__(self, rejects: Rejects, limit: Limit | None) -> None:
        self.seen = 0
        """This counts the records that came to the step, good or bad."""
        self.rejected = 0
        self.first: list[str] = []
        self._rejects = rejects
        self._limit = limit
        self._earlier = rejects.judges.copy()
        self._has_failed = False

    @property
    def summary(self) -> str:
        assert self._limit
        return f"{self._limit.label} rejected {self.rejected} of {self.seen} records"

    def rejected_so_far(self) -> int:
        """Return how many records this step and those before it have rejected."""
        return sum(judge.rejected for judge in (*self._earlier, self))

    def read(self, codec: Codec, read: Read, lazily: bool = False) -> Iterator[Batch]:
        if not isinstance(codec, RecoveringCodec):
            return self.given(self.taken(codec.read(read)))
        batches = (codec.read_lazily if lazily else codec.read)(read, self.unreadable)
        return self.given(self.taken(batches))

    def read_json(self, codec: Codec, read: Read, write: Write) -> int:
        """Write the records as JSON lines, and return their number. This serves a judge without a limit."""
        if not isinstance(codec, RecoveringCodec):
            return codec.read_json(read, write)
        good = codec.read_json(read, write, self.unreadable)
        self.finish()
        return good

    def taken(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.seen += len(batch)
            yield batch

    def given(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yield the step's results up to its first fault, since later steps would only find its effects."""
        for batch in batches:
            if not self._has_failed:
                yield batch
        self.finish()

    def reject(self, fault: RecordFault, batch: Batch, index: int) -> None:
        """Take the record at this index of a batch that the step was given."""
        if not self._limit:
            self._fail(fault)
            return
        place = place_of(batch, index) or Place(fault.number, Origin(None, None), fault.record)
        self._keep(place, f"{fault.label}: {fault.reason}")

    def unreadable(self, bad: BadRecord) -> None:
        """Take a bad record that no batch holds."""
        self.seen += 1
        if self._limit:
            reason = str(bad.error).partition("\n")[0]
            reason = re.sub(rf"\A(?:line|row) {bad.origin.line}(?:, column 1)?[,:] ", "", reason)
            self._keep(Place(self.seen, bad.origin, None), f"{self._limit.label}, {reason}")
        else:
            self._fail(bad.error)

    def finish(self) -> None:
        if self._has_failed:
            raise _Enough
        if (limit := self._limit) and limit.is_percentage and self.rejected * 100 > limit.most * self.seen:
            raise self._too_many(self.summary)

    def _keep(self, place: Place, reason: str) -> None:
        assert self._limit
        self.rejected += 1
        line = place.origin.line
        if len(self.first) < MOST_FAULTS:
            where = f"line {line}" if line else f"record {place.number}"
            self.first.append(f"{where}: {reason[:_SHOWN_LENGTH]}")
        if not self._limit.is_percentage and self.rejected > self._limit.most:
            raise self._too_many(f"{self._limit.label} rejected {self.rejected} records")
        entry = {"file": self._rejects.path, "line": line, "record": place.number, "reason": reason}
        self._rejects.keep({**entry, **_original(place)})

    def _fail(self, error: Park) -> None:
        self._has_failed = True
        self._rejects.note_fault(error)

    def _too_many(self, summary: str) -> Park:
        return Park("\n".join([f"{summary}, and max_rejects is {self._limit}.", *self.first]))


def refuse_retry(message: Message, step: str) -> None:
    """Keep rejects that `failures retry` sent back from being read as an input."""
    if message.attributes.get(REJECTED_BY) == step:
        raise Park(_NOT_RETRIED)


def _original(place: Place) -> dict[str, str | None]:
    text = place.origin.text
    if isinstance(text, bytes):
        return {"text": None, "hex": text.hex()}
    if text is None:
        return {"text": place.record and encode(dict([place.record]))}
    return {"text": _escaped_byte.sub(lambda byte: f"\\x{ord(byte[0]) & 0xFF:02X}", text.rstrip("\r\n"))}
