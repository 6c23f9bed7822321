"""This module builds the process group of one step: its ports, its processors and its failure handling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from dcnios.flow import bundler, counting, retrying, tables
from dcnios.flow.appearance import Purpose
from dcnios.flow.components import Edge, Node, queue_identifier
from dcnios.flow.graph import FOR_EVER, FailureRoute, Graph
from dcnios.flow.latecomers import fail_latecomers
from dcnios.flow.notices import add_notices
from dcnios.flow.ordering import AGAIN_IN_ORDER, Delivery, keep_batch_together, keep_order, reachable
from dcnios.flow.rate import limit_rate
from dcnios.flow.target import Target, read_text
from dcnios.flow.text import Lookup, Secret, short_hash
from dcnios.sidecar.host.messages import HANDED_OVER, NONE, OF_FAILURE, RECEIPT, RESULTS
from dcnios.sidecar.host.supervisor import BATCH_SECONDS, CLOSED, HELD, ORDERED, PAUSE_SECONDS
from dcnios.sidecar.transforms import read_fields, reject_marks
from dcnios.sidecar.transforms.base import AMOUNT

IN, OUT, ERROR, REJECTED, EMPTIED = "in", "out", "error", "rejected", "emptied"
PARKED, SET_ASIDE, PUT_BACK, RETRYING, POLLS = "parked", "set aside", "put back", "retrying", "polls"
BATCHED_POLLS = "batched polls"
"""A change keeps what is in these queues, since a poll may hold claims. `delete` need not."""
CHECKED, FAILED = "checked", "failed"
"""Like `retrying`, these queues hold messages that are as they came, and so can start the step again."""
TAKE, SELECT = "Take parked", "Select parked"
# A route's condition must be of type boolean, which literal(true) is not.
ALWAYS, NEVER = "${uuid:notNull()}", "${uuid:isNull()}"
PARKING, HAND_OVER = "Parking", "Hand over"
SORT_ATTEMPTS = "Sort attempts"
EXPLAIN = "Explain "
"""This starts the name of a processor that notes a failure."""
GIVEN_UP_TO = "dcnios.given_up_to"
"""This attribute says where a failed message goes once it is not tried again: `parked` or `error`."""

_SINGLY = "DCNIOS_SINGLY"
_RETRYING_AT_ONCE = 25
_BATCH = 500
_QUICK_BATCH = 2000
"""Under ExecuteStreamCommand, starting Python costs about as much as 500 quick messages do."""
_SLOW_BATCH_SECONDS = 2
"""A batch of requests ends after this time, so that a slow server cannot hold up a commit or a stop."""
_SLOW_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class StepContext:
    workflow: str
    element: str
    takes_input: bool
    passes_on: bool
    has_error_link: bool
    attempts: int | None
    """A message with a temporary error is tried this often. With None, there is no limit."""
    gets_records: bool
    reports_emptied: bool = False
    """If true, the source must be told about a message of which nothing is left."""
    hears_of_emptied: bool = False
    ordered: bool = False
    """If true, later messages wait while one is retried."""
    is_destination: bool = False
    statuses: tuple[int, ...] = ()
    """These HTTP answers are retried too."""
    is_error_linked: bool = False
    """The file gives its element an error link. `has_error_link` also counts the way to an error folder."""
    links: frozenset[str] = frozenset()
    entrances: frozenset[str] = frozenset()
    """These two name the further output and input ports that are connected."""
    is_followed: bool = True
    """If true, its main output is connected. A source has that port in any case."""
    pause: Fraction | None = None
    """A destination with a `rate` leaves so many seconds between two messages."""
    is_scheduled: bool = False
    """The file says when the step runs, or how many of its messages are worked on at once."""
    is_private: bool = False
    """It runs on the private NiFi, which surely has Python, and whose idle processors wake only rarely."""


class StepGroup(Graph):
    def __init__(self, name: str, target: Target, surroundings: StepContext) -> None:
        super().__init__(name, target)
        self.surroundings = surroundings
        self.uses_sidecar = False
        self.results_on_error = dict.fromkeys(RESULTS, NONE)
        """A failure carries these attributes along an error link."""
        self._delivery: Delivery | None = None
        self._is_off_path = False
        self._last_in_gate: str | None = None
        self._preparing = 0
        """This many of `failures` belong to the jobs that come before the delivery."""
        if surroundings.takes_input:
            self.add_port(IN, "Input")

    @property
    def _keeps_order(self) -> bool:
        return self.surroundings.ordered and not self._is_off_path

    @property
    def _host(self) -> str:
        return "hosts/script" if self.target.has("ExecuteScript") else "hosts/command"

    def sidecar(
        self,
        name: str,
        job: bundler.JobName,
        settings: Mapping[str, Any],
        generated: Mapping[str, str] | None = None,
        notices: bool = False,
        secrets: Mapping[str, Secret] | None = None,
        filters: bool = False,
        ways: Sequence[str] = (),
        singly: bool = False,
        prepares: bool = False,
        may_be_slow: bool = False,
        rejects: bool = False,
        is_quick: bool = False,
    ) -> None:
        """Add a sidecar job. `generated` holds further modules, by name.

        With `filters`, the job may leave things out. `ways` are ports that replace `out`; the job's name
        for one is `way(port)`. A job that delivers has the setting `pass_on`. With `singly`, each message
        is committed by itself, for work that is slow or should not be repeated. With `prepares`, the job
        only makes a message ready for the processor that delivers it. With `may_be_slow`, a batch ends
        after a few seconds, and what is left of it comes next. With `rejects`, which needs `filters`, the
        job reports how many records it has rejected. With `is_quick`, it waits for no other party and runs no
        user's code, so its batches may be longer.
        """
        if settings.get("pass_on") is False:
            job, generated = bundler.with_receipt(job, generated or {})
        # A source's job handles polls, and a job behind the port `out` handles copies. Neither has an order.
        self._is_off_path = not prepares and (OUT in self.nodes or not self.surroundings.takes_input)
        if not self._is_off_path and not self._delivery and not prepares:
            settings = {**settings, **self._deliver_by_job(name, singly, may_be_slow)}
        # A job that prepares runs outside the gates. It keeps order by trying a failed batch again in place.
        is_held = self._keeps_order and prepares
        settings = {**settings, HELD: True} if is_held else settings
        plain = bundler.environment(job, settings, generated or {})
        plain |= {_SINGLY: "true"} if singly else {}
        own, parts = tables.without_parts(secrets or {})
        hidden = bundler.secret_environment(own)
        batch = _QUICK_BATCH if is_quick else _BATCH
        self._add_host(self._host, name, {**plain, **hidden, **tables.for_bridge(parts, self.target)}, batch)
        tables.add_stores(self, name, parts)
        if is_held:
            self._hold(name)
        results = [] if filters or ways else self._take_results()
        if BATCH_SECONDS in settings and not self._keeps_order:
            self.add("ordering/rest", name=name)
            self._last_in_gate = f"Keep rest of {name}"
        self.add("hosts/outputs", name=name)
        if filters:
            self._add_filtered(name)
        for port in ways:
            self.add_port(port, "Output")
            self._route_output(name, way(port), port)
        if notices:
            add_notices(self, name, router_of(name))
        self._open += results
        if "pass_on" in settings:
            # Count receipts even if the job makes none, since some may be left from before a change.
            self._count_output(name, RECEIPT, counting.DELIVERED)
        if rejects:
            self._count_output(name, reject_marks.COUNTED, counting.REJECTED_RECORDS)
            counting.add_count(self, counting.REJECTED_RECORDS, amount=f"${{{reject_marks.AMOUNT}}}")
        if prepares:
            self._preparing = len(self.failures)
            for edge in self._open:
                edge.name = CHECKED

    def sidecar_aside(
        self,
        name: str,
        job: bundler.JobName,
        settings: Mapping[str, Any],
        secrets: Mapping[str, Secret],
        inputs: Sequence[Edge],
    ) -> None:
        """Add a job at which these connections end. It is tried again in place until it succeeds."""
        self.edges += inputs
        self._open = list(inputs)
        plain = bundler.environment(job, {**settings, HELD: True}, {})
        self._add_host(self._host, name, {**plain, **bundler.secret_environment(secrets)})
        self._hold(name)
        self.lead_to(None)

    def _hold(self, job: str) -> None:
        if not self.target.has("ExecuteScript"):
            self.nodes[job].settings |= {"retriedRelationships": ["nonzero status"], "retryCount": FOR_EVER}

    def _deliver_by_job(self, name: str, singly: bool, may_be_slow: bool) -> dict[str, Any]:
        """Note that this job delivers, and return the settings that its supervisor then needs."""
        first = name if self.target.has("ExecuteScript") else f"Batch for {name}"
        ends_early, pause = may_be_slow and not singly, self.surroundings.pause
        size = _SLOW_BATCH_BYTES if ends_early else None
        self._delivery = Delivery(first, 1 if singly else _BATCH, size, router_of(name))
        wanted = {
            ORDERED: self._keeps_order,
            BATCH_SECONDS: ends_early and _SLOW_BATCH_SECONDS,
            PAUSE_SECONDS: pause and min(float(pause), 1),
        }
        return {key: value for key, value in wanted.items() if value}

    def deliver_from(self, first: str, batch: int = 1, batch_bytes: int | None = None) -> None:
        """Say at which stock processor an ordered step starts to take one message, or batch, at a time.

        By default that is the first one whose failures are retried. A batch must be one that the processor
        takes from its queue at once.
        """
        self._delivery = Delivery(first, batch, batch_bytes)

    def _take_results(self) -> list[Edge]:
        """Let ExecuteScript's results bypass the router, which costs as much as a quick job."""
        if not self.target.has("ExecuteScript"):
            return []
        results = self._open.pop(0)
        # Use a new queue, so that no verdict that waits in the old one is taken for a result.
        results.ordinal = 1
        return [results]

    def _route_output(self, job: str, output: str, target: str, queue_name: str = "") -> None:
        edge = Edge(router_of(job), [output], target, name=queue_name)
        self.add_route(edge, f"dcnios.output:equals('{output}')")

    def _count_output(self, job: str, output: str, tally: str) -> None:
        """Send the job's frames of this output to the processor that counts them."""
        self._route_output(job, output, counting.counting_processor(tally), counting.TO_COUNT)

    def _add_filtered(self, job: str) -> None:
        """Route two reports of the job: how many records it left out, and that a message has none left."""
        if self.surroundings.reports_emptied:
            self.add_port(EMPTIED, "Output")
        self._route_output(job, EMPTIED, EMPTIED if EMPTIED in self.nodes else "")
        self._count_output(job, counting.FILTERED, counting.FILTERED)
        counting.add_count(self, counting.FILTERED, amount=f"${{{AMOUNT}}}")

    def _add_host(
        self, template: str, name: str, environment: Mapping[str, str | Secret], batch: int = _BATCH
    ) -> None:
        self.uses_sidecar = True
        python = self.target.python
        gets_polls = any(edge.name == POLLS for edge in self._open)
        self.add(
            template,
            name=name,
            environment=environment,
            bridge=read_text("hosts/Bridge.groovy"),
            command="\n".join([python, "-Xutf8", "-c", bundler.START, "dcnios-sidecar"]),
            python=python,
            batches=BATCHED_POLLS if gets_polls else "",
            batch=1 if _SINGLY in environment else batch,
            start=bundler.START,
            closed=f"${{execution.status:equals('0'):and(${{execution.error:contains('{CLOSED}')}})}}",
        )

    def spread_input(self) -> None:
        """Balance the input among a cluster's nodes. NiFi skips a node that does not answer."""
        for edge in self.edges:
            if edge.source == IN and edge.target == self.entry:
                edge.load_balancing = "ROUND_ROBIN"

    def gives_result(self, name: str) -> None:
        """Declare which of RESULTS the step's failures have."""
        self.results_on_error[name] = f"${{{OF_FAILURE}}}"

    def read_fields(self, lookups: Iterable[Lookup]) -> None:
        """Make ${msg:…} values available to expression language."""
        if fields := {each.attribute: each.for_sidecar() for each in lookups if each.source == "msg"}:
            self.sidecar("Read fields", read_fields, {"fields": fields}, prepares=True)

    def close(self) -> None:
        self._add_counts()
        if self.surroundings.passes_on and OUT not in self.nodes:
            self.add_port(OUT, "Output")
            self.lead_to(OUT)
        self.lead_to(None)
        if self.surroundings.has_error_link:
            self.add_port(ERROR, "Output")
            self.nodes[ERROR].purpose = Purpose.FAILING
        retried = [each.edge.source for each in self.failures[self._preparing :] if each.is_temporary]
        delivery = self._delivery or Delivery(retried[0] if retried else self.entry)
        pause = self.surroundings.pause
        if self._keeps_order and retried:
            # Each node of a cluster has its own gates, so only one may deliver.
            on_one_node = self.target.is_cluster and self.surroundings.is_destination
            keep_order(self, delivery, on_one_node)
            if on_one_node:
                fail_latecomers(self)
            start = delivery.start
        else:
            self._sort_attempts(retried)
            start = retried[0] if retried and not delivery.router else delivery.first
            if self._last_in_gate:
                # A rate must count the retries too, so they then take the same way as new messages.
                retries = [] if pause else [edge for edge in self.edges if edge.name == RETRYING]
                keep_batch_together(self, delivery, self._last_in_gate, retries)
                start = delivery.start
        if pause:
            limit_rate(self, start, pause, in_batches=delivery.batch > 1)
        if self.failures:
            self._handle_failures()

    def _sort_attempts(self, retried: Sequence[str]) -> None:
        """Separate retries from new messages again, if they have shared a queue to pass the step's checks."""
        # Within the delivery, a further processor would undo what a short queue there holds back.
        delivering = reachable([(edge.source, edge.target) for edge in self.edges], retried)
        checked = [edge for edge in self.edges if edge.name == CHECKED and edge.source not in delivering]
        waiting = [edge for edge in checked if edge.target == checked[-1].target]
        if waiting and retried and self.surroundings.is_destination:
            is_retry = f"${{{retrying.attempts_attribute(self.name)}:gt(0)}}"
            last = checked[-1]
            self.add_aside("parts/sort-attempts", is_retry=is_retry, following=last.target, queue=last.queue)
            for edge in waiting:
                edge.target = SORT_ATTEMPTS

    def _add_counts(self) -> None:
        around = self.surroundings
        if REJECTED in self.nodes:
            counting.add_count(self, counting.REJECTED, [e for e in self.edges if e.source == REJECTED])
        if self.name == around.element and self._open:
            counting.add_count(
                self, counting.DELIVERED if around.takes_input else counting.RECEIVED, self._open
            )
            if not around.passes_on:
                self.edges = [edge for edge in self.edges if edge not in self._open]
                self._open = []

    def _handle_failures(self) -> None:
        given_up = HAND_OVER if self.surroundings.has_error_link else PARKING
        waits: dict[str, int] = {}
        for failure in self.failures:
            depth = self.depths.get(failure.edge.source, 0)
            wait = retrying.WAIT_IN_ORDER if depth else retrying.WAIT
            then = {"to": wait, "queue": _RETRYING_AT_ONCE, "name": RETRYING}
            self._explain(failure, then if failure.is_temporary else given_up)
            waits |= {wait: depth} if failure.is_temporary else {}
        for name, depth in waits.items():
            again = AGAIN_IN_ORDER if depth else "Again"
            routes = retrying.conditions(self.name)
            self.add("parts/retry", name=name, again=again, given_up=given_up, conditions=routes)
            self.depths[name] = depth
        if self.surroundings.has_error_link:
            kept = {keeper: f"${{{name}:replaceEmpty('{NONE}')}}" for name, keeper in HANDED_OVER.items()}
            self.add("parts/hand-over", attributes={**kept, **self.results_on_error})
        # It stays when there is an error link, so that adding one keeps what was parked before.
        warning = f"Messages are PARKED in '{self.name}'. `dcnios-cli failures list` says why."
        self.add("parts/parking", entry=self.entry, never=NEVER, warning=warning)

    def _explain(self, failure: FailureRoute, then: str | dict[str, Any]) -> None:
        around, name = self.surroundings, _failure_name(failure.edge)
        failure.edge.queue, failure.edge.name = 10, FAILED
        self.resume_from(failure.edge)
        notes = {
            **retrying.notes(self.name, failure.is_temporary, around.attempts),
            GIVEN_UP_TO: ERROR if around.has_error_link else PARKED,
            OF_FAILURE: f"${{literal({failure.result}):replaceEmpty('{NONE}')}}" if failure.result else NONE,
        }
        if failure.is_temporary:
            notes[retrying.NOT_BEFORE] = failure.not_before or "0"
            notes[retrying.IS_OUTAGE] = failure.outage or ("false" if around.is_destination else "true")
        self.add(
            "parts/explain", name=name, reason=failure.reason, element=around.element, notes=notes, then=then
        )
        self.depths[EXPLAIN + name] = self.depths.get(failure.edge.source, 0)


def router_of(job: str) -> str:
    """Name the processor that sorts a job's frames by their output."""
    return f"Route results of {job}"


def way_to(element: str) -> str:
    """Name the port for a connection that has a condition."""
    return f"to {element}"


def way(port: str) -> str:
    """Name the job's output for a port. A user's text cannot stand in an expression, or be a relationship."""
    return f"way {short_hash(port)[:8]}"


def again_queue(group: str) -> str:
    """Return the identifier of the queue in which messages wait to start a step again."""
    return queue_identifier(Node(group, "Again", "Funnel"), Edge("Again", [""]))


def _failure_name(edge: Edge) -> str:
    if edge.relationships[0] in ("matched", "unmatched"):
        return edge.source
    return f"{edge.relationships[0].lower()} of {edge.source}"
