"""Sends a large output to NiFi in pieces while its job still runs, so that the two work at once.

The pieces count for nothing until the output's own frame follows. That comes only if the job succeeds.
The bridge writes them over the message. So after a failure, the supervisor sends the input again from its
spool, and that replaces them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import IO

from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import HELD_SIZE, Output, Outputs


class StreamingOutputs(Outputs):
    """Only a message's first output is streamed, because NiFi writes that one over the message itself."""

    def __init__(
        self,
        inherited: dict[str, str],
        spool: IO[bytes],
        alive: Callable[[], None],
        start: int,
        send: Callable[[int, bytes], None],
    ) -> None:
        """The message's outputs begin at `start` in the spool. `send` takes a piece's index and content."""
        super().__init__(inherited, spool, alive)
        self.start, self.send = start, send

    def open(self, attributes: dict[str, str], name: str = "out") -> Output:
        if name != "out":
            return super().open(attributes, name)
        output = _StreamedOutput(
            {**self._inherited, **attributes, wire.OUTPUT: name}, self._spool, self.alive
        )
        output.outputs = self
        return output


class _StreamedOutput(Output):
    outputs: StreamingOutputs
    _pieces = 0

    def _write(self, data: bytes) -> None:
        held = self._held
        is_short = len(held) + len(data) <= HELD_SIZE
        if self._start or not (is_short or self._pieces or self._spool.tell() == self.outputs.start):
            super()._write(data)
            return
        held += data
        self._alive()
        while len(held) >= wire.CHUNK:
            self.outputs.send(self._pieces, bytes(held[: wire.CHUNK]))
            del held[: wire.CHUNK]
            self._pieces += 1
            self._attributes[wire.STREAMED] = "true"
            self._alive()
