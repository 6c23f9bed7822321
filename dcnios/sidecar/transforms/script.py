"""Runs the file of a Script step afresh for each input, and calls its functions."""

from __future__ import annotations

import decimal
import socket
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from types import CodeType, GeneratorType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

from dcnios.sidecar.codecs.base import BATCH_RECORDS, Batch, Record
from dcnios.sidecar.codecs.errors import quoted, visible
from dcnios.sidecar.codecs.records import excerpt
from dcnios.sidecar.host.loader import FlowImporter
from dcnios.sidecar.host.masking import mask_secrets, mask_unknown_words
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.host.secrets import reveal, reveal_all
from dcnios.sidecar.transforms.base import FILTERED, Context, Transform
from dcnios.sidecar.transforms.script_types import GivenTypes, with_stated_bytes
from dcnios.sidecar.transforms.script_values import ANY, Converter, Shape, for_script, from_script, type_of
from dcnios.sidecar.types.exact_json import ValidationError

START, PROCESS, END = "start", "process", "end"
MOST_FROM_A_CALL = 1_000_000
"""A call may give this many more records than came in. An endless generator would fill the disk."""

_MODULE = "dcnios_script"
_TEMPORARY = (Retry, ConnectionError, TimeoutError, socket.timeout)
_LONGEST_CAUSE = 1000


class ScriptContext(NamedTuple):
    """A script's functions get this as `context`."""

    attributes: Mapping[str, str]
    settings: dict[str, str]
    secrets: dict[str, str]
    state: dict[Any, Any]
    alive: Callable[[], None]
    Retry: type[Exception] = Retry


@dataclass(frozen=True)
class ScriptTransform(Transform):
    label: str
    file: str
    text: str
    functions: Mapping[str, tuple[int, bool]]
    """This gives each function's line, and whether it takes the context."""
    settings: Mapping[str, str]
    secrets: Mapping[str, str]
    """This maps the script's name for each secret to the sidecar's."""
    messages: dict[str | None, Shape]
    named_types: Mapping[str, Shape]
    modules: dict[str, str]
    """This holds the text of each module that the script imports from the files beside it."""
    notes_types: bool = False
    """A later Write must know which of the fields that the script gives hold bytes."""

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        run = _Run(self, context)
        yield from run.guarded(run.start())
        for batch in batches:
            yield from run.guarded(run.process(batch))
        yield from run.guarded(run.hook(END))


class _Neighbors(FlowImporter):
    """Imports the files beside one script. Two scripts in one process may each have a `helpers.py`."""

    def __init__(self, sources: dict[str, str]) -> None:
        super().__init__(sources)
        self.files = {self._file_of(name) for name in sources}
        self._loaded: dict[str, ModuleType] = {}

    @contextmanager
    def importable(self) -> Iterator[None]:
        hidden = self._swap(self._loaded)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._loaded = self._swap(hidden)

    def _swap(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        before = {name: sys.modules.pop(name) for name in self._sources if name in sys.modules}
        sys.modules.update(modules)
        return before

    def _file_of(self, name: str) -> str:
        return name.replace(".", "/") + ("/__init__.py" if self._is_package(name) else ".py")

    def _code(self, name: str) -> CodeType:
        return _compiled(self._sources[name], self._file_of(name))


class _Run:
    def __init__(self, script: ScriptTransform, context: Context) -> None:
        self._script = script
        self._context = context
        self._all_types = Converter(script.messages, script.named_types)
        self._module = ModuleType(_MODULE)
        self._neighbors = _Neighbors(script.modules)
        self._arithmetic = decimal.Context()
        secrets = {name: reveal(stored) for name, stored in script.secrets.items()}
        attributes = MappingProxyType(context.attributes)
        self._offered = ScriptContext(attributes, dict(script.settings), secrets, {}, context.alive)
        self._converters = {name: self._all_types.member(name) for name in filter(None, script.messages)}
        """The script may give the message types in here, which include those that it was given."""
        self._readers: dict[str, Converter] = {}
        self._types = GivenTypes() if script.notes_types else None
        self._seen = 0
        self._moment = "while loading"
        """This says when the script runs, unless it is for a record."""
        self._record: Record | None = None
        self._line = 0

    def guarded(self, given: Iterator[Record]) -> Iterator[Batch]:
        """Yield the records in batches. Other steps run in between, so each batch sets up the script anew."""
        while True:
            sys.modules[_MODULE] = self._module  # Dataclasses look for it there.
            with (
                decimal.localcontext(self._arithmetic),
                redirect_stdout(sys.stderr),
                self._neighbors.importable(),
            ):
                try:
                    batch = list(islice(given, BATCH_RECORDS))
                    if batch and self._types and not self._types.is_settled:
                        self._settle_types(self._types)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    raise self._verdict(error) from None
                self._arithmetic = decimal.getcontext()
            if not batch:
                return
            yield batch

    def _settle_types(self, types: GivenTypes) -> None:
        self._context.found_types[id(self._script)] = types.settle(self._context.types_before(self._script))

    def _reader(self, message: str) -> Converter:
        """Return the converter of arriving records, which knows the bytes of a Parquet or Avro file."""
        script = self._script
        self._converters.setdefault(message, self._all_types.member(message))
        shape = with_stated_bytes(script.messages.get(message, ANY), self._context.types_before(script))
        return Converter(shape, script.named_types)

    def start(self) -> Iterator[Record]:
        exec(_compiled(self._script.text, self._script.file), vars(self._module))
        yield from self.hook(START)

    def hook(self, name: str) -> Iterator[Record]:
        self._moment, self._record = f"at the {name} of the input", None
        if name in self._script.functions:
            self._context.alive()
            self._line, takes_context = self._script.functions[name]
            if (result := vars(self._module)[name](*[self._offered] * takes_context)) is not None:
                yield from self._records(name, result)

    def process(self, records: list[Record]) -> Iterator[Record]:
        line, takes_context = self._script.functions[PROCESS]
        names, alive, converters = vars(self._module), self._context.alive, self._readers
        for record in records:
            self._seen += 1
            self._record, self._line = record, 0
            message, body = record
            if message not in converters:
                converters[message] = self._reader(message)
            try:
                value = {message: converters[message].copied(body, for_script)}
            except ValidationError as error:
                raise error.inside(message) from None
            self._line = line
            alive()
            result = names[PROCESS](value, self._offered) if takes_context else names[PROCESS](value)
            if type(result) is dict:
                yield self._checked(PROCESS, result)
                continue
            if result is None:
                raise ValidationError(f"{PROCESS} returned None. Return the record, or [] to leave it out")
            is_left_out = True
            for given in self._records(PROCESS, result):
                is_left_out = False
                yield given
            self._context.counts[FILTERED] += is_left_out

    def _records(self, name: str, result: Any) -> Iterator[Record]:
        is_several = isinstance(result, Iterable) and not isinstance(result, (Mapping, str, bytes))
        frame = result.gi_frame if isinstance(result, GeneratorType) else None
        for number, value in enumerate(_items(result) if is_several else [result]):
            if frame and frame.f_code.co_filename == self._script.file:
                self._line = frame.f_lineno
            if number >= MOST_FROM_A_CALL + self._seen:
                raise ValidationError(f"one call of {name} gave more than {MOST_FROM_A_CALL:,} records")
            self._context.alive()
            yield self._checked(name, value)

    def _checked(self, name: str, value: Any) -> Record:
        ((message, body),) = value.items() if isinstance(value, dict) and len(value) == 1 else [("", None)]
        if not isinstance(body, dict):
            found = "another dict" if isinstance(value, dict) else type_of(value)
            expected = 'a dict with one message type, such as {"Detail": {"BT_IN": {...}}}'
            raise ValidationError(f"{name} must give records, each {expected}, and gave {found}")
        if message not in self._converters:
            advice = "Give the whole record, or name a new type under 'adds'"
            raise ValidationError(f"{name} gave the unknown message type {quoted(str(message))}. {advice}")
        try:
            recorded = self._converters[message].copied(body, from_script)
            if self._types:
                self._types.look_at(body, recorded, self._record, self._converters[message])
            return message, recorded
        except ValidationError as error:
            raise error.inside(message) from None

    def _verdict(self, error: BaseException) -> Exception:
        if type(error) is RuntimeError and isinstance(error.__cause__, StopIteration):
            error = error.__cause__  # Python wraps one that passes through a generator.
        script, file, line = self._script, self._script.file, self._line
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename in (script.file, *self._neighbors.files):
                file, line = frame.f_code.co_filename, number
        if isinstance(error, SyntaxError) and error.filename == script.file:
            line = error.lineno or line
        moment = f"record {self._seen}" if self._record else self._moment
        place = f"{script.label}, {file}{f' line {line}' if line else ''}, {moment}"
        shown = f"\n  {excerpt(self._record)}" if self._record and line else ""
        # The environment also holds the secrets of the other steps in this pass.
        secrets = reveal_all()
        known = repr((script.settings, script.messages, self._context.attributes, self._record, type(error)))
        cause = _cause(error)[:_LONGEST_CAUSE]
        texts = " ".join((script.text, *script.modules.values(), known, sys.executable))
        cause = mask_unknown_words(cause, secrets, texts)
        # urllib wraps a refused connection.
        is_temporary = isinstance(error, _TEMPORARY) or isinstance(getattr(error, "reason", None), _TEMPORARY)
        return (Retry if is_temporary else Park)(f"{place}: {visible(cause)}{mask_secrets(shown, secrets)}")


@cache
def _compiled(text: str, file: str) -> CodeType:
    return compile(text, file, "exec", dont_inherit=True)


def _items(result: Any) -> Iterator[Any]:
    if (yield from result):
        raise ValidationError("a function that yields cannot return records too. Yield them all")


def _cause(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return error.at("").removeprefix(": ")
    if isinstance(error, SystemExit):
        return f"the script called sys.exit({'' if error.code is None else repr(error.code)})"
    if isinstance(error, ModuleNotFoundError):
        return f"{error}. Install it for the Python that runs the script, {sys.executable}"
    with suppress(Exception):  # An exception's own __str__ may fail.
        return ": ".join(filter(None, (type(error).__name__, str(error))))
    return type(error).__name__
