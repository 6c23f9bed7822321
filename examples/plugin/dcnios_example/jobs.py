"""Holds the jobs of the source and the destination. They travel in the flow, and run on the NiFi host."""

import hmac
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dcnios.plugin import Message, Outputs, Park, Retry, reveal

_ROWS_PER_POLL = 500


def take_rows(poll: Message, outputs: Outputs, settings: dict[str, Any]) -> None:
    """Output the waiting rows, and lease them so that the next poll passes over them."""
    now = int(time.time())
    query = "SELECT id, CAST(body AS BLOB) FROM outbox WHERE leased_at < ? ORDER BY id LIMIT ?"
    with _transaction(settings["database"]) as database:
        for row, body in database.execute(
            query, (now - settings["lease_seconds"], _ROWS_PER_POLL)
        ).fetchall():
            database.execute("UPDATE outbox SET leased_at = ? WHERE id = ?", (now, row))
            with outputs.open({"outbox.id": str(row), "filename": f"row-{row}"}) as write:
                write(body)


def delete_row(message: Message, outputs: Outputs, settings: dict[str, Any]) -> None:
    outputs.pass_on(message)
    with _transaction(settings["database"]) as database:
        database.execute("DELETE FROM outbox WHERE id = ?", (int(message.attributes["outbox.id"]),))


def write_signed(message: Message, outputs: Outputs, settings: dict[str, Any]) -> None:
    """Write a message under its signature. A repeated delivery only writes the same file again."""
    if message.size > settings["max_bytes"]:
        raise Park(f"This message has {message.size} bytes, and max_bytes is {settings['max_bytes']}.")
    folder = Path(settings["folder"])
    if not folder.is_dir():
        raise Retry(f"There is no folder {folder}.")
    content = bytearray()
    message.copy_to(content.extend)
    draft = folder / f".{uuid.uuid4()}"
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / hmac.new(reveal("key").encode(), content, "sha256").hexdigest())
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _transaction(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", uri=True)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise Retry(f"{path}: {error}") from None
