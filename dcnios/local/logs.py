"""Reads the end of NiFi's log, and follows it across rotations."""

import collections
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dcnios.errors import DcniosError

POLL_SECONDS = 0.2


def read(log_folder: Path, last_lines: int, follow: bool) -> Iterator[bytes]:
    file = log_folder / "nifi-app.log"
    if not file.exists():
        raise DcniosError(f"There is no log in {log_folder} yet. Run `dcnios-cli local up`.")
    while True:
        with file.open("rb") as stream:
            yield from collections.deque(stream, maxlen=last_lines)
            if not follow:
                return
            yield from _until_rotated(file, stream)
        last_lines = sys.maxsize


def _until_rotated(file: Path, stream: BinaryIO) -> Iterator[bytes]:
    while not _is_rotated(file, stream):
        time.sleep(POLL_SECONDS)
        yield from stream
    yield from stream


def _is_rotated(file: Path, stream: BinaryIO) -> bool:
    try:
        return not os.path.samestat(file.stat(), os.fstat(stream.fileno()))
    except FileNotFoundError:
        return False
