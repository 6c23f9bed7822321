"""This module applies a workflow, sets it to work once, follows it until it is idle, and stops it."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dcnios.deploy import discovery
from dcnios.deploy.apply import lifecycle, run_state
from dcnios.deploy.apply.commands import Applier, Console
from dcnios.deploy.apply.run_state import run_once
from dcnios.deploy.lock import locked
from dcnios.deploy.plan.planner import current_run_state
from dcnios.deploy.state import Changed, Component, Live, LiveGroup, Traffic, Watch, read_live
from dcnios.errors import DcniosError
from dcnios.flow.counting import REJECTED, TALLIES, TO_COUNT
from dcnios.flow.health import NEW_STANDING
from dcnios.flow.position import NEXT_POLL, POLL_AGAIN
from dcnios.flow.schedule import POLL
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import NodeMissing, polls
from dcnios.operate.counters import counting_processors, is_generic, read_counters
from dcnios.operate.run.progress import (
    NOT_TAKEN,
    IdleDetector,
    Remarks,
    RunFailure,
    Tally,
    Task,
    is_at_work,
    on_the_way,
    read_failures,
    waits_to_be_counted,
)
from dcnios.sidecar.connectors.files.writers import UNSEEN_SECONDS
from dcnios.workflow.model import Element, Role, SourceKind, Trait, Workflow

_PAUSE_SECONDS = 2

FINISHED, TIMED_OUT, INTERRUPTED, DISTURBED = (
    "finished",
    "timed out",
    "interrupted",
    "stopped by another command",
)

_LOOK_SECONDS = 0.25
_CONFIRMING_SECONDS = 0.05
_READ_SECONDS = 1
_RETRIES_READ_SECONDS = 5


class Polling:
    """This class polls until the files from before the start have had time to settle, and none is left."""

    def __init__(self, nifi: Nifi, group: LiveGroup, settle_seconds: float, began: float | None) -> None:
        """Without `began`, the wait starts when the first poll has seen the files."""
        self.name = group.name
        self._settle_seconds = settle_seconds
        self._settled_at = float("inf") if began is None else began + settle_seconds
        self._pause = max(_PAUSE_SECONDS, settle_seconds / 10)
        self._nifi = nifi
        self._poll = next(each for each in group.components if each.name == POLL)
        self._taken = _traffic(group, TO_COUNT)
        self._reports = _traffic(group, NEW_STANDING)
        self._patient_until = float("-inf") if began is None else began + UNSEEN_SECONDS
        self._polled_at = float("-inf")
        self._found_more = self._holds_back = False
        self._has_failed = False
        self.is_busy = True

    @property
    def is_done(self) -> bool:
        is_settled = self._polled_at >= self._settled_at
        may_have_more = self._found_more or (self._holds_back and self._polled_at < self._patient_until)
        return self._has_failed or (is_settled and not may_have_more)

    def give_up(self) -> None:
        self._has_failed = True

    def advance(self, live: Live) -> bool:
        """Poll if a poll is due, and return whether it was."""
        group, now = live.groups[self.name], time.monotonic()
        taken, reports = _traffic(group, TO_COUNT), _traffic(group, NEW_STANDING)
        self._found_more |= taken != self._taken
        # A poll reports each time that it holds back a file whose writer it cannot see.
        self._holds_back |= reports != self._reports
        self._taken, self._reports = taken, reports
        at_work = on_the_way(live, group.queues)
        if not at_work and now >= self._polled_at + _PAUSE_SECONDS > float("-inf"):
            self._settled_at = min(self._settled_at, now + self._settle_seconds)
        has_just_settled = self._polled_at < self._settled_at <= now
        is_due = self._found_more or has_just_settled or now >= self._polled_at + self._pause
        self.is_busy = bool(at_work) or not self.is_done
        if self.is_done or not is_due or at_work:
            return False
        self._polled_at, self._found_more, self._holds_back = now, False, False
        run_once(self._nifi, self._poll)
        return True


def _traffic(group: LiveGroup, name: str) -> list[Traffic]:
    return [queue.entered for queue in group.queues if queue.name == name]


@dataclass(frozen=True)
class RunProgress:
    workflow: str
    seconds: float
    tasks: Sequence[Task]
    remarks: Mapping[str, str]
    """This says, by element, why it is not done."""
    left_off: Sequence[str]
    """These sources have no end, and were not started."""
    ending: str = ""
    failures: Mapping[str, Sequence[RunFailure]] = field(default_factory=dict)
    """These are listed by element, and are read at the end."""

    @property
    def succeeded(self) -> bool:
        return self.ending == FINISHED and not any(task.unhandled for task in self.tasks)


class Job:
    def __init__(self, nifi: Nifi, workflow: Workflow, console: Console, timeout: float | None) -> None:
        self._nifi = nifi
        self._workflow = workflow
        self._console = console
        self._began = time.monotonic()
        self._deadline = self._began + (timeout or float("inf"))
        self._is_interrupted = False
        self._has_started = False
        sources = [each for each in workflow.elements if each.kind.role is Role.SOURCE]
        self._settling = {e.name: seconds for e in sources if (seconds := _settle_seconds(e)) is not None}
        self._endless = [
            e.name for e in sources if e.name not in self._settling and Trait.TRIGGERED not in e.kind.traits
        ]
        if len(self._endless) == len(sources):
            raise DcniosError(
                "`run` needs a source that comes to an end: a Schedule, a folder of files, SQL or "
                "HTTPPoll. Use `apply --start` for this workflow."
            )

    def interrupt(self) -> bool:
        """Return whether the job will now stop its flow and end by itself. A signal handler may call this."""
        was_interrupted, self._is_interrupted = self._is_interrupted, True
        return self._has_started and not was_interrupted

    def run(self, show: Callable[[RunProgress], None]) -> RunProgress:
        identity = self._workflow.identity
        # This lock is separate from that of changes. Whoever gets it next finds the workflow running.
        own = replace(identity, environment=f"run of {identity.environment}")
        try:
            with locked(Nifi(self._nifi.client.twin()), own, self._console.notify):
                self._apply()
                self._has_started = True
                self._start()
            ending = self._follow(show)
        except BaseException:
            if self._has_started:
                with suppress(DcniosError):
                    self._stop()
            raise
        self._stop(is_late=ending == TIMED_OUT)
        if ending != DISTURBED:
            self._finish_counting()
        return self._summary(ending)

    def _apply(self) -> None:
        nifi = self._nifi
        deployment = discovery.find(nifi, discovery.read_root(nifi), self._workflow.identity)
        before = read_live(nifi, deployment.id) if deployment else None
        if before and (current_run_state(before).running or any(g.running for g in before.groups.values())):
            raise DcniosError(
                f"'{before.title}' is running, by `start` or another `run`. Wait for that run, or `stop` it."
            )
        counters = read_counters(nifi)
        applied = Applier(nifi, self._workflow, None, self._console).apply(drop_data=False)
        self._watch = Watch(nifi, applied.watch.id) if applied.changed else applied.watch
        self._tally = Tally(before, counters, self._watch.look())
        self._remarks = Remarks(nifi)

    def _start(self) -> None:
        live = self._watch.latest
        groups = live.groups.values()
        # Each stays off until a rejected file is seen in front of it, so that none can pass unseen.
        self._gates = {g.name: c for g in groups for tally, c in counting_processors(g) if tally == REJECTED}
        chosen = [each for group in groups for each in _workers(group) if each not in self._gates.values()]
        # A disk says how long a file has been unchanged. On a server, it must be watched for that long.
        on_disk = {
            e.name
            for e in self._workflow.elements
            if isinstance(e.kind, SourceKind) and e.kind.claims_on_disk
        }
        self._pollings = [
            Polling(self._nifi, live.groups[name], seconds, self._began if name in on_disk else None)
            for name, seconds in self._settling.items()
        ]
        self._started = {each.id for each in chosen}
        if self._endless:
            self._console.notify(f"Not started, since they have no end: {', '.join(self._endless)}")
        run_state.start(self._watch, chosen)
        for group in filter(run_state.trigger_of, groups):
            if not self._is_interrupted:
                run_state.fire(self._watch, group)

    @timed("Running until idle")
    def _follow(self, show: Callable[[RunProgress], None]) -> str:
        detector, read_at, retries_read_at = IdleDetector(), 0.0, 0.0
        while not self._is_interrupted:
            # Count before the look, or a source's message could be counted, not yet queued, and seem done.
            if time.monotonic() - read_at >= _READ_SECONDS:
                self._read(self._watch.latest)
                read_at = time.monotonic()
            live, now = self._look(), time.monotonic()
            if not live or any(each.id in self._started and not each.running for each in live.components):
                return DISTURBED
            detector.see(live)
            for name, gate in list(self._gates.items()):
                if waits_to_be_counted(live.groups[name], REJECTED):
                    run_state.switch_on(self._nifi, [gate])
                    del self._gates[name]
            if [polling for polling in self._pollings if polling.advance(live)]:
                detector = IdleDetector()
            all_polled = all(polling.is_done for polling in self._pollings)
            if all_polled and detector.is_certain:
                if absence := self._nifi.cluster().absence:
                    raise NodeMissing(f"{absence} It may hold messages of this run, which is not finished.")
                return FINISHED
            progress = self._progress()
            is_held = any(t.retrying for t in progress.tasks) or _unfinished_sources(live)
            if is_held and now - retries_read_at >= _RETRIES_READ_SECONDS:
                self._remarks.read_retries(live)
                retries_read_at = now
            show(progress)
            if now >= self._deadline:
                return TIMED_OUT
            time.sleep(_CONFIRMING_SECONDS if all_polled and detector.looks else _LOOK_SECONDS)
        return INTERRUPTED

    def _look(self) -> Live | None:
        """Return the flow's state, or None once an apply has removed a part."""
        try:
            live = self._watch.look()
        except Changed:
            return None
        self._tally.see(live)
        return live

    def _read(self, live: Live) -> None:
        if self._tally.counters:
            self._tally.counters = read_counters(self._nifi)
        self._remarks.read_bulletins(live)
        for polling in self._pollings:
            if self._tally.parked[polling.name]:  # Each further poll would be parked too.
                polling.give_up()

    def _stop(self, is_late: bool = False) -> None:
        """Stop the flow. Past the time limit, slow work is left to end in NiFi."""
        watch = Watch(self._nifi, self._watch.id)
        groups = watch.look().groups.values()
        if not is_late:
            self._tell("Stopping, as soon as this work has ended", [g.name for g in groups if is_at_work(g)])
        left = lifecycle.stop(watch, (), lambda _: is_late)
        self._tell("Stopped, but NiFi lets this work end first", left)

    def _tell(self, text: str, names: Sequence[str]) -> None:
        if names:
            with suppress(OSError):  # The terminal may have gone.
                self._console.notify(f"{text}: {', '.join(names)}")

    def _finish_counting(self) -> None:
        """Count all that has ended in this run, so that the next run does not count it."""
        groups = (self._look() or self._watch.latest).groups.values()
        behind = [c for g in groups for tally, c in counting_processors(g) if waits_to_be_counted(g, tally)]
        if not behind:
            return
        run_state.switch_on(self._nifi, behind)
        for _ in polls(run_state.SETTLE_SECONDS):
            if not any(
                waits_to_be_counted(g, tally) for g in self._watch.look().groups.values() for tally in TALLIES
            ):
                break
        run_state.stop(self._watch, behind)

    def _summary(self, ending: str) -> RunProgress:
        live = self._look() or self._watch.latest
        self._read(live)
        progress, faults = self._progress(), self._remarks.faults
        of_messages = {task.name: task.failed - len(faults.get(task.name, ())) for task in progress.tasks}
        expected = {name: number for name, number in of_messages.items() if number}
        failures = read_failures(self._nifi, live, expected, self._tally.parked, self._began)
        for name, texts in faults.items():
            failures.setdefault(name, []).extend(RunFailure(NOT_TAKEN, "", text) for text in texts)
        held = {task.name for task in progress.tasks if task.waiting or task.retrying}
        held |= _unfinished_sources(live)
        remarks = {name: text for name, text in progress.remarks.items() if name in held}
        return replace(progress, ending=ending, failures=failures, remarks=remarks)

    def _progress(self) -> RunProgress:
        now = time.monotonic()
        tasks = self._tally.tasks(Counter({name: len(each) for name, each in self._remarks.faults.items()}))
        remarks = {each.name: "looking for files" for each in self._pollings if each.is_busy}
        for name in _unfinished_sources(self._watch.latest):
            remarks[name] = self._remarks.latest.get(name, "has more to read")
        for task in tasks:
            if (task.waiting or task.retrying) and task.name in self._remarks.latest:
                remarks[task.name] = self._remarks.latest[task.name]
        return RunProgress(self._watch.latest.title, now - self._began, tasks, remarks, self._endless)


def _unfinished_sources(live: Live) -> set[str]:
    """Name the sources that wait for their next poll."""
    return {name for name, g in live.groups.items() if any(q.count for q in g.queues if q.name == NEXT_POLL)}


def _settle_seconds(element: Element) -> float | None:
    own = element.steps[0]
    return own.kind.settle_seconds(own.settings) if isinstance(own.kind, SourceKind) else None


def _workers(group: LiveGroup) -> list[Component]:
    """Return the components that make no messages by themselves.

    A user's own destination is started whole.
    """
    is_whole = is_generic(group) and group.mark.role != "Source"
    usable = (each for each in group.components if not each.is_idle)
    # A triggered source polls again until it has read all there is.
    repeats = (POLL_AGAIN,) if run_state.trigger_of(group) else ()
    return [each for each in usable if is_whole or not each.is_intake or each.name in repeats]
