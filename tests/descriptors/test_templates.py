"""Every template against what NiFi said about its components, those that CI cannot load included."""

import pytest

from dcnios.flow.components import nested
from dcnios.flow.target import FOLDER, Target, TemplateSlot, component_types, read_template
from dcnios.workflow.build import build, new_mark
from tests.descriptors.record import recorded
from tests.support.examples import EXAMPLES, load_example

VERSIONS = {version: recorded(version) for version in ("1.18.0", "2.3.0")}
TAKE_DYNAMIC_PROPERTIES = {
    *("RouteOnAttribute", "UpdateAttribute", "ExtractText", "EvaluateJsonPath", "GenerateFlowFile"),
    *("ExecuteScript", "ExecuteStreamCommand"),
}
# These are set only for releases that are newer than the recorded ones.
LATER_PROPERTIES = ("Custom Region",)
ENTRIES = {
    f"{path.relative_to(FOLDER)}: {name}": entry
    for path in sorted(FOLDER.glob("*/*.yaml"))
    if path.parent.name != "types"
    for section in ("processors", "services")
    for name, entry in read_template(f"{path.parent.name}/{path.stem}").get(section, {}).items()
    if entry["type"] in component_types()
}


def target(version):
    known = VERSIONS[version]
    # What could not be recorded is still part of a whole NiFi, except for this one.
    absent = {"EncodeContent"} - known.keys()
    usual = Target(tuple(map(int, version.split("."))))
    return Target(
        usual.version,
        {k.java_class: usual.bundle(n) for n, k in component_types().items() if n not in absent},
    )


def test_every_component_is_recorded():
    assert component_types().keys() == {name for known in VERSIONS.values() for name in known}


@pytest.mark.parametrize("place", ENTRIES)
def test_names_escaping_and_relationships(place):
    entry = ENTRIES[place]
    for version, known in VERSIONS.items():
        if component := known.get(entry["type"]):
            assert list(mismatches(entry, component, target(version))) == [], version


def test_no_template_relies_on_the_default_that_nifi_2_9_changed():
    takers = {place: entry for place, entry in ENTRIES.items() if entry["type"] == "GetFile"}
    assert takers
    assert [place for place, entry in takers.items() if "Polling Interval" not in entry["properties"]] == []


def mismatches(entry, component, nifi):
    given = {
        nifi.property_name(entry["type"], key): value for key, value in entry.get("properties", {}).items()
    }
    given = {name: value for name, value in given.items() if name not in (None, *LATER_PROPERTIES)}
    for name, value in {**given, **({"any": entry["dynamic"]} if "dynamic" in entry else {})}.items():
        descriptor = component["properties"].get(name, component["dynamic"])
        if name not in (*component["properties"], "any") and entry["type"] not in TAKE_DYNAMIC_PROPERTIES:
            yield f"{name} is no property"
        tag = (
            value.tag if isinstance(value, TemplateSlot) else "expression" if "${" in str(value) else "value"
        )
        if name.startswith("command.argument."):  # Dynamic too, but unlike the environment's properties.
            descriptor = {"expression": True}
        # The bridge reads its properties without evaluating them.
        evaluated = descriptor.get("expression", False) and entry["type"] != "ExecuteScript"
        if tag in ("text", "expression") and evaluated != (tag == "expression"):
            yield f"{name} is escaped as {tag}"
        if (tag == "service") != descriptor.get("service", False):
            yield f"{name} and its service"
        if isinstance(value, str) and value not in descriptor.get("values", [value]):
            yield f"{name} cannot be {value}"
    routed = {name for names in entry.get("to", {}) for name in names.split(", ")}
    yield from (f"{name} is not routed" for name in set(component["relationships"]) - routed)
    if "dynamic" not in entry:
        yield from (f"{name} is no relationship" for name in routed - {*component["relationships"], *given})


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("example", EXAMPLES)
def test_values_and_secrets_of_the_examples(example, version, monkeypatch):
    workflow = load_example(EXAMPLES[example], monkeypatch)
    snapshot = build(workflow, target(version), new_mark(workflow.identity)).snapshot()
    sections = (
        group[key]
        for group in nested(snapshot["flowContents"])
        for key in ("processors", "controllerServices")
    )
    checked = 0
    for each in (each for section in sections for each in section):
        component = VERSIONS[version].get(each["type"].rpartition(".")[2])
        for name, value in each["properties"].items() if component else ():
            is_secret = each["propertyDescriptors"].get(name, {}).get("sensitive", False)
            if descriptor := component["properties"].get(name):
                assert is_secret == descriptor.get("sensitive", False), (each["name"], name)
                assert value in descriptor.get("values", [value]), (each["name"], name)
            else:
                assert component["dynamic"]["sensitive"] or not is_secret, (each["name"], name)
            checked += 1
    assert checked


@pytest.mark.parametrize(("version", "name"), [((2, 7, 0), "Script Language"), ((2, 7, 1), "Script Engine")])
def test_the_one_release_that_renamed_the_script_engine(version, name, monkeypatch):
    workflow = load_example(EXAMPLES["bank"], monkeypatch)
    contents = build(workflow, Target(version), new_mark(workflow.identity)).snapshot()["flowContents"]
    hosts = [
        p for group in nested(contents) for p in group["processors"] if p["type"].endswith("ExecuteScript")
    ]
    assert {host["properties"].get(name) for host in hosts} == {"Groovy"}
