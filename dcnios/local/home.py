"""A home is the folder that holds one private NiFi, and the settings remembered in it."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dcnios.errors import DcniosError
from dcnios.local import files

FORMAT = 2
"""Version 1 lacks `sync`."""


@dataclass
class HomeSettings:
    format: int = FORMAT
    port: int | None = None
    heap: str = "1g"
    extensions: list[str] = field(default_factory=list)
    sync: bool = True


class Home:
    """NiFi runs with the root as its working folder, so a home can be moved while it is down."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().absolute()
        self.python = self.root / "python"
        self.conf = self.root / "conf"
        self.data = self.root / "data"
        self.flow = self.data / "flow.json.gz"
        self.extensions = self.root / "extensions"
        self.keys = self.root / "keys"
        self.lib = self.root / "lib"
        self.logs = self.root / "logs"
        self.run = self.root / "run"
        self.work = self.root / "work"
        self._settings_file = self.root / "dcnios-home.json"
        self._lock_file = self.root / ".lock"

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Create the home if need be, and keep other commands from changing it meanwhile."""
        self._refuse_foreign_folder()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.locked(self._lock_file):
            self.save(self.settings())
            self.root.chmod(0o700)
            for folder in (self.conf, self.data, self.extensions, self.keys, self.logs, self.run):
                folder.mkdir(mode=0o700, exist_ok=True)
            yield

    def settings(self) -> HomeSettings:
        try:
            saved = json.loads(self._settings_file.read_bytes())
            if saved["format"] > FORMAT:
                raise DcniosError(
                    f"{self.root} was made by a newer DCNiOS (home format {saved['format']}; this one reads "
                    f"{FORMAT}). Upgrade DCNiOS, or set DCNIOS_HOME to another folder."
                )
            return HomeSettings(**saved | {"format": FORMAT})
        except FileNotFoundError:
            return HomeSettings()
        except (ValueError, TypeError, KeyError):
            raise DcniosError(
                f'{self._settings_file} is damaged. Replace its text with {{"format": {FORMAT}}}; '
                "that forgets only the port, the heap size, the extension folders and --no-sync."
            ) from None

    def save(self, settings: HomeSettings) -> None:
        files.write_private(self._settings_file, json.dumps(asdict(settings), indent=1).encode())

    def secret(self, name: str) -> str:
        """Return random text that is made once and then kept."""
        file = self.data / name
        if not file.exists():
            files.write_private(file, secrets.token_hex(32).encode())
        return file.read_text().strip()

    @property
    def ui_prefix(self) -> str:
        """Return the path under which `local ui` serves NiFi. NiFi must know it from the start."""
        return "/" + self.secret("ui.key")[:24]

    def _refuse_foreign_folder(self) -> None:
        if os.pathsep in str(self.root):
            raise DcniosError(f"Java cannot run in {self.root}. Set DCNIOS_HOME to a path without ':'.")
        if not self.root.exists():
            return
        if self.root.stat().st_uid != os.geteuid():
            raise DcniosError(f"{self.root} belongs to another user. Set DCNIOS_HOME to a folder of yours.")
        # Starting empties folders such as lib/ and python/, which must therefore be ours.
        names = {entry.name for entry in self.root.iterdir() if not entry.name.startswith(".")}
        if names and self._settings_file.name not in names:
            raise DcniosError(f"{self.root} holds other files. Set DCNIOS_HOME to a new or empty folder.")
