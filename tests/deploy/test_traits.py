"""A deployed group is recognised by the role and the kind's name in its mark, as 0.2.0 wrote them."""

import pytest
import yaml

from dcnios.errors import DcniosError
from dcnios.flow.marks import StepMark
from dcnios.kinds import all_kinds
from dcnios.kinds.traits import has_trait, kind_of
from dcnios.operate.run.job import Job
from dcnios.workflow.load import LoadRequest, load_workflow
from dcnios.workflow.model import Trait


@pytest.mark.parametrize(
    ("role", "kind", "traits"),
    [
        ("Source", "generic", [Trait.IMPORTED]),
        ("Destination", "generic", [Trait.IMPORTED]),
        ("Source", "Schedule", [Trait.TRIGGERED]),
        ("Source", "dCache", [Trait.STARTS_AT_FIRST_RUN]),
        ("Alteration", "Parse", [Trait.PARSES]),
        ("Alteration", "Split", [Trait.SPLITS]),
        ("Alteration", "Merge", [Trait.MERGES]),
        ("Alteration", "Route", []),
        ("Source", "NotInstalled", []),
    ],
)
def test_a_mark_gives_its_kinds_traits(role, kind, traits):
    mark = StepMark("element", role, kind, 0, "", "", {})
    assert [trait for trait in Trait if has_trait(mark, trait)] == traits


def test_a_mark_leads_to_each_kind():
    for kind in all_kinds():
        assert kind_of(StepMark("element", kind.role, kind.name, 0, "", "", {})) is kind


def job_of(tmp_path, sources):
    file = tmp_path / "workflow.yaml"
    nifi = {
        "endpoint": "local",
        "Source": sources,
        "Destination": {"File": [{"name": "out", "output": "/out"}]},
        "connection": [{"from": each["name"], "to": "out"} for some in sources.values() for each in some],
    }
    file.write_text(yaml.safe_dump({"nifi": nifi}))
    return Job(None, load_workflow(LoadRequest(file), all_kinds()), None, None)


ENDLESS = {"HTTP": [{"name": "events", "port": 8099}]}


def test_run_learns_from_each_kind_whether_it_has_an_end(tmp_path):
    sources = {
        "File": [{"name": "inbox", "input": "/in", "stable_seconds": 3}],
        "FTP": [{"name": "server", "host": "127.0.0.1", "user": "u", "password": "p", "input": "/in"}],
        "Schedule": [{"name": "tick", "once": True}],
    }
    job = job_of(tmp_path, sources | ENDLESS)
    assert (set(job._settling), job._settling["inbox"], job._endless) == ({"inbox", "server"}, 3, ["events"])


def test_run_refuses_a_workflow_without_an_end(tmp_path):
    with pytest.raises(DcniosError, match="needs a source that comes to an end"):
        job_of(tmp_path, ENDLESS)
