"""Runs a step that still takes numbers as text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass

from dcnios.sidecar.code import Code
from dcnios.sidecar.codecs.base import Batch, encode_records
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.steps.batches import batches_of_message, bytes_of
from dcnios.sidecar.transforms.base import Context, Transform


@dataclass(frozen=True)
class LegacyStep(Transform):
    _code: Code

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        old = (
            each for batch in batches for each in batches_of_message(io.BytesIO(encode_records(batch)).read)
        )
        for batch in self._code.load().run(old, context):
            yield from read_records(io.BytesIO(bytes_of(batch)).read)
