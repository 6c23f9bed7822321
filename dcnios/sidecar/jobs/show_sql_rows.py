"""Stands in for the SQL destination in `test`: shows its rows as JSON lines, and opens no database."""

from __future__ import annotations

from dcnios.sidecar.jobs.write_sql import rows_to_send
from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.others.exact_json import dump


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    row_count = 0
    with outputs.open({}, "shown") as write:
        for rows in rows_to_send(message, outputs, settings):
            row_count += len(rows)
            write("".join(dump(row) + "\n" for row in rows).encode(errors="backslashreplace"))
    outputs.pass_on(message, {"row_count": str(row_count)})
