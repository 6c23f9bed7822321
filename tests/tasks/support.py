"""Loads a workflow with one destination, and runs that in the packed sidecar, without NiFi."""

import pytest
import yaml

from dcnios.errors import InvalidFile
from dcnios.flow import bundler
from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_workflow
from tests.sidecar.test_supervisor import IMPATIENT
from tests.sql.support import Group

ODD = ["a; touch owned", 'it\'s "so"', "$(touch owned) `touch owned`", "../../up", "two\nlines", "größe 漢 *"]


def load(folder, kind, keys, endpoint="local"):
    nifi = {
        "endpoint": endpoint,
        "Source": {"File": [{"name": "in", "input": "/in"}]},
        "Destination": {kind: [{"name": "task", **keys}]},
        "connection": [{"from": "in", "to": "task"}],
    }
    (folder / "workflow.yaml").write_text(yaml.safe_dump({"nifi": nifi}), encoding="utf-8")
    return load_workflow(LoadRequest(folder / "workflow.yaml"), all_kinds()).elements[-1].steps[-1]


def variables_of(folder, kind, keys):
    step = load(folder, kind, keys)
    group = Group()
    step.kind.build(step.settings, group)
    return group.variables


def impatient(variables):
    """With a sidecar that takes one silent second for a stall."""
    others, text = bundler.without_program(variables)
    return {
        **others,
        **bundler.packed({**bundler.unpacked(text), "dcnios.sidecar.host.supervisor": IMPATIENT}),
    }


def refusal(folder, kind, keys, **more):
    with pytest.raises(InvalidFile) as caught:
        load(folder, kind, keys, **more)
    return str(caught.value)
