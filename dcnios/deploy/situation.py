"""All that NiFi holds of one workflow, read at one time."""

from dataclasses import dataclass, replace

from dcnios.deploy import finding
from dcnios.deploy.history import History
from dcnios.deploy.live import Live, Watch
from dcnios.errors import DcniosError
from dcnios.flow.definition import CONTEXT_DESCRIPTION
from dcnios.flow.marks import WorkflowMark
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.workflow.build import new_mark
from dcnios.workflow.model import Identity


@dataclass(frozen=True)
class Situation:
    nifi: Nifi
    root: finding.Root
    mark: WorkflowMark
    """The deployment's, or the one that it would get. Without a run state."""
    context: Json | None
    watch: Watch | None
    live: Live | None

    @property
    def context_id(self) -> str:
        return str(self.context["id"]) if self.context else ""

    @property
    def parameters(self) -> set[str]:
        return {entry["parameter"]["name"] for entry in (self.context or {}).get("parameters") or []}

    @property
    def history(self) -> History:
        return self.live.history if self.live else History()

    def with_context(self) -> "Situation":
        if self.context:
            return self
        context = {"name": self.mark.context, "description": CONTEXT_DESCRIPTION}
        return replace(self, context=self.nifi.create("/parameter-contexts", context))

    def seen_through(self, watch: Watch) -> "Situation":
        """After a change."""
        live = watch.look()
        context = self.nifi.client.get(f"/parameter-contexts/{self.context_id}")["component"]
        return replace(self, mark=replace(live.mark, resume=None), context=context, watch=watch, live=live)


def read_situation(nifi: Nifi, identity: Identity) -> Situation:
    root = finding.read_root(nifi)
    deployment = finding.find(nifi, root, identity)
    watch = Watch(nifi, deployment.id) if deployment else None
    live = watch.look() if watch else None
    mark = replace(live.mark, resume=None) if live else new_mark(identity, root.keys)
    return Situation(nifi, root, mark, find_context(nifi, mark), watch, live)


def find_context(nifi: Nifi, mark: WorkflowMark) -> Json | None:
    context = next((each for each in nifi.parameter_contexts() if each["name"] == mark.context), None)
    # NiFi 1.18 forgets the description when it restarts.
    if context and (context.get("description") or CONTEXT_DESCRIPTION) != CONTEXT_DESCRIPTION:
        raise DcniosError(f"NiFi has a parameter context '{mark.context}' that is not ours. Rename it there.")
    return context
