"""This module reads NiFi's provenance, however many events there are. Times are milliseconds since 1970."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise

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
        self, terms: Mapping[str, str], start: int, end: int | None = None
    ) -> Iterator[ProvenanceEvent]:
        """Yield events, newest first.

        NiFi has no paging, so a period with more than a page of events is divided.
        """
        # NiFi takes whole seconds. None leaves the end open.
        windows = [(start // 1000, None if end is None else end // 1000 + 1, self._page)]
        while windows:
            first, last, most = windows.pop()
            answer = self._query(terms, first, last, most)
            results = answer["results"]
            events = list(map(self._event, results.get("provenanceEvents") or []))
            self.events_read += len(events)
            if results["totalCount"] < most:
                within = (each for each in events if last is None or each.time < last * 1000)
                chosen = (each for each in within if start <= each.time and (end is None or each.time <= end))
                yield from sorted(chosen, key=lambda each: (each.time, each.number), reverse=True)
            elif not events:
                raise NifiError(
                    "NiFi shows this user no provenance. That takes the 'view provenance' policy."
                )
            else:
                seconds = [each.time // 1000 for each in events]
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
            raise NifiError("NiFi hides its events' attributes from this user. They take 'view the data'.")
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
