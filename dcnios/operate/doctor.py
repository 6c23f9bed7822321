"""This module checks whether a NiFi has what a workflow needs.

A check comes after those that it depends on.
"""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from dcnios.config import entry_points
from dcnios.deploy.connect import read_target
from dcnios.deploy.temporary import temporary_group
from dcnios.deploy.threads import shortage_for
from dcnios.deploy.types import with_facts
from dcnios.errors import DcniosError, count
from dcnios.flow import bundler
from dcnios.flow.components import nested
from dcnios.flow.definition import Definition
from dcnios.flow.graph import Graph
from dcnios.flow.target import Target, component_types
from dcnios.flow.text import NifiExpression
from dcnios.kinds.shared.command_line import Program
from dcnios.log import timed
from dcnios.nifi.api import REMEDY, Nifi, connected_nodes
from dcnios.nifi.client import Json, NifiError, polls
from dcnios.operate.requirements import packages_of
from dcnios.sidecar.host.probe import ANSWER, NEEDS, SYNC_KEYS, TEMPORARY
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.fitting import fitted_workflow, misfits
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import Requirement, Workflow

OK, LIMITED, LACKING = "ok", "limited", "lacking"

ANSWER_SECONDS = 60

_NAME = "dcnios doctor"
_LATE_SECONDS = 2
"""NiFi reads stderr in a thread of its own, which may end after the processor."""
# Any Python gets through this far, and one that is too old for the rest says its version.
_START = (
    "import json,sys;"
    f"sys.version_info<(3,9) and sys.exit('{ANSWER}'+json.dumps(dict(version=sys.version.split()[0])));"
    f"{bundler.START}"
)

_INSTALL_PROGRAM = "Install it there, or list your own script under the Command's 'files'."
_OTHER_PYTHON = "Install Python 3.9 or later there, or give its path under the key 'python'."


@dataclass(frozen=True)
class Finding:
    verdict: str
    """With `limited`, the workflow runs, but something else does not."""
    subject: str
    remedy: str = ""


def user_rights(nifi: Nifi, wanted: Definition) -> Iterator[Finding]:
    user = nifi.client.get("/flow/current-user")
    root = nifi.client.get("/flow/process-groups/root", uiOnly="true")["permissions"]
    yield _policy("view and modify the root process group", _is_both(root), LACKING, "`apply`")
    contexts = user["parameterContextPermissions"]
    yield _policy("view and modify parameter contexts", _is_both(contexts), LACKING, "`apply`")
    for (permission, label), groups in _restrictions(nifi, wanted).items():
        has = may_use(user, permission)
        yield _policy(f"access restricted components: {label}", has, LACKING, named(groups))
    yield _policy("query provenance", user["provenancePermissions"]["canRead"], LIMITED, "`audit`")
    yield _policy("view counters", user["countersPermissions"]["canRead"], LIMITED, "the totals in `metrics`")


def may_use(user: Json, permission: str) -> bool:
    """Return whether the user may add the restricted components that need this permission."""
    return user["restrictedComponentsPermissions"]["canWrite"] or any(
        each["requiredPermission"]["id"] == permission and each["permissions"]["canWrite"]
        for each in user.get("componentRestrictionPermissions") or ()
    )


def data_rights(nifi: Nifi, empty_queue: str) -> Iterator[Finding]:
    """Check the data policies by trying them, since NiFi does not list them."""
    has = _is_permitted(lambda: nifi.list_queue(empty_queue))
    yield _policy("view the data of the root process group", has, LIMITED, "`failures` and `audit`")
    has = _is_permitted(lambda: nifi.empty_queue(empty_queue))
    yield _policy("modify the data of the root process group", has, LIMITED, "`--drop-data`")


def named(groups: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in groups[:3]) + (" and others" if groups[3:] else "")


def _restrictions(nifi: Nifi, wanted: Definition) -> dict[tuple[str, str], list[str]]:
    required = {
        each["type"]: [restriction["requiredPermission"] for restriction in each["explicitRestrictions"]]
        for each in nifi.component_types()
        if each.get("explicitRestrictions")
    }
    found: dict[tuple[str, str], list[str]] = {}
    for name, group in wanted.groups.items():
        parts = nested(group.contents)
        types = {
            each["type"] for part in parts for each in (*part["processors"], *part["controllerServices"])
        }
        for permission in sorted({(p["id"], p["label"]) for each in types for p in required.get(each, ())}):
            found.setdefault(permission, []).append(name)
    return found


def _is_both(permissions: Json) -> bool:
    return bool(permissions["canRead"] and permissions["canWrite"])


def _is_permitted(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except NifiError as error:
        if error.status != 403:
            raise
        return False
    return True


def _policy(name: str, has: bool, otherwise: str, purpose: str) -> Finding:
    subject = f"The policy '{name}'"
    remedy = f"It is needed for {purpose}. Have NiFi's administrator add this user to it."
    return Finding(OK, subject) if has else Finding(otherwise, subject, remedy)


class Probe(NamedTuple):
    nifi: Nifi
    processor: str
    queue: str

    @timed("Asking NiFi's Python")
    def answers(self) -> dict[str, Json | str]:
        """Return Python's answer by node, which is '' outside a cluster.

        Text is what came in place of an answer.
        """
        client, path = self.nifi.client, f"/processors/{self.processor}"
        nodes = connected_nodes(client) if self.nifi.cluster().nodes else [""]
        for _ in polls(ANSWER_SECONDS):
            if (now := client.get(path)["component"])["validationStatus"] != "VALIDATING":
                break
        if now["validationStatus"] != "VALID":
            raise DcniosError(f"NiFi cannot run a program: {'; '.join(now.get('validationErrors') or ())}")
        self.nifi.set_run_status(path, "RUN_ONCE")
        said: dict[str, Json | str] = {}
        last_at_work = 0.0
        for spent in polls(ANSWER_SECONDS):
            last_at_work = last_at_work if _is_at_rest(self.nifi, path) else spent
            for bulletin in (
                each for each in self.nifi.bulletins() if each.get("sourceId") == self.processor
            ):
                address, text = bulletin.get("nodeAddress") or "", bulletin["message"].partition("] ")[2]
                # NiFi makes one bulletin of those that are the same on all nodes.
                for node in [address] if address in nodes else nodes:
                    if not isinstance(said.get(node), dict):
                        said[node] = (
                            json.loads(text.removeprefix(ANSWER)) if text.startswith(ANSWER) else text
                        )
            if (
                all(isinstance(said.get(node), dict) for node in nodes)
                or spent > last_at_work + _LATE_SECONDS
            ):
                break
        return {node: said.get(node, "It gave no answer.") for node in nodes}


@contextmanager
def probing(nifi: Nifi, target: Target, needs: Sequence[str] | None) -> Iterator[Probe]:
    """Deploy a temporary probe.

    Without `needs` it has only a queue, and so needs no right to run programs.
    """
    graph = Graph(_NAME, target)
    graph.add("parts/empty-queue")
    if needs is not None:
        environment = {"DCNIOS_LOADER": bundler.encoded("probe"), NEEDS: json.dumps(needs)}
        arguments = NifiExpression(f"-c|{_START}|${{nifi.properties.file.path}}")
        graph.add("parts/probe", python=target.python, arguments=arguments, environment=environment)
    with temporary_group(nifi, graph.contents(), runs=True) as group:
        flow = nifi.canvas(group)["flow"]
        asking = (each["id"] for each in flow["processors"] if each["component"]["name"] == "Ask Python")
        yield Probe(nifi, next(asking, ""), flow["connections"][0]["id"])


def _is_at_rest(nifi: Nifi, path: str) -> bool:
    now = nifi.client.get(path)
    return (
        now["component"]["state"] == "STOPPED" and not now["status"]["aggregateSnapshot"]["activeThreadCount"]
    )


def examine(nifi: Nifi, workflow: Workflow) -> Iterator[Finding]:
    for failure in entry_points.failures.values():
        yield Finding(LIMITED, "A plug-in that this workflow does not use", failure)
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
    try:
        target = with_facts(nifi, target, workflow)
    except DcniosError as error:
        yield Finding(LACKING, "The description of NiFi's types", str(error))
    for each in misfits(workflow, target):
        yield Finding(
            LACKING if each.severity == "error" else LIMITED, f"{each.position}: {each.key}", each.message
        )
    wanted = build(fitted_workflow(workflow, target), target, new_mark(workflow.identity))
    is_local = workflow.identity.login["endpoint"] == LOCAL
    yield from _bundles(wanted, target, is_local)
    if not is_local and (shortage := shortage_for(nifi, wanted.groups.values())):
        yield Finding(LIMITED, "Enough threads", shortage)
    yield from (rights := list(user_rights(nifi, wanted)))
    users = [name for name, group in wanted.groups.items() if group.uses_sidecar]
    if any(each.verdict == LACKING for each in rights):
        yield Finding(
            LIMITED, "The data policies and Python", "They are checked once those policies are there."
        )
        return
    packages = packages_of(workflow)
    can_ask = may_use(nifi.client.get("/flow/current-user"), "execute-code")
    with probing(nifi, target, [each.module for each in packages] if can_ask else None) as probe:
        yield from data_rights(nifi, probe.queue)
        answers = probe.answers() if can_ask else {"": ""}
    for node, answer in answers.items():
        place = f"on {node or 'the NiFi host'}"
        if users:
            yield from _python(place, answer, target.python, users, packages)
        yield _syncing(place, None if isinstance(answer, str) else answer.get("syncs"), is_local)


def missing_packages(nifi: Nifi, workflow: Workflow) -> list[str]:
    """Return a warning for each package that another host lacks. The private NiFi has those of the CLI."""
    packages = {each: users for each, users in packages_of(workflow).items() if not isinstance(each, Program)}
    if not packages or workflow.identity.login["endpoint"] == LOCAL:
        return []
    target = read_target(nifi, workflow.python)
    try:
        with probing(nifi, target, [each.module for each in packages]) as probe:
            answers = probe.answers()
    except DcniosError as error:
        return [f"warning: The packages on the NiFi host could not be checked. {error}"]
    users = list(dict.fromkeys(name for names in packages.values() for name in names))
    if failure := next((each for each in answers.values() if isinstance(each, str)), None):
        # A busy NiFi may not answer in time, which does not show that anything is missing.
        why = failure.partition("\n")[0]
        return [
            f"warning: {target.python} on the NiFi host could not be checked. {why} Run `dcnios-cli doctor`."
        ]
    return [
        f"warning: Missing: {each.subject}. {' '.join(each.remedy.splitlines()[1:])}"
        for node, answer in answers.items()
        for each in _python(f"on {node or 'the NiFi host'}", answer, target.python, users, packages)
        if each.verdict == LACKING
    ]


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


def _python(
    place: str, answer: Json | str, python: str, users: list[str], packages: Mapping[Requirement, list[str]]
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
            cure = _INSTALL_PROGRAM if isinstance(package, Program) else f"Run there: {command}"
            remedy = f"It is needed for {named(elements)}. {cure}"
            yield Finding(LACKING, f"{package.name} {place}", f"{fault}\n{remedy}")
        else:
            yield Finding(OK, f"{package.name} {place}")
