"""This module finds a workflow's deployment in NiFi, and reads its deployed state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from dcnios.deploy.history import History
from dcnios.deploy.state import Live, Watch
from dcnios.errors import DcniosError
from dcnios.flow import marks
from dcnios.flow.definition import CONTEXT_DESCRIPTION
from dcnios.flow.marks import WorkflowMark
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.workflow.build import new_mark
from dcnios.workflow.model import Identity


@dataclass(frozen=True)
class Deployment:
    id: str
    title: str
    mark: WorkflowMark


@dataclass(frozen=True)
class Root:
    id: str
    deployments: Sequence[Deployment]
    other_groups: Mapping[str, str]
    """These are the names of the top-level groups that are not ours, by id."""
    free_spot: Json

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(deployment.mark.key for deployment in self.deployments)


def read_root(nifi: Nifi) -> Root:
    canvas = nifi.canvas("root")
    deployments, others = [], {}
    for group in filter(None, (entity.get("component") for entity in canvas["flow"]["processGroups"])):
        if mark := marks.workflow_mark(group.get("comments")):
            deployments.append(Deployment(group["id"], group["name"], mark))
        elif not marks.read(marks.ProbeMark, group.get("comments")):
            others[group["id"]] = group["name"]
    placed = [entity for entities in canvas["flow"].values() for entity in entities if entity.get("position")]
    bottoms = [e["position"]["y"] + e.get("dimensions", {}).get("height", 176) + 48 for e in placed]
    left = min((entity["position"]["x"] for entity in placed), default=0)
    return Root(canvas["id"], deployments, others, {"x": left, "y": max(bottoms, default=0)})


def find(nifi: Nifi, root: Root, identity: Identity) -> Deployment | None:
    peers = [each for each in root.deployments if each.mark.environment == identity.environment]
    if identity.name is None:
        return _by_elements(nifi, peers, identity)
    named = [each for each in peers if each.mark.name == identity.name]
    if len(named) > 1:
        raise DcniosError(
            f"NiFi has {len(named)} copies of '{named[0].title}'. Delete the extra ones in its UI."
        )
    return named[0] if named else None


def require(nifi: Nifi, identity: Identity) -> Deployment:
    root = read_root(nifi)
    if deployment := find(nifi, root, identity):
        return deployment
    advice = other_environments(root, identity) or " Run `apply` first."
    raise DcniosError(f"{identity.file} is not deployed on {nifi.client.access.url}.{advice}")


def other_environments(root: Root, identity: Identity) -> str:
    """Return a sentence for a user who may have forgotten -e."""
    same_name = [each.mark for each in root.deployments if identity.name and each.mark.name == identity.name]
    others = (mark.environment for mark in same_name if mark.environment != identity.environment)
    ways = [f"with -e {environment}" if environment else "without -e" for environment in others]
    return f" It is deployed {', and '.join(sorted(ways))}." if ways else ""


def _by_elements(nifi: Nifi, peers: Sequence[Deployment], identity: Identity) -> Deployment | None:
    ours = set(identity.element_names)
    overlapping = [(each, theirs) for each in peers if ours & (theirs := _elements(nifi, each))]
    nameless = [(each, theirs) for each, theirs in overlapping if each.mark.name is None]
    if len(nameless) == 1 and (ours <= nameless[0][1] or nameless[0][1] <= ours):
        return nameless[0][0]
    if not overlapping:
        return None
    other, theirs = (nameless or overlapping)[0]
    raise DcniosError(
        f"{identity.file} has no name, and shares {', '.join(map(repr, sorted(ours & theirs)))} with the "
        f"deployed workflow '{other.title}' without plainly being that workflow. If it is another one, add a "
        "top-level 'name' to the file. If it is the same, add elements in one apply and remove others in "
        "the next."
    )


def _elements(nifi: Nifi, deployment: Deployment) -> set[str]:
    groups = nifi.canvas(deployment.id)["flow"]["processGroups"]
    comments = [group.get("component", {}).get("comments") for group in groups]
    steps = filter(None, map(marks.step_mark, comments))
    calls = {call.name for each in comments if (call := marks.read(marks.CallMark, each))}
    return calls | {mark.element for mark in steps if mark.element.rpartition("/")[0] not in calls}


@dataclass(frozen=True)
class DeployedState:
    nifi: Nifi
    root: Root
    mark: WorkflowMark
    """This is the deployment's mark, or the one that it would get. It has no run state."""
    context: Json | None
    watch: Watch | None
    live: Live | None

    @property
    def context_id(self) -> str:
        return str(self.context["id"]) if self.context else ""

    @property
    def parameters(self) -> set[str]:
        """Name the secrets in the workflow's parameter context."""
        return {each["name"] for each in self._parameters if each["sensitive"]}

    @property
    def plain_parameters(self) -> dict[str, str]:
        """Return the other parameters. They came with a group that was adopted."""
        return {each["name"]: each.get("value") or "" for each in self._parameters if not each["sensitive"]}

    @property
    def _parameters(self) -> list[Json]:
        return [entry["parameter"] for entry in (self.context or {}).get("parameters") or []]

    @property
    def history(self) -> History:
        return self.live.history if self.live else History()

    def with_context(self) -> "DeployedState":
        if self.context:
            return self
        context = {"name": self.mark.context, "description": CONTEXT_DESCRIPTION}
        return replace(self, context=self.nifi.create("/parameter-contexts", context))

    def refreshed(self, watch: Watch) -> "DeployedState":
        """Return the state as it is after a change."""
        live = watch.look()
        context = self.nifi.client.get(f"/parameter-contexts/{self.context_id}")["component"]
        return replace(self, mark=replace(live.mark, resume=None), context=context, watch=watch, live=live)


@timed("Reading the deployed state")
def read_deployed_state(nifi: Nifi, identity: Identity) -> DeployedState:
    root = read_root(nifi)
    deployment = find(nifi, root, identity)
    watch = Watch(nifi, deployment.id) if deployment else None
    live = watch.look() if watch else None
    mark = replace(live.mark, resume=None) if live else new_mark(identity, root.keys)
    return DeployedState(nifi, root, mark, find_context(nifi, mark), watch, live)


def find_context(nifi: Nifi, mark: WorkflowMark) -> Json | None:
    context = next((each for each in nifi.parameter_contexts() if each["name"] == mark.context), None)
    # NiFi 1.18 forgets the description when it restarts.
    if context and (context.get("description") or CONTEXT_DESCRIPTION) != CONTEXT_DESCRIPTION:
        raise DcniosError(
            f"NiFi has a parameter context '{mark.context}' that DCNiOS did not create. Rename it there."
        )
    return context
