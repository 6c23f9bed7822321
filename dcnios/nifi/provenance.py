"""This module reads NiFi's provenance, however many events there are. Times are milliseconds since 1970."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise

from dcnios.errors import DcniosError
from dcnios.nifi.client import Client, Json, NifiError, Unreachable, polls

PAGE = 1001
"""Up to 1000, NiFi may answer from a cache of the latest events."""
QUERY_SECONDS = 300

_EPOCH = datetime(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)
_LAST_SECOND = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())
_DAY = 86_400_000
_FORMAT = "%m/%d/%Y %H:%M:%S"


@dataclass(frozen=True, slots=True)
class ProvenanceEvent:
    time: int
    number: int
    """This number rises within one node."""
    type: str
    uuid: str
    size: int
    relationship: str
    details: str
    parents: Sequence[str]
    children: Sequence[str]
    attributes: Mapping[str, str]


@dataclass(frozen=True)
class TakenMessage:
    """This is a message as it was when a processor took it from a queue."""

    time: int
    uuid: str
    queue: str
    size: int
    attributes: Mapping[str, str]
    has_content: bool
    """NiFi keeps content only while a message uses it, and then for as long as it is in the archive."""
    event: Json
    """This identifies the event in further requests."""


class OverBudget(DcniosError):
    """There are more events than the caller wants to read."""


class Provenance:
    def __init__(self, client: Client, wanted: tuple[str, ...], page: int = PAGE) -> None:
        """`wanted` are the beginnings of the names of the attributes to keep. Others may hold secrets."""
        self._client = client
        self._wanted = wanted
        self._page = page
        self._offsets: dict[str, int] = {}
        self.events_read = 0

    @cached_property
    def searchable(self) -> set[str]:
        options = self._client.get("/provenance/search-options")["provenanceOptions"]
        return {field["id"] for field in options["searchableFields"]}

    def span(self) -> tuple[int | None, int]:
        """Return the time of the oldest event that NiFi still has, and NiFi's current time."""
        answer = self._probe(0)
        oldest = answer["results"].get("oldestEvent")
        return self._instant(oldest) if oldest else None, self._instant(answer["submissionTime"])

    def events(
        self, terms: Mapping[str, str], start: int, end: int | None = None, budget: int | None = None
    ) -> Iterator[ProvenanceEvent]:
        """Yield events, newest first. Raise OverBudget rather than read more than `budget`."""
        return (event for event, _ in self._all(terms, start, end, budget))

    def sample(self, terms: Mapping[str, str], start: int, most: int) -> list[ProvenanceEvent]:
        """Return up to `most` events, oldest first. NiFi chooses which."""
        return [event for event, _ in self._some(terms, start, most)]

    def taken(self, terms: Mapping[str, str], start: int, most: int | None = None) -> Iterator[TakenMessage]:
        """Yield the messages of all events, newest first, or those of a sample, oldest first."""
        for event, raw in self._some(terms, start, most) if most else self._all(terms, start, None, None):
            # A new message is described by its parent's queue, but has never been in it.
            if event.type != "JOIN" and (queue := raw.get("sourceConnectionIdentifier")):
                yield self._taken(event, raw, queue)

    def content(self, message: TakenMessage) -> Iterator[bytes]:
        node = {key: value for key, value in message.event.items() if key != "eventId"}
        if message.size:
            path = f"/provenance-events/{message.event['eventId']}/content/input"
            yield from self._client.blocks(path, **node)

    def replay(self, message: TakenMessage) -> None:
        """Put a copy of the message into the queue from which it was taken."""
        self._client.post("/provenance-events/replays", message.event)

    def _taken(self, event: ProvenanceEvent, raw: Json, queue: str) -> TakenMessage:
        size = raw.get("inputContentClaimFileSizeBytes") or 0
        kept = (each for each in raw["attributes"] if each["name"].startswith(self._wanted))
        before = {
            each["name"]: each["previousValue"] for each in kept if each.get("previousValue") is not None
        }
        has_content = not size or bool(raw.get("inputContentAvailable"))
        address = {key: raw[key] for key in ("eventId", "clusterNodeId") if raw.get(key) is not None}
        return TakenMessage(event.time, event.uuid, queue, size, before, has_content, address)

    def _some(self, terms: Mapping[str, str], start: int, most: int) -> list[tuple[ProvenanceEvent, Json]]:
        found = self._read(self._query(terms, start // 1000, None, most), most)
        return sorted((each for each in found if each[0].time >= start), key=_order)

    def _read(self, answer: Json, most: int) -> list[tuple[ProvenanceEvent, Json]]:
        found = [(self._event(raw), raw) for raw in answer["results"].get("provenanceEvents") or []]
        if answer["results"]["totalCount"] >= most and not found:
            raise NifiError(
                "NiFi shows this user no provenance. The user needs the policy 'view provenance'."
            )
        self.events_read += len(found)
        return found

    def _all(
        self, terms: Mapping[str, str], start: int, end: int | None, budget: int | None
    ) -> Iterator[tuple[ProvenanceEvent, Json]]:
        """NiFi has no paging, so a period with more than a page of events is divided."""
        spent = 0
        # NiFi takes whole seconds. None leaves the end open.
        windows = [(start // 1000, None if end is None else end // 1000 + 1, self._page)]
        while windows:
            first, last, most = windows.pop()
            if budget is not None and spent + most > budget:
                raise OverBudget(f"That would read more than {budget:,} provenance events.")
            answer = self._query(terms, first, last, most)
            found = self._read(answer, most)
            spent += len(found)
            if answer["results"]["totalCount"] < most:
                stop = min(math.inf if last is None else last * 1000, math.inf if end is None else end + 1)
                yield from sorted((each for each in found if start <= each[0].time < stop), key=_order)[::-1]
            else:
                seconds = [event.time // 1000 for event, _ in found]
                if last is None:  # An open end would never catch up with a busy flow.
                    last = max(self._instant(answer["submissionTime"]) // 1000, *seconds) + 1
                windows += _divided(first, last, most, seconds)

    def _query(self, terms: Mapping[str, str], first: int, last: int | None, most: int) -> Json:
        request = {
            "searchTerms": {field: {"value": value, "inverse": False} for field, value in terms.items()},
            "startDate": _written(first),
            **({} if last is None else {"endDate": _written(last)}),
            "maxResults": most,
            "summarize": False,
            "incrementalResults": False,
        }
        query: Json = self._client.post("/provenance", {"provenance": {"request": request}})["provenance"]
        path = f"/provenance/{query['id']}"
        try:
            for _ in polls(QUERY_SECONDS):
                if errors := query["results"].get("errors"):
                    raise NifiError(f"NiFi could not search its provenance: {'; '.join(errors)}")
                if query["finished"]:
                    return query
                query = self._client.get(path, summarize="false", incrementalResults="false")["provenance"]
            raise Unreachable(f"NiFi has not searched its provenance after {QUERY_SECONDS} seconds.")
        finally:
            # NiFi refuses all queries, those of its UI too, once about ten are left behind.
            with suppress(NifiError):
                self._client.delete(path)

    def _probe(self, second: int) -> Json:
        return self._query({"ProcessorID": "none"}, second, second, 1)

    def _event(self, event: Json) -> ProvenanceEvent:
        if event.get("attributes") is None:
            raise NifiError(
                "NiFi hides its events' attributes from this user. They need the policy 'view the data'."
            )
        kept = (each for each in event["attributes"] if each["name"].startswith(self._wanted))
        return ProvenanceEvent(
            time=self._instant(event["eventTime"]),
            number=event["eventId"],
            type=event["eventType"],
            uuid=event["flowFileUuid"],
            size=event["fileSizeBytes"],
            relationship=event.get("relationship") or "",
            details=event.get("details") or "",
            parents=event.get("parentUuids") or (),
            children=event.get("childUuids") or (),
            attributes={each["name"]: each["value"] for each in kept if each.get("value") is not None},
        )

    def _instant(self, text: str) -> int:
        """Parse one of NiFi's times.

        NiFi names its zone by an ambiguous abbreviation, but repeats a query's date in that zone.
        """
        on_clock, zone = _on_clock(text)
        for near in (on_clock, on_clock - _DAY, on_clock + _DAY):
            if zone not in self._offsets:
                repeated, its_zone = _on_clock(self._probe(near // 1000)["request"]["startDate"])
                self._offsets[its_zone] = repeated - near // 1000 * 1000
        if zone not in self._offsets:
            raise NifiError(f"Cannot tell which time NiFi means by '{text}'.")
        return on_clock - self._offsets[zone]


def _order(found: tuple[ProvenanceEvent, Json]) -> tuple[int, int]:
    return found[0].time, found[0].number


def _divided(first: int, last: int, most: int, seconds: Sequence[int]) -> list[tuple[int, int, int]]:
    """Divide a period at both ends of a full page. NiFi 2 gives the newest events, and 1.18 the oldest."""
    if last <= first + 1:
        return [(first, last, most * 4)]
    cuts = {min(max(cut, first + 1), last - 1) for cut in (min(seconds) + 1, max(seconds))}
    return [(start, end, most) for start, end in pairwise(sorted({first, *cuts, last}))]


def _on_clock(text: str) -> tuple[int, str]:
    day, time, zone = text.split(" ", 2)
    moment = datetime.fromisoformat(f"{day[6:]}-{day[:2]}-{day[3:5]}T{time}")
    return (moment - _EPOCH) // _MILLISECOND, zone


def _written(second: int) -> str:
    return f"{datetime.fromtimestamp(min(second, _LAST_SECOND), UTC):{_FORMAT}} UTC"
