"""Reading more events than a page holds, from a flow that keeps making them."""

import pytest

from dcnios.nifi.provenance import Provenance, ProvenanceEvent

PAGE, EACH_SECOND = 100, 10


class Busy(Provenance):
    """Each query takes five seconds."""

    def __init__(self, gives_newest):
        super().__init__(None, (), PAGE)
        self.now, self.queries, self._gives_newest = 200, 0, gives_newest

    def _query(self, terms, first, last, most):
        self.now, self.queries = self.now + 5, self.queries + 1
        end = self.now if last is None else min(last, self.now)
        times = range(first * 1000, end * 1000, 1000 // EACH_SECOND)
        page = times[-most:] if self._gives_newest else times[:most]
        results = {"totalCount": len(page), "provenanceEvents": page}
        return {"submissionTime": self.now * 1000, "results": results}

    def _event(self, time):
        return ProvenanceEvent(time, time, "DROP", "", 0, "", "", (), (), {})

    def _instant(self, time):
        return time


@pytest.mark.parametrize("gives_newest", [True, False])
def test_it_ends_with_each_event_once_whichever_end_a_page_is_from(gives_newest):
    provenance = Busy(gives_newest)
    times = [each.time for each in provenance.events({}, 0)]
    assert times == list(range(times[0], -1, -100))
    assert 204_000 < times[0] < 206_000
    assert provenance.queries < 4 * len(times) / PAGE
