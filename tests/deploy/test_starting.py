"""What `start` waits for, on a NiFi that answers from a script."""

from types import SimpleNamespace

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import Component
from dcnios.flow.marks import StepMark
from dcnios.flow.position import POLL_AGAIN
from dcnios.flow.schedule import POLL


def intake(name, state, tasks=0):
    return Component(name, "group", name, name, "processors", "Any", state, 0, tasks, True, False)


def test_start_waits_for_the_first_poll_of_dcache_and_no_longer(monkeypatch):
    monkeypatch.setattr(run_state, "find_faults", lambda *_: {})
    monkeypatch.setattr(run_state, "switch_on", lambda *_: None)
    mark = StepMark("uploads", "Source", "dCache", 0, "", "", {})
    groups = {"uploads": SimpleNamespace(id="group", mark=mark, components=())}
    polls_so_far = [0, 0, 1]

    def look():
        # The other intake runs only when a job asks for a further poll.
        components = [intake(POLL, "Running", polls_so_far.pop(0)), intake(POLL_AGAIN, "Running")]
        return SimpleNamespace(groups=groups, components=components)

    watch = SimpleNamespace(nifi=None, latest=SimpleNamespace(groups=groups), look=look)
    run_state.start(watch, [intake(POLL, "Stopped"), intake(POLL_AGAIN, "Stopped")])
    assert polls_so_far == []
