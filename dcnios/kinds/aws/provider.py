"""AWS as a provider of resources."""

from collections.abc import Mapping, Sequence

from dcnios.flow.marks import ResourceRecord
from dcnios.flow.text import Secret
from dcnios.kinds.aws import keys
from dcnios.kinds.aws.account import callers_keys
from dcnios.kinds.aws.clean_up import CleanUp
from dcnios.kinds.aws.feed import PROVIDER, Feed
from dcnios.kinds.aws.set_up import SetUp
from dcnios.workflow.model import Role, Settings, Step
from dcnios.workflow.resources import Owner, Provider, Survey


class Aws(Provider):
    name = PROVIDER

    def record(self, step: Step) -> ResourceRecord | None:
        return Feed.of_step(step).record() if step.kind.role is Role.SOURCE else None

    def set_up(self, owner: Owner, steps: Sequence[Step]) -> Survey:
        survey = Survey(settings={step.name: step.settings for step in steps})
        keyless = [
            s.name for s in steps if s.settings["credentials"] == "copy" and not keys.keys_of(s.settings)
        ]
        if keyless:
            _copy_callers_keys(keyless, survey)
        SetUp(owner, survey).add([step for step in steps if step.kind.role is Role.SOURCE])
        return survey

    def clean_up(
        self,
        owner: Owner,
        record: ResourceRecord,
        in_use: Sequence[ResourceRecord],
        logins: Mapping[str, Settings],
    ) -> Survey:
        """With the element's keys; if it is gone, another's for the same service; else the caller's."""
        at_endpoint = {
            name: keys.keys_of(settings)
            for name, settings in logins.items()
            if keys.endpoint_of(settings) == record.get("endpoint")
        }
        access_keys = at_endpoint.get(record["element"], next(filter(None, at_endpoint.values()), None))
        return CleanUp(owner, record, access_keys).survey([Feed.of_record(each) for each in in_use])


def _copy_callers_keys(steps: Sequence[str], survey: Survey) -> None:
    names = ", ".join(map(repr, steps))
    (key_id, secret), origin = callers_keys(names)
    for name in steps:
        survey.settings[name] = {
            **survey.settings[name],
            keys.KEY_ID: Secret(key_id),
            keys.SECRET_KEY: Secret(secret),
        }
    survey.notes.append(
        f"warning: NiFi gets a copy of your own AWS keys, from your {origin}, for {names}. To avoid that, "
        f"give {keys.KEY_ID} and {keys.SECRET_KEY} in the file, or 'credentials: nifi'."
    )


AWS = Aws()
