"""Defines a record, and the codec that reads and writes records in one format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from dcnios.sidecar.codecs.errors import visible
from dcnios.sidecar.codecs.lazy_batch import LazyBatch, print_records
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import ValidationError, encode_lines, expected, utf8

Record = tuple[str, dict[str, Any]]
"""A record is a message type and its branches. Its values are what decoding its JSON line would give."""
Batch = list[Record]
"""A batch is never empty. Nobody changes a batch or a record after handing it on, or after taking it."""
Path = tuple[str, ...]
"""A path is a message type, and then the names that lead to one of its branches."""
FieldTypes = dict[str, dict[str, Any]]
"""For each branch, these are the types that its file states for its fields. See `schema.Declared`."""
Read = Callable[[int], bytes]
Write = Callable[[bytes], object]

BATCH_RECORDS = 1000
BATCH_LENGTH = 1 << 16


class Origin(NamedTuple):
    """This says where a record stood in its input, and what it was there."""

    line: int | None
    """This is its first line, or its row in a sheet, from 1. It is None in a format that has neither."""
    text: str | bytes | None
    """This is the whole record as it came. It is bytes in a binary format, and None if it cannot be had."""


class BadRecord(NamedTuple):
    """This is a record that could not be read, in an input whose next record can still be found."""

    error: Park
    origin: Origin


Reject = Callable[[BadRecord], None]


def fail(bad: BadRecord) -> None:
    """End the reading at the first bad record."""
    raise bad.error from None


class LocatedBatch(list[Record]):
    """This batch can tell where each of its records came from, so that a later step can reject one.

    `origin` takes a record's index. It is called only for a bad record, but perhaps after reading has gone
    on, so it must hold on to what it needs.
    """

    __slots__ = ("origin",)

    def __init__(self, records: Iterable[Record], origin: Callable[[int], Origin]) -> None:
        super().__init__(records)
        self.origin = origin


def built(batch: Batch) -> Batch:
    """Return a batch that came from `read_lazily` as a list."""
    return LocatedBatch(batch.records, batch.origin) if isinstance(batch, LazyBatch) else batch


class EncodeError(Park):
    """A record cannot be written. Its number counts from 1."""

    def __init__(self, number: int, field: str, message: str) -> None:
        super().__init__(f"record {number}{f', field {visible(field)}' if field else ''}: {message}")
        self.number = number
        self.field = field
        self.message = message


class Codec(ABC):
    """A codec is a frozen dataclass whose fields are its options, so that it can travel in a flow."""

    branches: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """A codec that is used by name lists each `TYPE.BRANCH` with its fields' types. `*` is any other."""
    requires: ClassVar[Mapping[str, str]] = {}
    """The host needs these modules, each with its name for pip. The methods import them when called."""
    writing_needs_packages: ClassVar[bool] = True
    """This is false if only reading imports what it `requires`."""
    mime_type = "application/octet-stream"
    is_binary = False
    """This is true if a newline between two documents would corrupt them."""
    can_be_joined = True
    """This is false if two documents in a row are no valid file, so that Merge must not join them."""
    takes_lazy_batches: ClassVar[bool] = False
    """This is true if `write` may be given what `read_lazily` yields."""

    @abstractmethod
    def read(self, read: Read) -> Iterator[Batch]:
        """Yield an input's records. At a fault, yield those before it and then raise Park."""

    @abstractmethod
    def write(self, batches: Iterable[Batch], write: Write) -> int:
        """Write one document, and return the number of records. After a failure the output is discarded."""

    def read_json(self, read: Read, write: Write) -> int:
        """Write an input's records as JSON lines, and return their number."""
        return write_records(self.read(read), write)

    def write_json(self, read: Read, write: Write) -> int:
        """Write one document of the records on an input's JSON lines, and return their number."""
        from dcnios.sidecar.codecs.records import read_records

        return self.write(read_records(read), write)

    def header(self, start: bytes) -> bytes:
        """Return the part of a document's first output that is left out when it follows another document."""
        return b""

    def noting_types(self, note: Callable[[FieldTypes], None]) -> Codec:
        """Return the codec that gives `note` a file's types first, or this one if files state none."""
        return self

    def with_types(self, types: FieldTypes) -> Codec:
        """Return the codec that writes records whose fields had these types in the file that was read."""
        return self

    def for_parts_of(self, batches: Iterable[Batch]) -> Codec:
        """Return the codec that writes the parts of these records, so that all parts have one schema."""
        return self

    def write_each(self, batches: Iterable[Batch]) -> Iterator[bytes]:
        """Yield a document for each record."""
        for number, record in enumerate((record for batch in batches for record in batch), 1):
            pieces: list[bytes] = []
            try:
                self.write([[record]], pieces.append)
            except EncodeError as error:
                raise EncodeError(number, error.field, error.message) from None
            yield b"".join(pieces)


class RecoveringCodec(Codec):
    """This codec can go on after a bad record.

    It yields the good records that came before, calls `reject`, and then reads the next record. It does not
    catch what `reject` raises. A fault after which no record can be trusted is still raised as Park.
    """

    @abstractmethod
    def read(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        """Yield an input's good records, in a LocatedBatch where the format has lines."""

    def read_lazily(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        """Do the same, but a LazyBatch may stand for a batch."""
        return self.read(read, reject)

    def read_json(self, read: Read, write: Write, reject: Reject = fail) -> int:
        return write_records(self.read_lazily(read, reject), write)


def encode_records(batch: Batch) -> bytes:
    """Return a JSON line for each record."""
    try:
        return utf8(print_records(batch, 0) or encode_lines([{message: body} for message, body in batch]))
    except ValidationError as error:
        raise Park(f"A record cannot be passed on: {error}") from None


def write_records(batches: Iterable[Batch], write: Write) -> int:
    """Write records as JSON lines, and return their number."""
    return write_batches(batches, write, encode_records)


def write_batches(batches: Iterable[Batch], write: Write, encode: Callable[[Batch], bytes]) -> int:
    """Write what `encode` makes of each batch. After a failure, each record is tried alone."""
    count = 0
    for batch in batches:
        try:
            encoded = encode(batch)
        except (ValidationError, UnicodeEncodeError):
            encoded = b"".join(_encode_one(encode, each, n) for n, each in enumerate(batch, count + 1))
        write(encoded)
        count += len(batch)
    return count


def _encode_one(encode: Callable[[Batch], bytes], record: Record, number: int) -> bytes:
    try:
        return encode([record])
    except ValidationError as error:
        raise EncodeError(number, error.field_path(), str(error)) from None
    except UnicodeEncodeError:
        raise EncodeError(number, "", "expected text, found half of a surrogate pair") from None


def batched(records: Iterable[tuple[Record, int]]) -> Iterator[Batch]:
    """Gather records, each of which comes with the length of its input. A fault comes after the good ones."""
    batch: Batch = []
    length = 0
    try:
        for record, size in records:
            batch.append(record)
            length += size
            if length >= BATCH_LENGTH or len(batch) >= BATCH_RECORDS:
                yield batch
                batch, length = [], 0
    except Park:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def record_at(path: Path, value: Any) -> Record:
    """Return a record that has only this value, at this path."""
    for name in reversed(path[1:]):
        value = {name: value}
    return path[0], value


def own_branch(record: Record, paths: Sequence[Path]) -> tuple[int, Any]:
    """Return which of the paths the record has, and the value there."""
    for index, path in enumerate(paths):
        value: Any = {record[0]: record[1]}
        for name in path:
            if not isinstance(value, dict) or name not in value:
                break
            value = value[name]
        else:
            return index, value
    wanted = " or ".join(".".join(path) for path in paths)
    raise ValidationError(f"expected a record with the branch {wanted}, found {_branches(record)}")


def own_or_only_branch(record: Record, name: str) -> Any:
    """Return what a format with no types of its own writes. It can write another format's records too."""
    branches = record[1]
    if len(branches) == 1:
        return next(iter(branches.values()))
    if name in branches:
        return branches[name]
    wanted = f"a record with one branch, or with the branch {name}"
    raise ValidationError(f"expected {wanted}, found {_branches(record)}")


def objects_of(batch: Batch, name: str) -> list[dict[str, Any]]:
    """Return the `own_or_only_branch` of each record, which must have fields."""
    objects = [branch for _, branches in batch for branch in branches.values()]
    if {len(branches) for _, branches in batch} != {1}:
        objects = [own_or_only_branch(record, name) for record in batch]
    if set(map(type, objects)) != {dict}:
        raise expected("a branch with fields", next(each for each in objects if type(each) is not dict))
    return objects


def _branches(record: Record) -> str:
    message, branches = record
    return visible((" and ".join(f"{message}.{name}" for name in branches) or message)[:200])
