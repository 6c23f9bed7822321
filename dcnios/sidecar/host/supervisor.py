"""Takes batches from NiFi, has a worker run the job on them, and answers for every message.

The job runs in a fork, so a crash or a hang costs one worker and is blamed on one message. Batches and
results lie in unnamed temporary files: memory stays flat, and a kill leaves nothing behind.
"""

from __future__ import annotations

import errno
import fcntl
import gc
import json
import math
import os
import signal
import struct
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Job, Message, Outputs, Park, Retry, Settings, Spooled, before_commit
from dcnios.sidecar.host.streaming import StreamingOutputs

STALL_SECONDS = 30
TRIES = 3
CLOSED = "dcnios: batch closed"
"""This repeats the closing frame on stderr, which is all that a route after ExecuteStreamCommand sees."""
ORDERED = "dcnios.ordered"
"""With this setting, no message of a batch is tried after one that must be retried."""
HELD = "dcnios.held"
"""With this setting, a temporary error fails the whole batch, which NiFi then offers again in its place."""
BATCH_SECONDS = "dcnios.batch_seconds"
"""With this setting, a batch ends after so many seconds, so that NiFi can commit it and can stop."""
PAUSE_SECONDS = "dcnios.pause_seconds"
"""With this setting, the messages of a batch start this far apart, so that they keep to a `rate`."""
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_PERMANENT_ERRNOS = {errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL, errno.EISDIR, errno.ELOOP}
_LONGEST_REASON = 4000
_SET_PIPE_SIZE = 1031  # This is Linux's F_SETPIPE_SZ, which Python names from 3.10 on.
_PIPE_SIZE = 1 << 20
_BUFFER_SIZE = 1 << 16
_PIECE_SIZE = 1 << 12
_GATHER_SECONDS = 0.002

if sys.platform == "linux":
    import ctypes

    class Deadline:
        """This timer sends SIGKILL, which also ends a process that is frozen. A fork needs its own."""

        def __init__(self) -> None:
            self._rt = ctypes.CDLL(None)
            if not hasattr(self._rt, "timer_create"):  # It is in librt before glibc 2.34.
                self._rt = ctypes.CDLL("librt.so.1")
            self._timer = ctypes.c_void_p()
            sigevent = struct.pack("Pii", 0, signal.SIGKILL, 0).ljust(64, b"\0")
            if self._rt.timer_create(time.CLOCK_MONOTONIC, sigevent, ctypes.byref(self._timer)):
                raise OSError("cannot create a timer")

        def move(self, seconds: int) -> None:
            self._rt.timer_settime(self._timer, 0, struct.pack("4l", 0, 0, seconds, 0), None)

else:

    class Deadline:
        def move(self, seconds: int) -> None:
            signal.alarm(seconds)


def _use_only_tmpdir() -> None:
    """Use only TMPDIR. While that is full, Python would fill other folders, and in the end NiFi's own."""
    chosen = os.environ.get("TMPDIR", "")
    if os.path.isdir(chosen) and os.access(chosen, os.W_OK | os.X_OK):
        tempfile.tempdir = os.path.abspath(chosen)


def _folder_if_full(error: OSError) -> str | None:
    """Return the temporary folder if the disk is full, since an error in writing the spool names no file."""
    return tempfile.gettempdir() if error.errno in NO_ROOM else None


def no_room_advice(error: OSError) -> str:
    return f"{error.strerror}: {tempfile.gettempdir()}. Make room there, or give NiFi another TMPDIR."


class Worker:
    """Runs the job on each message, and reports to the supervisor through a pipe, the journal.

    A message gets one JSON line, which says where its frames end. An empty line is a sign of life. A line may
    also announce a piece of an output, which then comes through the pipe `pieces`.
    """

    def __init__(self, job: Job, settings: Settings, journal: int, pieces: int, stall_seconds: int) -> None:
        self._job = job
        self._settings = settings
        self._journal = journal
        self._pieces = pieces
        self._stall_seconds = stall_seconds
        self._deadline = Deadline()
        self._next_sign = 0.0

    def run(self, batch: Sequence[Spooled], inputs: IO[bytes], results: IO[bytes], inherits: bool) -> None:
        """`inherits` says that the host itself gives an output its input's attributes, and takes pieces."""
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
        pause, next_start = self._settings.get(PAUSE_SECONDS, 0), 0.0
        last_start = time.monotonic() + self._settings.get(BATCH_SECONDS, math.inf)
        for at, spooled in enumerate(batch):
            if pause:
                time.sleep(max(0, next_start - time.monotonic()))
                next_start = time.monotonic() + pause
            self._alive()
            own = (spooled.inherited(inherits), results, self._alive)
            outputs = StreamingOutputs(*own, end, self._send_piece) if inherits else Outputs(*own)
            try:
                self._job(Message(spooled, spool, self._alive, batch, at), outputs, self._settings)
                results.flush()
                counts = json.dumps(outputs.counts) if outputs.counts else "{}"
                end = results.tell()
                entry = f'{{"end":{end},"counts":{counts}}}'
            except Exception as error:
                end = _drop_outputs(results, end)
                verdict = {"end": end, **_verdict(error)}
                if verdict["verdict"] == "retry" and ORDERED in self._settings:
                    self._report(json.dumps({**verdict, "is_last": True}))
                    return
                entry = json.dumps(verdict)
            if time.monotonic() > last_start:
                self._report(json.dumps({**json.loads(entry), "is_last": True}))
                return
            self._report(entry)

    def _alive(self) -> None:
        if (now := time.monotonic()) >= self._next_sign:
            self._next_sign = now + 0.25
            self._deadline.move(self._stall_seconds)
            self._report("")

    def _send_piece(self, index: int, data: bytes) -> None:
        self._report(f'{{"piece":{index}}}')
        while data:
            data = data[os.write(self._pieces, data) :]

    def _report(self, line: str) -> None:
        os.write(self._journal, f"{line}\n".encode())


def _drop_outputs(results: IO[bytes], end: int) -> int:
    """Drop a failed message's outputs, which may have filled the spool. Return the new end."""
    with suppress(OSError):
        os.ftruncate(results.fileno(), end)  # This makes room for what is buffered.
        results.seek(end)
        results.truncate()
    return results.tell()


def describe(error: OSError) -> str:
    path = error.filename2 or error.filename or _folder_if_full(error)
    return f"{error.strerror}: {os.fsdecode(path)}" if path else error.strerror or str(error)


def _verdict(error: Exception) -> dict[str, str]:
    """Decide whether a message is retried or parked after this error."""
    if isinstance(error, (Park, Retry)):
        is_temporary, reason = isinstance(error, Retry), str(error)
    elif isinstance(error, OSError):
        is_temporary, reason = error.errno not in _PERMANENT_ERRNOS, describe(error)
    else:
        is_temporary, reason = False, f"{type(error).__name__}: {error}"
    verdict = {"verdict": "retry" if is_temporary else "park", "reason": reason[:_LONGEST_REASON]}
    if isinstance(error, (Park, Retry)) and error.result is not None:
        verdict["result"] = str(error.result)
    if isinstance(error, Retry):
        verdict |= {"not_before": str(int(error.not_before * 1000)), "outage": str(error.is_outage).lower()}
    return verdict


class Supervisor:
    def __init__(self, job: Job, settings: Settings, stall_seconds: int = STALL_SECONDS) -> None:
        self._job = job
        self._settings = settings
        self._stall_seconds = stall_seconds
        self._deadline = Deadline()
        self._next_move = 0.0
        self._read = open(0, "rb", _BUFFER_SIZE, closefd=False).read  # noqa: SIM115 - for life
        self._wire = open(1, "wb", _BUFFER_SIZE, closefd=False)  # noqa: SIM115 - for life
        self._host_inherits = False
        _use_only_tmpdir()

    def serve_forever(self) -> None:
        """Serve batches that each end with a closing frame. The deadline ends a process that is left idle."""
        self._host_inherits = True
        while self._serve(None):
            pass

    def serve_once(self, expected: int) -> None:
        """Serve one batch, which ends where the input ends."""
        self._serve(expected)
        print(CLOSED, file=sys.stderr)

    def _serve(self, expected: int | None) -> bool:
        try:
            return self._serve_batch(expected)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            sys.exit(no_room_advice(error))

    def _serve_batch(self, expected: int | None) -> bool:
        with tempfile.TemporaryFile() as inputs:
            batch, closed = self._spool(inputs)
            if expected is None and not closed:
                return False
            if expected not in (None, len(batch)):
                raise wire.BrokenBatch(f"{len(batch)} of {expected} messages arrived")
            counts = self._answer(batch, inputs)
        closing = {wire.COUNT + name: str(count) for name, count in counts.items()}
        self._wire.write(wire.header({**closing, wire.OUTPUT: wire.CLOSE}, 0))
        self._wire.flush()
        return True

    def _spool(self, inputs: IO[bytes]) -> tuple[list[Spooled], bool]:
        batch: list[Spooled] = []
        offset = 0
        self._alive()
        while frame := wire.read_header(self._read):
            attributes, size = frame
            if attributes.get(wire.OUTPUT) == wire.CLOSE:
                break
            attributes[wire.PARENT] = str(len(batch))
            batch.append(Spooled(attributes, offset, size))
            offset += size
            _enlarge_pipe(0, size)
            while size > 0:
                size -= inputs.write(wire.exactly(self._read, min(wire.CHUNK, size)))
                self._alive()
        inputs.flush()
        return batch, frame is not None

    def _answer(self, batch: Sequence[Spooled], inputs: IO[bytes]) -> Counter[str]:
        counts: Counter[str] = Counter(messages=len(batch))
        answered = 0
        deaths: Counter[int] = Counter()
        is_held = False
        while answered < len(batch) and not is_held:
            with tempfile.TemporaryFile() as results:
                # The results up to `sent` are dealt with. Those of many short messages go in one piece.
                sent = end = 0
                for entry in self._work(batch[answered:], inputs, results):
                    if "piece" in entry:
                        self._send(results, sent, end - sent)
                        sent = end
                        self._send_piece(answered, entry["piece"], entry["content"])
                        continue
                    if entry.get("verdict") == "retry" and HELD in self._settings:
                        sys.exit(entry["reason"])
                    succeeded = "counts" in entry
                    if succeeded:
                        end = entry["end"]
                        for name, count in entry["counts"].items():
                            counts[name] += count
                    if not succeeded or end - sent >= _PIECE_SIZE:
                        self._send(results, sent, end - sent)
                        sent = end = entry.get("end", end)
                    if "died" in entry:
                        deaths[answered] += 1
                        if deaths[answered] < TRIES:
                            break
                        reason = f"The sidecar {entry['died']} on this message, {TRIES} times in a row."
                        entry = {"verdict": "park", "reason": reason}
                    if not succeeded:
                        self._give_back(batch[answered], inputs, entry)
                    answered += 1
                    is_held = "is_last" in entry
                self._send(results, sent, end - sent)
        if answered < len(batch):
            self._give_back_rest(batch[answered:], inputs)
        return counts

    def _give_back_rest(self, messages: Sequence[Spooled], inputs: IO[bytes]) -> None:
        """Return untried messages as one frame, so that they stay together and in order."""
        headers = [wire.header(each.own_attributes(), each.size) for each in messages]
        size = sum(map(len, headers)) + sum(each.size for each in messages)
        self._wire.write(wire.header({wire.OUTPUT: wire.REST, wire.BATCH_SIZE: str(len(messages))}, size))
        for header, message in zip(headers, messages):
            self._wire.write(header)
            self._send(inputs, message.offset, message.size)

    def _give_back(self, message: Spooled, inputs: IO[bytes], entry: dict[str, str]) -> None:
        own = {
            wire.OUTPUT: entry["verdict"],
            wire.REASON: entry["reason"],
            wire.RESULT: entry.get("result", ""),
            wire.NOT_BEFORE: entry.get("not_before", "0"),
            wire.IS_OUTAGE: entry.get("outage", "true"),
        }
        attributes = {**message.inherited(self._host_inherits), **own}
        self._wire.write(wire.header(attributes, message.size))
        self._send(inputs, message.offset, message.size)

    def _work(self, batch: Sequence[Spooled], inputs: IO[bytes], results: IO[bytes]) -> Iterator[Any]:
        """Fork a worker. Yield its journal entries, and then how it died if it did not finish."""
        journal_out, journal_in = os.pipe()
        pieces_out, pieces_in = os.pipe()
        worker = os.fork()
        if not worker:
            try:
                os.close(journal_out)
                os.close(pieces_out)
                gc.freeze()  # A garbage collection would copy every page that the processes share.
                process = Worker(self._job, self._settings, journal_in, pieces_in, self._stall_seconds)
                process.run(batch, inputs, results, self._host_inherits)
            finally:
                os._exit(0)
        os.close(journal_in)
        os.close(pieces_in)
        left, last_heard = len(batch), time.monotonic()
        unfinished = b""
        while heard := os.read(journal_out, _BUFFER_SIZE):
            self._alive()
            last_heard = time.monotonic()
            *lines, unfinished = (unfinished + heard).split(b"\n")
            entries = json.loads(b"[%b]" % b",".join(filter(None, lines)))
            for entry in entries:
                if "piece" not in entry:
                    left = 0 if "is_last" in entry else left - 1
                    yield entry
                elif content := _read_piece(pieces_out, entry["piece"]):
                    yield {**entry, "content": content}
            if entries and left > 1 and "piece" not in entries[-1]:
                # Waking for each message would cost more than a quick job does.
                time.sleep(_GATHER_SECONDS)
        os.close(journal_out)
        os.close(pieces_out)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        self._alive()
        if left and time.monotonic() - last_heard > self._stall_seconds - 0.5:
            yield {"died": f"made no progress for {self._stall_seconds} seconds"}
        elif left:
            yield {"died": f"was ended by signal {-status}" if status < 0 else "exited"}

    def _send_piece(self, parent: int, index: int, content: bytes) -> None:
        _enlarge_pipe(1, index * wire.CHUNK)
        attributes = {wire.OUTPUT: wire.PIECE, wire.PARENT: str(parent), wire.PIECE_INDEX: str(index)}
        self._wire.writelines((wire.header(attributes, len(content)), content))
        self._alive()

    def _send(self, file: IO[bytes], offset: int, size: int) -> None:
        _enlarge_pipe(1, size)
        for done in range(0, size, wire.CHUNK):
            self._wire.write(os.pread(file.fileno(), min(wire.CHUNK, size - done), offset + done))
            self._wire.flush()
            self._alive()

    def _alive(self) -> None:
        # This deadline is later than the worker's, so that a stalled worker is the one that dies.
        if (now := time.monotonic()) >= self._next_move:
            self._next_move = now + 0.1
            self._deadline.move(self._stall_seconds * 5 // 4 + 2)


def _read_piece(pipe: int, index: int) -> bytes:
    """Return nothing if the worker dies before it has written all of the piece."""
    _enlarge_pipe(pipe, index * wire.CHUNK)
    piece = b""
    while len(piece) < wire.CHUNK:
        if not (more := os.read(pipe, wire.CHUNK - len(piece))):
            return b""
        piece += more
    return piece


def _enlarge_pipe(pipe: int, size: int) -> None:
    """Enlarge a pipe, so that its two ends can work at once rather than take turns.

    This is done only for a large message, since Linux limits the pipe memory of each user.
    """
    if size > _PIPE_SIZE and sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(pipe, _SET_PIPE_SIZE, _PIPE_SIZE)
