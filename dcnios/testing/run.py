"""This module passes messages along the links that a deployment has, one step at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import IO, Any, NamedTuple

from dcnios.errors import DcniosError, suggestion
from dcnios.flow.group import ERROR, IN, OUT, way
from dcnios.flow.links import Link
from dcnios.log import timed
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import RESULTS
from dcnios.sidecar.transforms.reject_marks import REJECTED_BY
from dcnios.testing.host import Queue, Spool, Untestable, long_rest_of, run_sidecar
from dcnios.workflow.fields import Values
from dcnios.workflow.fitting import CustomKind
from dcnios.workflow.messages import Result, SimulatedMessage, unchanged
from dcnios.workflow.model import AlterationKind, DestinationKind, Element, Role, Step, Workflow
from dcnios.workflow.wiring import contents_of, links_of

Rows = list[dict[str, Any]]

OnNifi = Callable[[Element, Step, frozenset[str], Iterator[SimulatedMessage]], Iterator[tuple[str, Result]]]
"""This runs one of the user's own steps, whose connected ports it is told."""

PORT = "dcnios.port"
"""This attribute names the input port for which a message waits, unless that is the main one."""

_SHOWN = "shown"


def lookup_names(elements: Iterable[Element]) -> list[str]:
    """Return the names under which a test may give rows in place of a lookup."""
    steps = (step for element in elements for step in element.steps)
    return [name for s in steps if isinstance(s.kind, AlterationKind) for name in s.kind.stub_names(s)]


def stubbed(step: Step, lookups: Mapping[str, Rows]) -> Step:
    try:
        return step.kind.stubbed(step, lookups) if isinstance(step.kind, AlterationKind) else step
    except DcniosError as error:
        raise Untestable(str(error)) from None


class SimulatedFailure(NamedTuple):
    element: str
    step: str
    reason: str
    takes_link: bool
    is_partial: bool = False
    """Only some records were rejected, and the others went on."""


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(wire.CHUNK), b"")


def _without_results(attributes: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in attributes.items() if name not in RESULTS}


class Run:
    """A run simulates the workflow.

    Sources and destinations do not run: messages enter after a source, and are noted at a destination.
    """

    def __init__(
        self,
        workflow: Workflow,
        lookups: Mapping[str, Rows],
        outcomes: Mapping[str, Values],
        on_nifi: OnNifi | None = None,
        expected: Collection[str] = (),
    ) -> None:
        """A destination that runs on NiFi is a step on the way, and is noted only if it is `expected`."""
        self._on_nifi = on_nifi
        self._expected = expected
        self.delivered: defaultdict[str, Spool] = defaultdict(Spool)
        self.failures: list[SimulatedFailure] = []
        self._lookups = lookups
        self._outcomes = outcomes
        self._elements = {element.name: element for element in workflow.elements}
        self._steps = {step.name: (each, step) for each in workflow.elements for step in each.groups}
        links = links_of(workflow.elements, workflow.connections)
        self._gets = contents_of([step for _, step in self._steps.values()], links)
        self._links = [link for link in links if link.target_port == IN or self._is_custom(link.target)]
        self._waiting: defaultdict[str, Queue] = defaultdict(Queue)

    def enter(
        self, element: str, attributes: Mapping[str, str], content: Iterable[bytes], step: str | None = None
    ) -> None:
        if step and step not in self._steps:
            raise Untestable(f"No step is named '{step}'.{suggestion(step, self._steps)}")
        self._waiting[step or self._elements[element].steps[0].name].add(attributes, content)

    def finish(self) -> None:
        order = TopologicalSorter(dict.fromkeys(self._steps, ()))
        leaving: defaultdict[str, list[Link]] = defaultdict(list)
        for link in self._links:
            order.add(link.target, link.source)
            leaving[link.source].append(link)
        for name in order.static_order():
            if name in self._waiting:
                with timed(f"Step '{name}'"):
                    self._pass(name, leaving[name])

    def alter(self, element: str, attributes: Mapping[str, str], file: IO[bytes]) -> Spool:
        """Run one element's alterations, and nothing else, on the rest of a file."""
        names = [step.name for step in self._elements[element].steps if step.name != element] + [element]
        if span := long_rest_of(file):
            self._waiting[names[0]].borrow(attributes, span)
        else:
            self._waiting[names[0]].add(attributes, chunks_of(file))
        for name, following in pairwise(names):
            if name in self._waiting:
                self._pass(name, [Link(name, OUT, following, IN)])
        return self._waiting[element]

    def close(self) -> None:
        for spool in (*self._waiting.values(), *self.delivered.values()):
            spool.close()

    def _pass(self, name: str, links: list[Link]) -> None:
        element, step = self._steps[name]
        targets: defaultdict[str, list[Link]] = defaultdict(list)
        for link in links:
            port = link.source_port
            targets[port if port in (OUT, ERROR) or self._is_custom(name) else way(port)].append(link)
        ports = frozenset(link.source_port for link in self._links if link.source == name)
        messages = iter(self._waiting[name])
        if self._needs_nifi(step, ports):
            results = self._run_on_nifi(element, step, ports, messages)
        else:
            results = self._results(step, messages)
        for output, (attributes, content, reason) in results:
            if reason is not None:
                flags = bool(targets[ERROR]), REJECTED_BY in attributes
                self.failures.append(SimulatedFailure(element.name, name, reason, *flags))
                if step in element.steps and step.kind.role is not Role.DESTINATION:
                    attributes = _without_results(attributes)
                output, attributes = ERROR, {**attributes, "error": reason, "failed_element": element.name}
            for link in targets[output]:
                entrance = {PORT: link.target_port} if link.target_port != IN else {}
                content = self._waiting[link.target].add({**attributes, **entrance}, content)
        self._waiting.pop(name).close()

    def _is_custom(self, step: str) -> bool:
        return isinstance(self._steps[step][1].kind, CustomKind)

    def _needs_nifi(self, step: Step, ports: Collection[str]) -> bool:
        """Return whether the test depends on what the user's own processors make of a message."""
        kind = step.kind
        if not isinstance(kind, CustomKind) or kind.role is Role.SOURCE or step.name in self._outcomes:
            return False
        leads_on = kind.role is Role.ALTERATION or any(port != ERROR for port in ports)
        return leads_on and not kind.only_delivers(step.settings)

    def _run_on_nifi(
        self, element: Element, step: Step, ports: frozenset[str], messages: Iterator[SimulatedMessage]
    ) -> Iterator[tuple[str, Result]]:
        if not self._on_nifi:
            fact = f"'{step.name}' is a {step.kind.name} step, and cannot be tested offline."
            raise Untestable(f"{fact} Add --local to run it on the private NiFi.")
        if step.name in self._expected:
            for message in self._waiting[step.name]:
                self.delivered[step.name].add(*message)
        return self._on_nifi(element, step, ports, messages)

    def _results(self, step: Step, messages: Iterator[SimulatedMessage]) -> Iterator[tuple[str, Result]]:
        kind, gets = step.kind, self._gets[step.name]
        if kind.role is Role.SOURCE:
            return (
                (OUT, each) for each in kind.simulate(step.settings, messages, gets) or unchanged(messages)
            )
        if isinstance(kind, CustomKind) and kind.role is Role.ALTERATION:
            return ((OUT, result) for result in unchanged(messages))
        simulated = kind.simulate(step.settings, messages, gets)
        if not isinstance(kind, DestinationKind):
            if simulated:
                return ((OUT, result) for result in simulated)
            return run_sidecar(stubbed(step, self._lookups), messages, gets)
        if kind.stub:
            return self._deliver(step, run_sidecar(step, messages, gets), _SHOWN)
        return self._deliver(step, ((OUT, result) for result in simulated or unchanged(messages)), OUT)

    def _deliver(
        self, step: Step, results: Iterator[tuple[str, Result]], noted: str
    ) -> Iterator[tuple[str, Result]]:
        outcome: Mapping[str, Any] = self._outcomes.get(step.name, {})
        given = outcome.get("attributes") or {}
        assert isinstance(step.kind, DestinationKind)
        own, fault = step.kind.outcome(step.settings, given)
        fault = fault if outcome.get("fails") is None else outcome["fails"]
        for output, (attributes, content, reason) in results:
            if output == noted:
                content = self.delivered[step.name].add(attributes, content)
            if output == OUT and fault is None:
                attributes = {**attributes, **own, **given}
                content = content if outcome.get("output") is None else [outcome["output"]]
            elif output == OUT:
                attributes, reason = {**_without_results(attributes), **given}, fault
            elif reason is not None:
                attributes = _without_results(attributes)
            yield output, Result(attributes, content, reason)
