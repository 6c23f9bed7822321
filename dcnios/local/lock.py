"""The lock file lists the artifacts that make up a NiFi, and the SHA-256 of each."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from dcnios.errors import DcniosError

NIFI_GROUP = "org.apache.nifi"
LOCK_FILE = Path(__file__).with_name("nifi.lock.json")


@dataclass(frozen=True)
class Artifact:
    group: str
    name: str
    version: str
    packaging: str = "jar"
    classifier: str = ""

    def __post_init__(self) -> None:
        # These become paths and URLs, and some come from a bundle's manifest.
        if not all(re.fullmatch(r"\w[\w.+-]*", part) for part in (self.group, self.name, self.version)):
            raise DcniosError(f"'{self}' does not name a Maven artifact.")

    @classmethod
    def parse(cls, coordinates: str) -> "Artifact":
        """Read group:name:version:packaging, with an optional :classifier."""
        return cls(*coordinates.split(":"))

    def __str__(self) -> str:
        return ":".join(filter(None, (self.group, self.name, self.version, self.packaging, self.classifier)))

    @property
    def filename(self) -> str:
        return "-".join(filter(None, (self.name, self.version, self.classifier))) + f".{self.packaging}"

    @property
    def path(self) -> str:
        """Return its place in a Maven repository."""
        return "/".join((*self.group.split("."), self.name, self.version, self.filename))


@dataclass(frozen=True)
class Pin:
    sha256: str
    size: int


@dataclass(frozen=True)
class PackedBundle:
    """This NAR is put together here, from its jars."""

    artifact: Artifact
    parent: Artifact
    jars: tuple[Artifact, ...]


@dataclass(frozen=True)
class Lock:
    version: str
    library: tuple[Artifact, ...]
    """These jars and NARs go into lib/ as they are."""
    packed: tuple[PackedBundle, ...]
    pins: dict[Artifact, Pin]
    """The pins cover all of the above, and some bundles that are fetched only when needed."""

    @classmethod
    def read(cls, file: Path = LOCK_FILE) -> "Lock":
        content = json.loads(file.read_text(encoding="utf-8"))
        parse = Artifact.parse
        return cls(
            version=content["version"],
            library=tuple(map(parse, content["library"])),
            packed=tuple(
                PackedBundle(parse(name), parse(bundle["parent"]), tuple(map(parse, bundle["jars"])))
                for name, bundle in content["packed"].items()
            ),
            pins={parse(name): Pin(**pin) for name, pin in content["pins"].items()},
        )

    def write(self, file: Path) -> None:
        content = {
            "version": self.version,
            "library": list(map(str, self.library)),
            "packed": {
                str(bundle.artifact): {"parent": str(bundle.parent), "jars": list(map(str, bundle.jars))}
                for bundle in self.packed
            },
            "pins": {str(artifact): vars(self.pins[artifact]) for artifact in sorted(self.pins, key=str)},
        }
        file.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    @property
    def required(self) -> list[Artifact]:
        """Return what must be downloaded before NiFi can start."""
        return list(dict.fromkeys([*self.library, *(jar for bundle in self.packed for jar in bundle.jars)]))

    @property
    def built_in(self) -> set[Artifact]:
        """Return the bundles that NiFi has from the start."""
        whole = {artifact for artifact in self.library if artifact.packaging == "nar"}
        return whole | {bundle.artifact for bundle in self.packed}
