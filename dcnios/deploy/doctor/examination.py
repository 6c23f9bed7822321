"""Goes through what a workflow needs, in the order in which one thing depends on another."""

import shlex
from collections.abc import Iterator, Mapping

from dcnios.deploy.connect import read_target
from dcnios.deploy.doctor.findings import LACKING, LIMITED, OK, Finding
from dcnios.deploy.doctor.probe import probing
from dcnios.deploy.doctor.rights import data_rights, may_use, named, user_rights
from dcnios.errors import DcniosError, count
from dcnios.flow.definition import Definition
from dcnios.flow.target import Target, component_types
from dcnios.kinds.passes import members
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.nifi.cluster import REMEDY
from dcnios.sidecar.probe import SYNC_KEYS, TEMPORARY
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import Package, Workflow

_OTHER_PYTHON = "Install Python 3.9 or later there, or give its path under the key 'python'."


def examine(nifi: Nifi, workflow: Workflow) -> Iterator[Finding]:
    try:
        target = read_target(nifi, workflow.python)
    except DcniosError as error:
        yield Finding(LACKING, f"A NiFi to deploy to at {nifi.client.access.url}", str(error))
        return
    yield Finding(OK, f"NiFi {'.'.join(map(str, target.version))} at {nifi.client.access.url}")
    if (cluster := nifi.cluster()).missing:
        yield Finding(LACKING, "A node of the cluster", f"{cluster.absence} {REMEDY}")
        return
    if cluster.nodes:
        yield Finding(OK, f"The cluster's {count(cluster.nodes, 'node')}")
    wanted = build(workflow, target, new_mark(workflow.identity))
    is_local = workflow.identity.login["endpoint"] == LOCAL
    yield from _bundles(wanted, target, is_local)
    yield from (rights := list(user_rights(nifi, wanted)))
    users = [name for name, group in wanted.groups.items() if group.uses_sidecar]
    if any(each.verdict == LACKING for each in rights):
        yield Finding(
            LIMITED, "The data policies and Python", "They are checked once those policies are there."
        )
        return
    packages = _packages(workflow)
    can_ask = may_use(nifi.client.get("/flow/current-user"), "execute-code")
    with probing(nifi, target, [each.module for each in packages] if can_ask else None) as probe:
        yield from data_rights(nifi, probe.queue)
        answers = probe.answers() if can_ask else {"": ""}
    for node, answer in answers.items():
        place = f"on {node or 'the NiFi host'}"
        if users:
            yield from _python(place, answer, target.python, users, packages)
        yield _syncing(place, None if isinstance(answer, str) else answer.get("syncs"), is_local)


def _syncing(place: str, syncs: bool | None, is_local: bool) -> Finding:
    subject = f"Queues that survive a power cut {place}"
    if syncs:
        return Finding(OK, subject)
    fact = "NiFi's settings could not be read." if syncs is None else "NiFi does not sync its queues to disk."
    remedy = f"Set {' and '.join(SYNC_KEYS)} to true in nifi.properties."
    remedy = "Run `dcnios-cli local down`, then `local up --sync`." if is_local else remedy
    return Finding(LIMITED, subject, f"{fact} {remedy}")


def _bundles(wanted: Definition, target: Target, is_local: bool) -> Iterator[Finding]:
    missing: dict[str, list[str]] = {}
    for name, group in wanted.groups.items():
        for bundle in sorted(group.missing):
            missing.setdefault(bundle, []).append(name)
    remedy = "Put that NAR, of NiFi's own version, in the folder 'extensions' of each node."
    remedy = "`apply` fetches it." if is_local else remedy
    for bundle, groups in missing.items():
        yield Finding(
            LIMITED if is_local else LACKING, f"The bundle {bundle}", f"It is for {named(groups)}. {remedy}"
        )
    scripting = component_types()["ExecuteScript"].artifact
    is_slower = any(group.uses_sidecar for group in wanted.groups.values()) and not target.has(
        "ExecuteScript"
    )
    if is_slower and scripting not in missing:
        yield Finding(LIMITED, f"The bundle {scripting}", f"Without it, the sidecar is slower. {remedy}")
    elif not missing:
        yield Finding(OK, "The bundles")


def _packages(workflow: Workflow) -> dict[Package, list[str]]:
    found: dict[Package, list[str]] = {}
    for element in workflow.elements:
        steps = (each for step in element.steps for each in members(step))
        for package in dict.fromkeys(each for step in steps for each in step.kind.packages(step.settings)):
            found.setdefault(package, []).append(element.name)
    return found


def _python(
    place: str, answer: Json | str, python: str, users: list[str], packages: Mapping[Package, list[str]]
) -> Iterator[Finding]:
    if isinstance(answer, str) or "faults" not in answer:
        why = answer.partition("\n")[0] if isinstance(answer, str) else f"It is {answer['version']}."
        yield Finding(
            LACKING, f"{python} {place}", f"{why}\nIt is needed for {named(users)}. {_OTHER_PYTHON}"
        )
        return
    executable, faults = answer["executable"], answer["faults"]
    yield Finding(OK, f"Python {answer['version']} {place}, at {executable}")
    if TEMPORARY in faults:
        remedy = f"{faults[TEMPORARY]}\nSet TMPDIR for NiFi to a folder that it may write to."
        yield Finding(LACKING, f"A folder for temporary files {place}", remedy)
    for package, elements in packages.items():
        if fault := faults.get(package.module):
            command = shlex.join([executable, "-m", "pip", "install", package.name])
            remedy = f"It is needed for {named(elements)}. Run there: {command}"
            yield Finding(LACKING, f"{package.name} {place}", f"{fault}\n{remedy}")
        else:
            yield Finding(OK, f"{package.name} {place}")
