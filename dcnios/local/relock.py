"""Maintainers run `python -m dcnios.local.relock` to write the lock file from the recipe below."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dcnios.local import files
from dcnios.local.bundles import Nar
from dcnios.local.downloads import Downloads, NotServed
from dcnios.local.lock import LOCK_FILE, NIFI_GROUP, Artifact, Lock, PackedBundle, Pin


@dataclass(frozen=True)
class Packing:
    """This describes a bundle that is made of some jars and all that they need at run time."""

    bundle: Artifact
    parent: Artifact
    jars: Sequence[Artifact]


@dataclass(frozen=True)
class Recipe:
    version: str
    library: Sequence[Artifact]
    packings: Sequence[Packing]
    on_demand: Sequence[Artifact] = ()
    """These are pinned if the repository serves them."""


def artifacts(group: str, version: str, names: str, packaging: str = "jar") -> list[Artifact]:
    return [Artifact(group, name, version, packaging) for name in names.split()]


def default_recipe() -> Recipe:
    version = "2.3.0"

    def jars(names: str) -> list[Artifact]:
        return artifacts(NIFI_GROUP, version, names)

    def nar(name: str) -> Artifact:
        return Artifact(NIFI_GROUP, f"nifi-{name}-nar", version, "nar")

    shared = nar("standard-shared")
    return Recipe(
        version,
        library=[
            Artifact(NIFI_GROUP, "nifi-api", "2.0.0"),
            *jars("nifi-framework-api nifi-nar-utils nifi-properties nifi-property-utils nifi-runtime"),
            *jars("nifi-python-framework-api nifi-server-api nifi-stateless-api"),
            *artifacts("org.slf4j", "2.0.17", "slf4j-api jul-to-slf4j jcl-over-slf4j log4j-over-slf4j"),
            *artifacts("ch.qos.logback", "1.5.17", "logback-classic logback-core"),
            *map(nar, ["framework", "server", "jetty", "provenance-repository", "standard-services-api"]),
            *map(nar, ["standard-shared", "http-context-map", "ssl-context-service"]),
        ],
        packings=[
            Packing(nar("standard"), shared, jars("nifi-standard-processors")),
            Packing(nar("update-attribute"), shared, jars("nifi-update-attribute-processor")),
        ],
        on_demand=[
            *map(nar, ["scripting", "kafka", "kafka-3-service", "aws", "amqp"]),
            *map(nar, ["record-serialization-services", "dbcp-service", "lookup-services"]),
        ],
    )


def resolve(recipe: Recipe) -> Lock:
    """Every file is checked against the repository's published checksum before it is pinned."""
    downloads = Downloads(pins={})
    packed = tuple(_pack(packing, recipe, downloads) for packing in recipe.packings)
    lock = Lock(recipe.version, tuple(recipe.library), packed, pins={})
    for artifact in lock.required:
        lock.pins[artifact] = _pin(downloads.fetch(artifact))
    for artifact in recipe.on_demand:
        with contextlib.suppress(NotServed):
            for bundle in _lineage(artifact, downloads):
                lock.pins[bundle.artifact] = _pin(bundle.file)
    return lock


def _pin(file: Path) -> Pin:
    return Pin(str(files.digest(file)), file.stat().st_size)


def _lineage(artifact: Artifact | None, downloads: Downloads) -> Iterator[Nar]:
    while artifact:
        bundle = Nar.read(downloads.fetch(artifact))
        yield bundle
        artifact = bundle.parent


def _pack(packing: Packing, recipe: Recipe, downloads: Downloads) -> PackedBundle:
    # A second copy of a class that lib/ or a parent holds would be a different class to Java.
    inherited = {artifact.filename for artifact in recipe.library}
    for ancestor in _lineage(packing.parent, downloads):
        inherited |= ancestor.jar_names()
    inherited_names = {_without_version(filename) for filename in inherited}
    needed = {(jar.group, jar.name, jar.classifier): jar for jar in packing.jars}
    for jar in packing.jars:
        for dependency in _runtime_dependencies(jar, downloads):
            needed.setdefault((dependency.group, dependency.name, dependency.classifier), dependency)
    own = [jar for jar in needed.values() if _without_version(jar.filename) not in inherited_names]
    return PackedBundle(packing.bundle, packing.parent, tuple(sorted(own, key=str)))


def _without_version(filename: str) -> str:
    return re.split(r"-\d", filename)[0]


def _runtime_dependencies(jar: Artifact, downloads: Downloads) -> Iterator[Artifact]:
    from jgo.maven import MavenContext

    maven = MavenContext(
        repo_cache=downloads.folder.with_name("poms"), remote_repos={"repository": downloads.repository}
    )

    def below(node: Any, version_above: str) -> Iterator[Artifact]:
        for child in node.children:
            found = child.dep
            # jgo leaves this one placeholder unresolved. It stands between modules of one project.
            version = version_above if found.version == "${project.parent.version}" else found.version
            if found.scope in ("compile", "runtime") and found.type == "jar":
                yield Artifact(found.groupId, found.artifactId, version, "jar", found.classifier)
            if found.scope != "test":
                yield from below(child, version)

    pom = maven.project(jar.group, jar.name).at_version(jar.version).pom()
    return below(maven.pom_dependency_tree(pom), jar.version)


if __name__ == "__main__":
    resolve(default_recipe()).write(LOCK_FILE)
