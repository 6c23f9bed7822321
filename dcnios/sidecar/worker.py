"""The forked process that runs a job on a batch, and tells the supervisor how each message ended."""

from __future__ import annotations

import errno
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from dcnios.sidecar.deadline import Deadline
from dcnios.sidecar.messages import Job, Message, Outputs, Settings, Spooled, before_commit
from dcnios.sidecar.spool import named_if_full
from dcnios.sidecar.verdicts import Park, Retry

ORDERED = "dcnios.ordered"
"""With this setting, no message of a batch is tried after one that must be retried."""

_LASTING_FAULTS = {errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL, errno.EISDIR, errno.ELOOP}
_LONGEST_REASON = 4000


class Worker:
    """Its journal has a JSON line per message, with where its frames end. An empty one is a sign of life."""

    def __init__(self, job: Job, settings: Settings, journal: int, stall_seconds: int) -> None:
        self._job = job
        self._settings = settings
        self._journal = journal
        self._stall_seconds = stall_seconds
        self._deadline = Deadline()
        self._next_sign = 0.0

    def run(self, batch: Sequence[Spooled], inputs: IO[bytes], results: IO[bytes], inherits: bool) -> None:
        """`inherits` says that the host itself gives an output its input's attributes."""
        # What a job prints must not reach the wire.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        self._handle(batch, inputs, results, inherits)
        for task in before_commit.values():
            self._alive()
            task()

    def _handle(
        self, batch: Sequence[Spooled], inputs: IO[bytes], results: IO[bytes], inherits: bool
    ) -> None:
        spool, end = inputs.fileno(), 0
        for spooled in batch:
            self._alive()
            outputs = Outputs(spooled.inherited(inherits), results, self._alive)
            try:
                self._job(Message(spooled, spool, self._alive), outputs, self._settings)
                results.flush()
                counts = json.dumps(outputs.counts) if outputs.counts else "{}"
                end = results.tell()
                entry = f'{{"end":{end},"counts":{counts}}}'
            except Exception as error:
                end = _cut_back(results, end)
                verdict = {"end": end, **_verdict(error)}
                if verdict["verdict"] == "retry" and ORDERED in self._settings:
                    self._tell(json.dumps({**verdict, "is_last": True}))
                    return
                entry = json.dumps(verdict)
            self._tell(entry)

    def _alive(self) -> None:
        if (now := time.monotonic()) >= self._next_sign:
            self._next_sign = now + 0.25
            self._deadline.move(self._stall_seconds)
            self._tell("")

    def _tell(self, line: str) -> None:
        os.write(self._journal, f"{line}\n".encode())


def _cut_back(results: IO[bytes], end: int) -> int:
    """Or a message that filled the spool would take the rest of its batch with it. Returns the new end."""
    with suppress(OSError):
        os.ftruncate(results.fileno(), end)  # Makes room for what is buffered.
        results.seek(end)
        results.truncate()
    return results.tell()


def describe(error: OSError) -> str:
    path = error.filename2 or error.filename or named_if_full(error)
    return f"{error.strerror}: {os.fsdecode(path)}" if path else error.strerror or str(error)


def _verdict(error: Exception) -> dict[str, str]:
    if isinstance(error, (Park, Retry)):
        passing, reason = isinstance(error, Retry), str(error)
    elif isinstance(error, OSError):
        passing, reason = error.errno not in _LASTING_FAULTS, describe(error)
    else:
        passing, reason = False, f"{type(error).__name__}: {error}"
    result = {"result": str(error.result)} if isinstance(error, Park) and error.result is not None else {}
    return {"verdict": "retry" if passing else "park", "reason": reason[:_LONGEST_REASON], **result}
