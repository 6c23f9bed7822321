"""What a real NiFi does not give on demand: bursts at chosen times, summer time, and a failing search."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from dcnios.nifi.client import NifiError
from dcnios.nifi.provenance import Provenance

CLOCKS_GO_BACK = int(datetime(2030, 10, 27, 1, tzinfo=UTC).timestamp() * 1000)


class Repository:
    """Gives any events of a time that has too many, as NiFi's several indexes may."""

    def __init__(self, times, zone, errors=()):
        self.times, self.zone, self.errors = times, ZoneInfo(zone), errors
        self.open = set()
        self.random = random.Random(1)

    def written(self, time, fraction=""):
        return f"{datetime.fromtimestamp(time // 1000, self.zone):%m/%d/%Y %H:%M:%S{fraction} %Z}"

    def event(self, number):
        return {
            "eventId": number,
            "eventTime": self.written(self.times[number], f".{self.times[number] % 1000:03}"),
            "eventType": "DROP",
            "flowFileUuid": "",
            "fileSizeBytes": 0,
            "attributes": [{"name": "dcnios.input", "value": "i"}, {"name": "token", "value": "secret"}],
        }

    def post(self, _path, body):
        request = body["provenance"]["request"]
        start, end = (
            datetime.strptime(f"{text[:-4]}Z", "%m/%d/%Y %H:%M:%S%z").timestamp() * 1000
            for text in (request["startDate"], request.get("endDate", "01/01/2100 00:00:00 UTC"))
        )
        is_probe = request["searchTerms"].get("ProcessorID", {}).get("value") == "none"
        hits = [] if is_probe else [n for n, time in enumerate(self.times) if start <= time <= end]
        hits = self.random.sample(hits, min(len(hits), request["maxResults"]))
        results = {"totalCount": len(hits), "provenanceEvents": list(map(self.event, hits))}
        self.open.add(key := f"{self.random.random()}")
        answer = {"id": key, "finished": True, "request": {"startDate": self.written(int(start))}}
        answer["submissionTime"] = self.written(max(self.times), ".999")
        return {"provenance": {**answer, "results": {**results, "errors": self.errors}}}

    def delete(self, path):
        self.open.remove(path.rpartition("/")[2])


@pytest.mark.parametrize("zone", ["UTC", "Europe/Madrid", "Asia/Kolkata", "America/St_Johns"])
@pytest.mark.parametrize("seed", range(3))
def test_every_event_comes_once_and_at_its_true_time(zone, seed):
    chance = random.Random(seed)
    spread = [chance.randrange(-7_200_000, 7_200_000) for _ in range(60)]
    bursts = [chance.randrange(2000) for _ in range(60)] + [1000] * 20
    times = sorted(CLOCKS_GO_BACK + offset for offset in spread + bursts)
    repository = Repository(times, zone)
    provenance = Provenance(repository, ("dcnios.",), page=7)

    events = list(provenance.events({}, 0))
    assert [(each.number, each.time) for each in events] == list(enumerate(times))[::-1]
    assert events[0].attributes == {"dcnios.input": "i"}
    start, end = times[20], times[110]
    assert [each.time for each in provenance.events({}, start, end)] == [
        time for time in times[::-1] if start <= time <= end
    ]
    assert not repository.open


def test_a_search_that_fails_on_one_node_is_no_answer_and_is_deleted():
    repository = Repository([CLOCKS_GO_BACK], "UTC", errors=["node-2 -- Failed to query index"])
    with pytest.raises(NifiError, match="node-2"):
        list(Provenance(repository, ()).events({}, 0))
    assert not repository.open
