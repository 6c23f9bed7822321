"""Records what a running NiFi says about the components that our templates use.

    python -m tests.descriptors.record VERSION [FOLDER_OF_FURTHER_BUNDLES]

A component that this NiFi cannot load keeps what was recorded before.
"""

import json
import sys
import tempfile
from pathlib import Path

from dcnios.flow.target import component_types
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Client
from tests.support.servers import start_nifi

FOLDER = Path(__file__).parent
ORIGIN = {"x": 0, "y": 0}


def recorded(version):
    path = FOLDER / f"{version}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def read_descriptors(api):
    classes = {entry["type"] for entry in api.client.get("/flow/processor-types")["processorTypes"]}
    bundles = api.bundles()
    group = api.create("/process-groups/root/process-groups", {"name": "descriptors", "position": ORIGIN})[
        "id"
    ]
    found = {}
    try:
        for name, kind in component_types().items():
            if kind.java_class in bundles:
                sort = "processors" if kind.java_class in classes else "controller-services"
                wanted = {"type": kind.java_class, "bundle": bundles[kind.java_class], "position": ORIGIN}
                made = api.create(f"/process-groups/{group}/{sort}", wanted)
                dynamic = api.client.get(f"/{sort}/{made['id']}/descriptors", propertyName="any")
                found[name] = _component(made, dynamic["propertyDescriptor"])
    finally:
        api.remove(f"/process-groups/{group}")
    return found


def _component(made, dynamic):
    descriptors = made.get("config", made)["descriptors"]
    return {
        "relationships": sorted(each["name"] for each in made.get("relationships", [])),
        "dynamic": {
            "expression": dynamic["supportsEl"],
            "sensitive": made["supportsSensitiveDynamicProperties"],
        },
        "properties": {name: _property(descriptor) for name, descriptor in sorted(descriptors.items())},
    }


def _property(descriptor):
    is_service = bool(descriptor.get("identifiesControllerService"))
    values = (
        []
        if is_service
        else [each["allowableValue"]["value"] for each in descriptor.get("allowableValues") or []]
    )
    facts = {
        "sensitive": descriptor["sensitive"],
        "expression": descriptor["supportsEl"],
        "service": is_service,
    }
    return {key: value for key, value in {**facts, "values": sorted(values)}.items() if value}


def save(version, found):
    """A line per property, so that a change reads well in a diff."""
    blocks = []
    for name, component in sorted({**recorded(version), **found}.items()):
        if name in component_types():
            lines = ",\n".join(
                f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in component["properties"].items()
            )
            head = json.dumps({key: value for key, value in component.items() if key != "properties"})
            blocks.append(f'"{name}": {head[:-1]}, "properties": {{\n{lines}\n}}}}')
    (FOLDER / f"{version}.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


def main(version, extensions=None):
    with tempfile.TemporaryDirectory() as home:
        server = start_nifi(version, Path(home), extensions and Path(extensions))
        try:
            if version.startswith("2."):
                server.local.add_bundles({kind.artifact for kind in component_types().values()})
            found = read_descriptors(Nifi(Client(server.access)))
        finally:
            server.stop()
    save(version, found)
    absent = ", ".join(sorted(component_types().keys() - found.keys()))
    print(f"Recorded {len(found)}. Not in this NiFi: {absent}")


if __name__ == "__main__":
    main(*sys.argv[1:])
