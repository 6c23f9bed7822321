"""Zips, which may come from anywhere: packed workflows, and Excel's files."""

import io
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

LARGEST_MB = 64
MOST_FILES = 2000

_LARGEST_WITH_HEADERS = (LARGEST_MB + 2) << 20
_TOO_LARGE = f"A zip may hold up to {LARGEST_MB} MB, unpacked."
_TOO_MANY = f"A zip may hold up to {MOST_FILES:,} files."
_ENTRY = b"PK\x01\x02"
_UNIX = 3
_ENCRYPTED = 1


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def read_zip(path: Path) -> dict[str, bytes]:
    """What is damaged, unsafe or too large is a ValueError."""
    with path.open("rb") as file:
        content = file.read(_LARGEST_WITH_HEADERS + 1)
    if len(content) > _LARGEST_WITH_HEADERS:
        raise ValueError(_TOO_LARGE)
    # Merely listing a million entries takes long. Those of zips within it count here too, hence the margin.
    if content.count(_ENTRY) > 50 * MOST_FILES:
        raise ValueError(_TOO_MANY)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            check_contents([(entry.filename, entry.file_size) for entry in entries])
            return {entry.filename: _content(archive, entry) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OverflowError):
        raise ValueError("This zip is damaged or incomplete.") from None


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes. So nothing is compressed, since builds of zlib differ."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, files[name])
    return content.getvalue()


def check_contents(sizes: Sequence[tuple[str, int]]) -> None:
    if len(sizes) > MOST_FILES:
        raise ValueError(_TOO_MANY)
    if sum(size for _, size in sizes) > LARGEST_MB << 20:
        raise ValueError(_TOO_LARGE)
    seen = set()
    for name, _ in sizes:
        if {"", ".", ".."} & set(name.split("/")) or "\\" in name or PureWindowsPath(name).drive:
            raise ValueError(f"The name {name!r} is not a plain path within the zip.")
        # Some file systems take these for one.
        if (folded := unicodedata.normalize("NFC", name).casefold()) in seen:
            raise ValueError(f"The name {name!r} is in the zip twice, letter case aside.")
        seen.add(folded)


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        raise ValueError(f"In the zip, {entry.filename!r} is a link or a device, not a file.")
    if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"In the zip, {entry.filename!r} is encrypted, or compressed in an unusual way.")
    if entry.header_offset < 0:
        raise zipfile.BadZipFile
    content = io.BytesIO()
    with archive.open(entry) as source:
        # In blocks, since one read would inflate all of it, whatever size it claims.
        shutil.copyfileobj(source, content)
    return content.getvalue()
