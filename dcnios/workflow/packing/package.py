"""The zip that `pack` writes, and how `-f` opens one."""

import json
import os
import posixpath
import shutil
import signal
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dcnios.errors import DcniosError
from dcnios.workflow.archives import is_zip, read_zip
from dcnios.workflow.places import Places

MANIFEST = "dcnios-package.json"
FORMAT = 1

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass(frozen=True)
class Package(Places):
    """The zip stands where its workflow stood, so a path to something that it lacks starts beside it."""

    file: Path
    root: Path
    """Where it is unpacked."""
    main: str
    names: Collection[str]

    def workflow(self, named: Path) -> tuple[Path, str]:
        return self.root / self.main, str(self.file / self.main)

    def for_cli(self, folder: Path, written: str) -> Path:
        if folder.is_relative_to(self.root):
            name = posixpath.normpath(
                (folder.relative_to(self.root) / os.path.expanduser(written)).as_posix()
            )
            if name in self.names:
                return self.root / name
        return self.for_nifi(folder, written)

    def for_nifi(self, folder: Path, written: str) -> Path:
        if folder.is_relative_to(self.root):
            way = os.path.relpath(folder, (self.root / self.main).parent)
            folder = Path(os.path.abspath(self.file.parent / way))
        return super().for_nifi(folder, written)

    def as_shown(self, message: str) -> str:
        return message.replace(str(self.root), str(self.file))


def manifest(workflow: str) -> bytes:
    return json.dumps({"format": FORMAT, "workflow": workflow}).encode() + b"\n"


@contextmanager
def places_of(file: Path) -> Iterator[Places]:
    """For what `-f` names."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK) and is_zip(file)):
        yield Places()
        return
    try:
        files = read_zip(file)
        main = _main_of(files)
    except ValueError as error:
        raise DcniosError(f"{file}: {error}") from None
    with _scratch_folder() as root:
        for name, content in files.items():
            try:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
            except OSError as error:
                raise DcniosError(f"{file}: Cannot unpack {name!r}: {error.strerror}.") from None
        yield Package(file, root, main, files.keys())


def _main_of(files: Mapping[str, bytes]) -> str:
    try:
        said = json.loads(files[MANIFEST])
        if said["format"] > FORMAT:
            raise DcniosError("This zip was packed by a later version of DCNiOS. Upgrade dcnios-cli.")
        if said["workflow"] in files:
            return str(said["workflow"])
    except (KeyError, TypeError, ValueError, RecursionError):
        pass
    raise ValueError(f"This zip has no {MANIFEST} that names its workflow. Make it with `dcnios-cli pack`.")


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """It goes also when a signal ends the process, which skips `finally`."""

    def end(number: int, _: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with tempfile.TemporaryDirectory(prefix="dcnios-") as folder:
        unhandled = [number for number in _ENDING_SIGNALS if signal.getsignal(number) is signal.SIG_DFL]
        for number in unhandled:
            signal.signal(number, end)
        try:
            yield Path(folder)
        finally:
            for number in unhandled:
                signal.signal(number, signal.SIG_DFL)
