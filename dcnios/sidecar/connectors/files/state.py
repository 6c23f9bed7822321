"""What a source remembers between polls. It is in a folder on NiFi's host, so it costs a server nothing."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from dcnios.sidecar.messages import Settings

FORMAT = 1


class State:
    """Losing it loses no input: files are watched afresh, or no longer watched for growth."""

    def __init__(self, settings: Settings) -> None:
        self.folder = Path(settings["state"], f"format-{FORMAT}")

    def read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (FileNotFoundError, ValueError):  # A kill can leave half a file.
            return {}

    def write(self, name: str, value: dict[str, Any]) -> None:
        if value:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(json.dumps(value))
        else:
            (self.folder / name).unlink(missing_ok=True)
