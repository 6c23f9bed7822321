"""What the SQL destination sends for a message. None of this needs a database."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from dcnios.sidecar.steps.batches import Record, batches_of_message, records_of
from dcnios.sidecar.steps.bindings import Bindings, Row
from dcnios.sidecar.steps.context import FILTERED, Context


class Load(NamedTuple):
    bindings: Bindings
    is_per_record: bool
    takes_branch: bool
    """Whether a row is a branch's fields, rather than the bindings' values."""
    branch: str | None
    """None for the record's only one."""
    message: str | None
    leaves_others_out: bool
    """Otherwise a record of another type than `message` is a failure."""

    def rows(self, read: Callable[[int], bytes], context: Context) -> Iterator[list[Row]]:
        if not self.is_per_record:
            yield [self.bindings.row(self.bindings.of_message(context.attributes))]
            return
        number = 0
        for batch in batches_of_message(read):
            rows = []
            for record in records_of(batch):
                number += 1
                if self.message in (None, record[0]):
                    rows.append(self._row(record, context.attributes, number))
                elif self.leaves_others_out:
                    context.counts[FILTERED] += 1
                else:
                    advice = f"To leave other types out, add 'message: {self.message}'."
                    raise self.bindings.failure(record, number, f"its type is not {self.message}. {advice}")
            if rows:
                yield rows

    def _row(self, record: Record, attributes: dict[str, str], number: int) -> Row:
        if not self.takes_branch:
            return self.bindings.row(self.bindings.of_record(record, attributes, number))
        body = record[1]
        if not self.branch and len(body) != 1:
            reason = f"it has {len(body)} branches. Say with 'branch' which one holds the columns."
            raise self.bindings.failure(record, number, reason)
        name = self.branch or next(iter(body))
        if not isinstance(fields := body.get(name), dict):
            reason = f"it has no branch {name}. To take one type of record only, name it with 'message'."
            raise self.bindings.failure(record, number, reason)
        return fields
