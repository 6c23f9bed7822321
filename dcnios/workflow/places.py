"""Where the paths in a workflow file lead."""

import os
from pathlib import Path


class Places:
    """Of a workflow in a folder. `folder` is that of the file in which a path is written."""

    def workflow(self, named: Path) -> tuple[Path, str]:
        """The file to read for `-f`, and its name in messages."""
        return named, str(named)

    def for_cli(self, folder: Path, written: str) -> Path:
        return self.for_nifi(folder, written)

    def for_nifi(self, folder: Path, written: str) -> Path:
        return folder / os.path.expanduser(written)

    def as_shown(self, message: str) -> str:
        return message
