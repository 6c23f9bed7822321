"""The Dedupe step leaves out each record whose key has gone on before."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2s
from itertools import islice

from dcnios.sidecar.codecs.base import Batch
from dcnios.sidecar.connectors.sql.seen_keys import HASH_SIZE, INPUT_END, PART_END, REPLAY_END, KeyStore
from dcnios.sidecar.host.messages import EARLIER_INPUT, FIRST_INPUT, REPLAYED, Park, Retry
from dcnios.sidecar.transforms.base import FILTERED, Context, Transform
from dcnios.sidecar.transforms.formula import Formula, numbered

_BATCHES_AT_ONCE = 8
_OF_A_PART = ("filename", "fragment.identifier", "fragment.index")
_OF_A_REPLAY = (REPLAYED, "flowfile.replay.timestamp")
"""NiFi sets the second one on a copy that it replays."""


@dataclass(frozen=True)
class DedupeTransform(Transform):
    keys: Formula
    """This gives a record's key as text, or None for a type of record that has none."""
    salt: str
    """This differs between key expressions, so that a changed key does not meet the old one's values."""
    window: int
    store: KeyStore

    keeps_fields = True

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        origin = context.until_done.once(self.keys.label, lambda: self._recording(context))
        context.added[self.store.origin] = origin.hex()
        hashed = ((batch, self._hashes(batch, numbers, context)) for batch, numbers in numbered(batches))
        while some := list(islice(hashed, _BATCHES_AT_ONCE)):
            with self._naming_the_step():
                new = self.store.keys.add({key for _, keys in some for key in keys if key}, context.alive)
            for batch, keys in some:
                kept = []
                for record, key in zip(batch, keys):
                    if key in new:
                        new.remove(key)
                    elif key:
                        continue
                    kept.append(record)
                if len(kept) < len(batch):
                    context.counts[FILTERED] += len(batch) - len(kept)
                if kept:
                    yield kept

    def _hashes(self, batch: Batch, numbers: range, context: Context) -> list[bytes | None]:
        texts = self.keys.of_records(batch, context.attributes, numbers)
        return [_hash(self.salt + text) if text else None for text in texts]

    @contextmanager
    def _recording(self, context: Context) -> Iterator[bytes]:
        """An input that NiFi offers again has the same attributes and content, and the same stamp."""
        part = [*map(context.attributes.get, _OF_A_PART), context.checksum()]
        own, before = (context.attributes.get(name, "") for name in ("dcnios.input", EARLIER_INPUT))
        replay = "".join(context.attributes.get(name, "") for name in _OF_A_REPLAY)
        first = context.attributes.get(FIRST_INPUT, own)
        copy = context.attributes.get(self.store.stamp) or context.attributes["uuid"]
        origin = _origin(first, replay, [own, *part], copy)
        earlier = _origin(before, "", [before, *part], "") if before else b""
        with self._naming_the_step():
            recording = self.store.keys.recording(origin, earlier, self.window, context.alive, bool(replay))
            recording.__enter__()
        try:
            yield origin
        except BaseException as error:
            recording.__exit__(type(error), error, None)
            raise
        with self._naming_the_step():
            recording.__exit__(None, None, None)

    @contextmanager
    def _naming_the_step(self) -> Iterator[None]:
        try:
            yield
        except (Park, Retry) as error:
            raise type(error)(f"{self.keys.label}: {error}") from None


def _origin(first_input: str, replay: str, part: list[object], copy: str) -> bytes:
    origin = b""
    for text, end in zip(
        (first_input, replay, ascii(part), copy), (INPUT_END, REPLAY_END, PART_END, HASH_SIZE)
    ):
        origin = (origin + _hash(text))[:end]
    return origin


def _hash(text: str) -> bytes:
    return blake2s(text.encode("utf-8", "surrogatepass")).digest()[:HASH_SIZE]
