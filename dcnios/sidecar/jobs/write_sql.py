"""The SQL destination. `rows_to_send` gives the rows, or a statement's bound values, without a database."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING

from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.sql.database import Database
from dcnios.sidecar.sql.loading import Load
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.steps.context import Context
from dcnios.sidecar.steps.leaving_out import report_filtered
from dcnios.sidecar.verdicts import Park

if TYPE_CHECKING:
    from dcnios.sidecar.sql.engine import Session

_ROWS_AT_ONCE = {0: 500, 1: 100}
"""By the number of statements, of which a table has none."""

_database = cache(Database)


def rows_to_send(message: Message, outputs: Outputs, settings: Settings) -> Iterator[list[Row]]:
    """Some at a time. Their values are as in a record."""
    return _load(settings).rows(message.read, Context(message.attributes, outputs.counts, outputs.alive))


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    batches = rows_to_send(message, outputs, settings)
    row_count = 0
    with ExitStack() as until_commit:
        if first := next(batches, None):
            database = _database(*settings["database"])
            until_commit.enter_context(database.transaction(outputs.alive))
            for rows in chain([first], batches):
                sent = outputs.counts["records"]
                try:
                    row_count += sum(
                        database.each(partial(_send, settings), _turns(rows, settings), outputs.alive)
                    )
                except Park as error:
                    place = f"In rows {sent + 1} to {sent + len(rows)}: " if sent or len(rows) > 1 else ""
                    raise Park(f"{place}{error}") from None
                outputs.counts["records"] += len(rows) * _load(settings).is_per_record
        # Before the commit, so that a full spool undoes the delivery.
        if settings["pass_on"]:
            outputs.pass_on(message, {"row_count": str(row_count)})
        report_filtered(outputs)
        outputs.flush()


def _load(settings: Settings) -> Load:
    load: Load = import_module(settings["load"]).load
    return load


def _statements(settings: Settings) -> list[tuple[str, str]]:
    """Each with its place in a script."""
    statements: list[tuple[str, str]] = import_module(settings["load"]).statements
    return statements


def _turns(rows: list[Row], settings: Settings) -> list[list[Row]]:
    """The timeout is for each. One record's statements all run before the next record's."""
    size = _ROWS_AT_ONCE.get(len(_statements(settings)), 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _send(settings: Settings, session: Session, rows: list[Row]) -> int:
    if settings["table"]:
        from dcnios.sidecar.sql.tables import insert

        return insert(session, settings["table"], settings["key"], rows)
    row_count, kinds = 0, _load(settings).bindings.kinds
    for statement, place in _statements(settings):
        try:
            row_count += session.execute(statement, kinds, rows)
        except Exception as error:
            verdict = session.verdict(error)
            raise type(verdict)(f"{place}: {verdict}" if place else str(verdict)) from None
    return row_count
