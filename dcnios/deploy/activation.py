"""`activate` and `rollback`: makes NiFi match a recorded deployment. Neither needs the file's secrets."""

from dcnios.deploy import equipment, finding, steps
from dcnios.deploy.apply import Applied, Console
from dcnios.deploy.change import Change
from dcnios.deploy.execute import trail_to_return_to
from dcnios.deploy.lock import locked
from dcnios.deploy.overlap import refuse_shared_files
from dcnios.deploy.plan import plan
from dcnios.deploy.preview import preview
from dcnios.deploy.recording import Record, write
from dcnios.deploy.situation import Situation, read_situation
from dcnios.errors import DcniosError
from dcnios.flow.stored import stored_definition, stored_outline
from dcnios.nifi.api import Nifi
from dcnios.workflow.model import Identity


def activate(nifi: Nifi, identity: Identity, tag: str | None, drop_data: bool, console: Console) -> Applied:
    """Without a tag, it returns to the deployment before the active one."""
    finding.require(nifi, identity)
    with locked(nifi, identity, console.tell):
        situation = read_situation(nifi, identity)
        if not situation.live or not situation.watch:
            raise DcniosError(f"{identity.file} was deleted meanwhile.")
        trail = (
            situation.history.trail_after(situation.history.require(tag).tag)
            if tag
            else _rolled_back(situation)
        )
        deployment = situation.history.require(trail[-1])
        wanted = stored_definition(deployment.stored, situation.mark, nifi.bundles())
        refuse_shared_files(wanted, situation)
        decided, record = plan(wanted, situation.live, situation.parameters), Record(None, trail)
        equipment.require_bundles(wanted, {})
        lacks_secrets = any(isinstance(step, steps.AddSecrets) for step in decided.steps)
        if lacks_secrets or any(each not in situation.mark.resources for each in wanted.mark.resources):
            what = (
                "a secret that was deleted in NiFi"
                if lacks_secrets
                else "a queue or notification that is gone"
            )
            raise DcniosError(f"'{deployment.tag}' needs {what}. Apply the file that it came from instead.")
        if decided.is_empty:
            write(nifi, situation.live, record, situation.history.mark.baseline)
            return Applied(situation.watch, trail != situation.history.trail, deployment.tag)
        outline = stored_outline(deployment.stored)
        console.show(preview(wanted, outline, situation.live, decided, ()))
        watch = Change(situation, wanted, outline, drop_data, console.tell).make(decided, record, not tag)
        return Applied(watch, True, deployment.tag, decided.added)


def _rolled_back(situation: Situation) -> list[str]:
    """An interrupted change is taken back, unless it is a rollback, which is finished."""
    assert situation.live
    history = situation.history
    earlier = trail_to_return_to(situation.live)
    if situation.live.mark.resume is None and history.active:
        # One flow may be recorded under several tags.
        while earlier and history.by_tag[earlier[-1]].digest == history.active.digest:
            earlier.pop()
    if not earlier:
        raise DcniosError(f"'{situation.live.title}' has no earlier deployment to return to. See `history`.")
    return earlier
