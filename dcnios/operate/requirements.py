"""This module lists what a NiFi host needs for a workflow, without asking a NiFi."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions

from dcnios.flow.apache_types import apache_types
from dcnios.flow.group import StepContext, StepGroup
from dcnios.flow.target import OLDEST, Target, component_types
from dcnios.kinds.shared.command_line import Program
from dcnios.kinds.shared.joined import members
from dcnios.kinds.shared.requirements import ImportName
from dcnios.workflow.model import Element, Requirement, Role, Step, Workflow

_ALWAYS_THERE = ("nifi-standard-nar", "nifi-update-attribute-nar")
_VERSIONS = {1: OLDEST, 2: Target.version}

Users = dict[str, list[str]]
"""This names the elements that need each thing."""


@dataclass
class HostNeeds:
    python: str | None = None
    """The sidecar is started with this command. It is None if no step has a sidecar."""
    packages: Users = field(default_factory=dict)
    imports: Users = field(default_factory=dict)
    """The packages of these modules are not known."""
    programs: Users = field(default_factory=dict)
    bundles: dict[int, list[str]] = field(default_factory=dict)
    """NiFi 1 and NiFi 2 need these, besides the standard ones."""
    unchecked: list[str] = field(default_factory=list)
    """These elements lack a value that their bundles may depend on."""


def packages_of(workflow: Workflow) -> dict[Requirement, list[str]]:
    found: dict[Requirement, list[str]] = {}
    for element in workflow.elements:
        steps = (each for step in element.steps for each in members(step))
        for package in dict.fromkeys(each for step in steps for each in step.kind.packages(step.settings)):
            found.setdefault(package, []).append(element.name)
    return found


def host_needs(workflow: Workflow) -> HostNeeds:
    needs, packages = HostNeeds(), packages_of(workflow)
    installed = packages_distributions() if any(isinstance(each, ImportName) for each in packages) else {}
    for package, users in packages.items():
        listed, name = needs.programs if isinstance(package, Program) else needs.packages, package.name
        if isinstance(package, ImportName):
            known = set(installed.get(name, ()))
            listed, name = (needs.packages, known.pop()) if len(known) == 1 else (needs.imports, name)
        listed[name] = list(dict.fromkeys([*listed.get(name, ()), *users]))
    steps = [(element, step) for element in workflow.elements for step in element.groups]
    incomplete = {step.name: e.name for e, step in steps if any(each.absent for each in members(step))}
    needs.unchecked = list(dict.fromkeys(incomplete.values()))
    uses_sidecar = bool(needs.packages or needs.imports or incomplete)
    for major in _VERSIONS:
        target = _plain_nifi(major, workflow.python)
        groups = [_built(element, step, target) for element, step in steps if step.name not in incomplete]
        needs.bundles[major] = sorted({bundle for group in groups for bundle in group.missing_bundles()})
        uses_sidecar |= any(group.uses_sidecar for group in groups)
    needs.python = workflow.python if uses_sidecar else None
    return needs


def _plain_nifi(major: int, python: str) -> Target:
    types = (each for each in apache_types(major).values() if each.bundle["artifact"] in _ALWAYS_THERE)
    bundles = {each.java_class: dict(each.bundle) for each in types}
    if major == 1:  # The index is of a later release than the oldest, where the sidecar does this one's work.
        del bundles[component_types()["EncodeContent"].java_class]
    return Target(_VERSIONS[major], bundles, python)


def _built(element: Element, step: Step, target: Target) -> StepGroup:
    """Build a step by itself. Its neighbours would only add standard processors."""
    context = StepContext(
        "",
        element.name,
        takes_input=step.kind.role is not Role.SOURCE,
        passes_on=False,
        has_error_link=False,
        attempts=None,
        gets_records=False,
    )
    group = step.kind.group_type(step.name, target, context)
    step.kind.build(step.settings, group)
    return group


def requirements_file(needs: HostNeeds) -> str:
    """Return text for `pip install -r`. What pip cannot install is in comments."""
    return "".join(" ".join(line.split()) + "\n" for line in _lines(needs))


def _lines(needs: HostNeeds) -> Iterator[str]:
    def quoted(names: list[str]) -> str:
        return ", ".join(f"'{name}'" for name in names)

    yield "# Each NiFi host needs these for the workflow."
    if needs.python:
        yield f"# Python 3.9 or later, as '{needs.python}'."
    for major, bundles in needs.bundles.items():
        yield f"# Bundles on NiFi {major}: {', '.join([*_ALWAYS_THERE, *bundles])}."
    if needs.python:
        yield "# The bundle nifi-scripting-nar speeds Python up. A cluster needs it for positions and order."
    if needs.unchecked:
        yield f"# Further bundles may be needed for {quoted(needs.unchecked)}. Some values are missing there."
    for name, users in needs.programs.items():
        yield f"# The program '{name}', for {quoted(users)}."
    for name, users in needs.imports.items():
        yield f"# The package that provides '{name}', for {quoted(users)}. Add its name to this list."
    for name, users in sorted(needs.packages.items(), key=lambda each: each[0].casefold()):
        yield f"{name} # For {quoted(users)}."
