"""This module runs a step's sidecar program, as it is deployed, in a process of its own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from dcnios.errors import DcniosError
from dcnios.flow import bundler, tables
from dcnios.flow.group import StepContext, StepGroup
from dcnios.flow.target import Target
from dcnios.flow.text import Secret
from dcnios.sidecar.host import table_store, wire
from dcnios.workflow.messages import Result, SimulatedMessage, Span, frames
from dcnios.workflow.model import Content, DestinationKind, Step

_BATCH = 10_000
_LONG = 1 << 18


class Spool:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        self.messages = 0

    def add(self, attributes: Mapping[str, str], content: Iterable[bytes]) -> Span:
        """Store a message, and return its content in a form that can be read again."""
        self.file.write(wire.header(dict(attributes), 0))
        start = self.file.tell()
        self.file.writelines(content)
        self.file.flush()
        added = Span(self.file.fileno(), start, self.file.tell() - start)
        os.pwrite(added.descriptor, added.size.to_bytes(wire.LENGTH_SIZE, "big"), start - wire.LENGTH_SIZE)
        self.messages += 1
        return added

    def __iter__(self) -> Iterator[SimulatedMessage]:
        descriptor = self.file.fileno()
        return frames(Span(descriptor, 0, os.fstat(descriptor).st_size))

    def close(self) -> None:
        self.file.close()


class Queue(Spool):
    """This spool does not copy long content that lies in another spool, but holds that file open."""

    def __init__(self) -> None:
        super().__init__()
        self._borrowed: dict[int, Span] = {}
        self._descriptors: dict[int, int] = {}
        """Each file that is held open has one, under its inode."""

    def add(self, attributes: Mapping[str, str], content: Iterable[bytes]) -> Span:
        # A file with a name may still change.
        if isinstance(content, Span) and content.size >= _LONG and not os.fstat(content.descriptor).st_nlink:
            return self.borrow(attributes, content)
        return super().add(attributes, content)

    def borrow(self, attributes: Mapping[str, str], content: Span) -> Span:
        status = os.fstat(content.descriptor)
        if status.st_ino not in self._descriptors:
            self._descriptors[status.st_ino] = os.dup(content.descriptor)
        span = self._borrowed[self.messages] = replace(content, descriptor=self._descriptors[status.st_ino])
        super().add(attributes, ())
        return span

    def __iter__(self) -> Iterator[SimulatedMessage]:
        for index, (attributes, content) in enumerate(super().__iter__()):
            yield SimulatedMessage(attributes, self._borrowed.get(index, content))

    def close(self) -> None:
        super().close()
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])


def long_rest_of(file: IO[bytes]) -> Span | None:
    """Return what is left of a file, if that is long and can be read where it lies."""
    with suppress(OSError):
        if (size := os.fstat(file.fileno()).st_size - file.tell()) >= _LONG:
            return Span(file.fileno(), file.tell(), size)
    return None


class Untestable(DcniosError):
    """A step on the way cannot run offline."""


class _Capture(StepGroup):
    """This class notes what a kind asks for, and builds nothing."""

    def __init__(self, step: Step, gets: Content) -> None:
        around = StepContext("", step.name, False, True, False, None, gets is Content.RECORDS)
        super().__init__(step.name, Target(), around)
        self._stub_job = step.kind.stub if isinstance(step.kind, DestinationKind) else None
        self.programs: list[dict[str, str]] = []
        self.has_stock_processors = False

    def add(self, template: str, /, **values: Any) -> None:
        self.has_stock_processors = True

    def sidecar(
        self,
        name: str,
        job: bundler.JobName,
        settings: Mapping[str, Any],
        generated: Mapping[str, str] | None = None,
        notices: bool = False,
        secrets: Mapping[str, Secret] | None = None,
        *_: Any,
        **__: Any,
    ) -> None:
        if self._stub_job:
            job, secrets = self._stub_job, None
        own, parts = tables.without_parts(secrets or {})
        if parts:
            table_store.store({key: str(each.value) for key, each in parts.items()})
        hidden = {key: str(each.value) for key, each in bundler.secret_environment(own).items()}
        self.programs.append(bundler.environment(job, settings, generated or {}, is_deployed=False) | hidden)


def run_sidecar(
    step: Step, messages: Iterator[SimulatedMessage], gets: Content
) -> Iterator[tuple[str, Result]]:
    """Yield each result with the name of its output. A result can be read until the next one is asked for."""
    capture = _Capture(step, gets)
    step.kind.build(step.settings, capture)
    if capture.has_stock_processors or len(capture.programs) != 1:
        raise Untestable(f"'{step.name}' runs only in NiFi, and cannot be tested offline.")
    while True:
        if not (batch := list(islice(messages, _BATCH))):
            return
        with closing(Spool()) as answers:
            _serve(step, capture.programs[0], batch, answers)
            for answer in answers:
                attributes = dict(answer.attributes)
                for name in (wire.RESULT, wire.NOT_BEFORE, wire.IS_OUTAGE):
                    attributes.pop(name, None)
                output, reason = attributes.pop(wire.OUTPUT), attributes.pop(wire.REASON, "")
                yield (
                    output,
                    Result(attributes, answer.content, reason if output in ("park", "retry") else None),
                )


def _serve(step: Step, environment: Mapping[str, str], batch: list[SimulatedMessage], answers: Spool) -> None:
    start = [sys.executable, "-Xutf8", "-c", bundler.START, "dcnios-sidecar"]
    with subprocess.Popen(
        [*start, str(len(batch)), bundler.FOLDER],
        stdin=subprocess.PIPE,
        stdout=answers.file,
        stderr=subprocess.PIPE,
        env={**os.environ, **environment},
    ) as sidecar:
        assert sidecar.stdin
        with suppress(BrokenPipeError):  # Its status says why it has ended.
            for attributes, content in batch:
                sidecar.stdin.write(wire.header(dict(attributes), content.size))
                sidecar.stdin.writelines(content)
        _, errors = sidecar.communicate()
    if status := sidecar.returncode:
        last_words = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Untestable(f"The sidecar of '{step.name}' ended with status {status}. {last_words}")
