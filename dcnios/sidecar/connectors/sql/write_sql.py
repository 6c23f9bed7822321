"""Runs the SQL destination, which sends all rows of a message in one transaction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain

from dcnios.sidecar.connectors.sql.database import Database, RowsRefused
from dcnios.sidecar.connectors.sql.loading import Load, Rows
from dcnios.sidecar.host.messages import Message, Outputs, Park, Settings
from dcnios.sidecar.transforms.base import Context, report_filtered

_database = cache(Database)


def rows_to_send(message: Message, outputs: Outputs, settings: Settings) -> Iterator[Rows]:
    load: Load = settings["load"]
    return load.rows(message.read, Context(message.attributes, outputs.counts, outputs.alive))


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    batches = rows_to_send(message, outputs, settings)
    row_count = 0
    with ExitStack() as until_commit:
        if first := next(batches, None):
            database = _database(*settings["database"])
            until_commit.enter_context(database.transaction(outputs.alive))
            for batch in chain([first], batches):
                row_count += _send(settings["load"], batch, database, outputs)
                outputs.counts["records"] += len(batch.records)
        # This comes before the commit, so that a full spool undoes the delivery.
        if settings["pass_on"]:
            outputs.pass_on(message, {"row_count": str(row_count)})
        report_filtered(outputs)
        outputs.flush()


def _send(load: Load, batch: Rows, database: Database, outputs: Outputs) -> int:
    work = partial(load.send, next(iter(batch.records), None))
    try:
        return sum(database.in_batches(work, batch.rows, outputs.alive))
    except RowsRefused as error:
        numbers = batch.numbers[error.start : error.end]
        if len(numbers) == 1:
            raise load.bindings.failure(batch.records[error.start], numbers[0], str(error)) from None
        raise Park(f"In records {numbers[0]} to {numbers[-1]}: {error}" if numbers else str(error)) from None
