"""Which of a NiFi's groups is the deployment of a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from dcnios.errors import DcniosError
from dcnios.flow import marks
from dcnios.flow.marks import WorkflowMark
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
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
    other_groups: Sequence[str]
    free_spot: Json

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(deployment.mark.key for deployment in self.deployments)


def read_root(nifi: Nifi) -> Root:
    canvas = nifi.canvas("root")
    deployments, others = [], []
    for group in filter(None, (entity.get("component") for entity in canvas["flow"]["processGroups"])):
        if mark := marks.workflow_mark(group.get("comments")):
            deployments.append(Deployment(group["id"], group["name"], mark))
        else:
            others.append(group["name"])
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
    """A sentence for a user who may have forgotten -e."""
    same_name = [each.mark for each in root.deployments if identity.name and each.mark.name == identity.name]
    ways = [f"with -e {mark.environment}" if mark.environment else "without -e" for mark in same_name]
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
