"""NiFi's bundle format: a zip of jars, whose manifest names it and its parent."""

import email
import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dcnios.errors import DcniosError
from dcnios.local.lock import Artifact, PackedBundle

MANIFEST = "META-INF/MANIFEST.MF"
JAR_FOLDER = "META-INF/bundled-dependencies/"
PARTS = ("Group", "Id", "Version")


@dataclass(frozen=True)
class Nar:
    file: Path
    artifact: Artifact
    parent: Artifact | None

    @classmethod
    def read(cls, file: Path) -> "Nar":
        try:
            with zipfile.ZipFile(file) as archive:
                text = archive.read(MANIFEST).decode()
        except (zipfile.BadZipFile, KeyError, UnicodeDecodeError):
            text = ""
        # A manifest breaks long lines anywhere, even inside a word.
        manifest = email.message_from_string(text.replace("\r\n", "\n").replace("\n ", ""))

        def named(prefix: str) -> Artifact | None:
            group, name, version = (manifest.get(f"{prefix}-{part}", "").strip() for part in PARTS)
            return Artifact(group, name, version, "nar") if group and name and version else None

        if artifact := named("Nar"):
            return cls(file, artifact, named("Nar-Dependency"))
        raise DcniosError(
            f"{file} is not a NiFi bundle: it is no zip whose manifest has Nar-Group, Nar-Id and "
            "Nar-Version. Replace or remove it."
        )

    def jar_names(self) -> set[str]:
        with zipfile.ZipFile(self.file) as archive:
            return {Path(name).name for name in archive.namelist() if name.endswith(".jar")}

    def provides(self, interface: str) -> bool:
        """Whether one of its jars declares an implementation of a Java interface."""
        with zipfile.ZipFile(self.file) as archive:
            jars = (io.BytesIO(archive.read(name)) for name in archive.namelist() if name.endswith(".jar"))
            for jar in filter(zipfile.is_zipfile, jars):
                declaration = zipfile.Path(jar, f"META-INF/services/{interface}")
                if declaration.exists() and re.search(rb"(?m)^\s*\w", declaration.read_bytes()):
                    return True
        return False


def pack(bundle: PackedBundle, downloaded: Mapping[Artifact, Path], target: Path) -> None:
    """The same jars give the same bytes, so NiFi does not unpack them again."""
    manifest = "Manifest-Version: 1.0\n"
    for prefix, artifact in (("Nar", bundle.artifact), ("Nar-Dependency", bundle.parent)):
        for part, value in zip(PARTS, (artifact.group, artifact.name, artifact.version), strict=True):
            manifest += f"{prefix}-{part}: {value}\n"
    with zipfile.ZipFile(target, "w") as archive:
        # NiFi creates only the folders that have an entry.
        archive.mkdir("META-INF")
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        archive.mkdir(JAR_FOLDER)
        for jar in bundle.jars:
            archive.writestr(zipfile.ZipInfo(JAR_FOLDER + jar.filename), downloaded[jar].read_bytes())
