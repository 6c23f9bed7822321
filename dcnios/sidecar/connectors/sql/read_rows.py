"""Runs one poll of the SQL source.

A row is *settled* once no transaction can still commit another in front of it: `overlap` has passed, and
the transactions that were writing by then have ended. Settled rows are read in pages, and the position's
*floor* moves past them. The *recent* rows above the floor are read at every poll, and a digest of each says
whether it has been sent. Where those are too many to remember, the rest wait until they have settled.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from dcnios.sidecar.connectors.cursor_times import CursorTime
from dcnios.sidecar.connectors.digests import digest_of, packed, unpacked
from dcnios.sidecar.connectors.polled_records import RecordMessages
from dcnios.sidecar.connectors.sql.database import Database
from dcnios.sidecar.connectors.sql.ranges import Edge, OrderedQuery, Range
from dcnios.sidecar.connectors.sql.row_messages import Choose, Values, write_rows
from dcnios.sidecar.host.messages import Outputs, Park, Settings
from dcnios.sidecar.host.position import NEWER, SourcePosition, with_position
from dcnios.sidecar.types.exact_json import parse_number

FORMAT = 1

_MARKS_PER_OVERLAP = 8
_MOST_MARKS = 50
_DAY = 86_400
"""A transaction that is open at the first poll is taken to be this old."""
_SLOW_SEARCH_FACTOR = 4
_ROOM_SHARE = 10
"""When too many rows are open, room is made for one in so many."""


@with_position
def handle(position: SourcePosition, outputs: Outputs, settings: Settings) -> None:
    if position.values.get("format", FORMAT) > FORMAT:
        raise Park(NEWER)
    began = time.time()
    database, messages = Database(*settings["database"]), RecordMessages(outputs, settings["name"])
    order = [*filter(None, [settings["cursor"]]), *settings["key"]]
    with database.transaction(outputs.alive):
        query = OrderedQuery(database, settings["query"], order, outputs.alive)
        if settings["cursor"]:
            writers = database.call(lambda session: session.open_writers(), outputs.alive)
            NewRows(query, position, messages, settings, began, writers).read()
        elif order:
            AllRows(query, position, messages, settings).read()
        else:
            with query.everything() as stream:
                write_rows(stream, query.session, messages)
            position.save({})


class Pages:
    """This reads rows in pages, until the poll has its share. The next poll goes on from the floor."""

    def __init__(
        self, query: OrderedQuery, position: SourcePosition, messages: RecordMessages, settings: Settings
    ) -> None:
        self._query = query
        self._position = position
        self._messages = messages
        self._settings = settings
        stored = position.values
        self._floor = Edge.from_json(stored["floor"]) if stored.get("floor") else None
        self._page_rows = int(stored.get("page_rows") or settings["first_page_rows"])

    def _read_up_to(self, bound: Edge | None) -> bool:
        """Move the floor to the last row up to the bound. Return whether this poll got there."""
        while self._messages.size < self._settings["poll_bytes"] // 2:
            began, within = time.monotonic(), Range(self._floor, bound)
            full = self._query.edge_at(within, self._page_rows)
            if not (end := full or self._query.last_edge(within)):
                return True
            if end == self._floor:
                raise Park("The database cannot tell the rows apart by 'cursor' and 'key'. Use exact types.")
            found_at, size = time.monotonic(), self._messages.size
            count = self._read_page(Range(self._floor, end))
            self._floor = end
            if full and self._messages.size > size:
                # Without an index, each page costs a search of the whole table, so pages are made larger.
                is_slow = found_at - began > time.monotonic() - found_at
                wanted = self._settings["poll_bytes"] * (_SLOW_SEARCH_FACTOR if is_slow else 1)
                self._page_rows = max(1, min(wanted * count // (self._messages.size - size), count * 50))
            self._save(is_behind=True)
            if not full:
                return True
        self._position.poll_again()
        return False

    def _read_page(self, page: Range) -> int:
        with self._query.rows(page) as stream:
            return write_rows(stream, self._query.session, self._messages)

    def _save(self, is_behind: bool, **others: Any) -> None:
        floor = self._floor and self._floor.to_json()
        own = {"format": FORMAT, "floor": floor, "page_rows": self._page_rows, "is_behind": is_behind}
        self._position.save({**own, **others})


class AllRows(Pages):
    """Without a cursor, the floor only marks how far one pass through the keys has come."""

    def read(self) -> None:
        if self._read_up_to(None):
            with self._query.unordered_rows() as stream:
                write_rows(stream, self._query.session, self._messages)
            self._position.save({})


class NewRows(Pages):
    def __init__(
        self,
        query: OrderedQuery,
        position: SourcePosition,
        messages: RecordMessages,
        settings: Settings,
        began: float,
        writers: list[str],
    ) -> None:
        """All that was committed before `began` is visible to the query, and `writers` were open after it."""
        super().__init__(query, position, messages, settings)
        stored = position.values
        self._overlap: float = settings["overlap"]
        self._most: int = settings["most_remembered"]
        self._sent = unpacked(stored.get("sent", ""))
        self._sent_nulls = unpacked(stored.get("sent_nulls", ""))
        self._marks = [(seconds, Edge.from_json(edge)) for seconds, edge in stored.get("marks", ())]
        """At each of these times, the table had reached that edge."""
        known = stored.get("writers", {})
        before = stored.get("looked_at") or (self._marks[-1][0] if self._marks else began - _DAY)
        self._writers: dict[str, float] = {name: known.get(name, before) for name in writers}
        """Each of these open transactions had not yet written at that time."""
        self._looked_at = began
        self._began = min([began, *self._writers.values()])
        """Rows settle by this time, so none does while a transaction can still commit in front of it."""
        self._ties: int = stored.get("ties", 0)
        """This many rows up to the floor have the floor's own cursor value."""
        self._newest = stored.get("newest")
        self._is_waiting = False
        if (
            self._floor and stored.get("key", settings["key"]) != settings["key"]
        ):  # The user has kept the position.
            self._reopen_ties(self._floor)

    def read(self) -> None:
        stored = self._position.values
        if "start" in stored and not self._start_at(stored["start"]):
            return
        if not stored.get("is_behind"):
            self._look_for_late_ties()
        if top := self._query.last_edge(Range(self._floor)):
            present = self._present(top)
            self._mark(present)
            if not all(map(self._read_up_to, self._bounds(present))):
                return
            self._read_recent(top)
        else:
            self._sent.clear()
        self._save(is_behind=False)
        self._read_nulls()
        self._save(is_behind=False)

    def _start_at(self, start: str) -> bool:
        """Put the floor in front of a value that the user has given. That takes a row, to show its type."""
        if not (sample := self._query.last_edge(Range())):
            return False
        value: Any = start
        if (spelling := CursorTime.of(sample.values[0])) and (moment := CursorTime.of(start)):
            value = spelling.spelling_of(moment.seconds)
        elif spelling:
            raise Park(f"The position {start} is no time, such as 2030-01-31T12:00:00Z. Set it again.")
        elif not isinstance(sample.values[0], str):
            value = _number(start, self._query.session.is_sqlite)
        self._floor, self._newest = Edge((value,), is_after=False), start
        return True

    def _look_for_late_ties(self) -> None:
        """A coarse cursor, such as a date, may get further rows at any time. Nothing says which are new."""
        floor = self._floor
        if floor and self._ties and self._query.count_ties(Range(None, floor)) > self._ties:
            self._reopen_ties(floor)

    def _reopen_ties(self, floor: Edge) -> None:
        self._floor, self._ties = Edge(floor.values[:1], is_after=False), 0
        self._marks.clear()

    def _present(self, top: Edge) -> Edge:
        """Pass over rows that are dated in the future, which would hide those that are yet to come."""
        now, moment = time.time(), CursorTime.of(top.values[0])
        if not moment or moment.seconds <= now:
            return top
        newest = self._query.last_edge(Range(self._floor, _before(moment, now)))
        return newest or _before(moment, now - self._settings["furthest_west"])

    def _mark(self, top: Edge) -> None:
        now, marks = time.time(), self._marks
        if not marks or (marks[-1][1] != top and now - marks[-1][0] >= self._overlap / _MARKS_PER_OVERLAP):
            del marks[_MOST_MARKS:]
            marks.append((now, top))
        while len(marks) > 1 and marks[1][0] + self._overlap <= self._began:
            del marks[0]

    def _bounds(self, top: Edge) -> Iterator[Edge]:
        """Yield edges up to which the rows have settled.

        A time without a zone may be any zone's, so its rows stay open for longer. Without room for all, the
        newest stay open: they may be dated ahead of their writer's clock, which we cannot see.
        """
        moment = CursorTime.of(top.values[0])
        if not moment or moment.offset is not None:
            yield from self._bounds_by_clock(top, self._began)
            return
        everywhere = self._began - self._settings["furthest_west"]
        yield _before(moment, min(moment.seconds, everywhere) - self._overlap)
        if not self._is_crowded():
            return
        limit = self._query.last_edge(Range(self._floor), self._most - max(self._most // _ROOM_SHARE, 1))
        for edge in self._bounds_by_clock(top, everywhere):
            own = CursorTime.of(edge.values[0])
            hour = own and own.repeated_hour(since=everywhere - self._overlap)
            bound = _before(moment, hour) if hour else edge
            yield min(bound, limit or bound, key=_time_of)

    def _bounds_by_clock(self, top: Edge, reached: float) -> Iterator[Edge]:
        """The cursor's clock has surely `reached` this time. The newest ties stay open, if there is room."""
        marked_at, mark = self._marks[0]
        is_old = marked_at + self._overlap <= self._began
        moment = CursorTime.of(top.values[0])
        if moment:
            yield _before(moment, min(moment.seconds, self._began) - self._overlap)
        if is_old:
            yield Edge(mark.values[:1], is_after=False)
        if self._is_crowded():
            if moment:
                yield _before(moment, reached - self._overlap)
            if is_old:
                yield mark

    def _is_crowded(self) -> bool:
        return bool(self._query.edge_at(Range(self._floor), self._most + 1))

    def _read_page(self, page: Range) -> int:
        assert page.end
        # They are counted first, so that a row which comes meanwhile is sent twice rather than never.
        is_same = page.start and page.start.values[0] == page.end.values[0]
        ties = self._query.count_ties(page) + (self._ties if is_same else 0)
        sent = self._sent.copy()
        with self._query.rows(page) as stream:
            choose = self._unless_in(sent) if sent else None
            count = write_rows(stream, self._query.session, self._messages, choose)
        self._sent, self._ties, self._newest = +sent, ties, _shown(page.end)
        return count

    def _unless_in(self, sent: Counter[bytes]) -> Choose:
        def choose(row: Values, line: str) -> bool:
            if sent.get(digest := self._digest(row, line)):
                sent[digest] -= 1
                return False
            return True

        return choose

    def _read_recent(self, top: Edge) -> None:
        with self._query.rows(Range(self._floor), self._most + 1) as stream:
            self._sent, self._is_waiting = self._send_unseen(stream, self._sent)
        if not self._is_waiting:
            self._newest = _shown(top)
            return
        edge = self._query.edge_at(Range(self._floor), self._most + 1)
        if edge and (moment := CursorTime.of(edge.values[0])) and moment.seconds > time.time():
            self._save(is_behind=False)
            raise Park(
                f"Over {self._most:,} rows have a {self._settings['cursor']} in the future, and the rest "
                "wait for their time. If that column holds local time, have the query give it in UTC."
            )
        due = (marked_at + self._overlap - time.time() for marked_at, _ in self._marks)
        pause = next((seconds for seconds in due if seconds > 0), self._overlap / _MARKS_PER_OVERLAP)
        self._position.poll_again(pause)

    def _read_nulls(self) -> None:
        with self._query.unordered_rows(self._most + 1) as stream:
            self._sent_nulls, has_more = self._send_unseen(stream, self._sent_nulls)
        if has_more:
            name = self._settings["cursor"]
            raise Park(
                f"Over {self._most:,} rows have no {name}, which is too many to follow. Give them one in the "
                f"query, as with COALESCE({name}, created_at), or leave them out there."
            )

    def _send_unseen(self, stream: Any, sent: Counter[bytes]) -> tuple[Counter[bytes], bool]:
        """Send the new rows that can be remembered. Return what to remember, and whether rows are left."""
        unmet, met, is_left = sent.copy(), Counter[bytes](), False
        # Up to the limit, the stream has all rows, so those that have gone will make room.
        room = 2 * self._most - sum(sent.values())
        number = 0

        def choose(row: Values, line: str) -> bool:
            nonlocal room, is_left, number
            number += 1
            digest = self._digest(row, line)
            is_new = not unmet.get(digest)
            if is_new and (number > self._most or room <= 0):
                is_left = True
                return False
            met[digest] += 1
            if is_new:
                room -= 1
            else:
                unmet[digest] -= 1
            return is_new

        is_whole = write_rows(stream, self._query.session, self._messages, choose) <= self._most
        return (met if is_whole else met + unmet), is_left or not is_whole

    def _digest(self, row: Values, line: str) -> bytes:
        """A row is known by its cursor and key or, without a key, by all its values."""
        text = repr([row[place] for place in self._query.places]) if self._settings["key"] else line
        return digest_of(text)

    def _save(self, is_behind: bool, **others: Any) -> None:
        super()._save(
            is_behind,
            key=self._settings["key"],
            newest=self._newest,
            is_waiting=self._is_waiting,
            ties=self._ties,
            marks=[[seconds, edge.to_json()] for seconds, edge in self._marks],
            sent=packed(self._sent),
            sent_nulls=packed(self._sent_nulls),
            # The position of an idle source stays as it is.
            **({"writers": self._writers, "looked_at": self._looked_at} if self._writers else {}),
        )


def _before(spelling: CursorTime, seconds: float) -> Edge:
    return Edge((spelling.spelling_of(seconds),), is_after=False)


def _time_of(edge: Edge) -> float:
    moment = CursorTime.of(edge.values[0])
    return moment.seconds + moment.fraction if moment else 0


def _number(text: str, is_sqlite: bool) -> Any:
    if not text.lstrip("-").replace(".", "", 1).isdecimal():
        raise Park(f"The position {text} is no number. Set it again.")
    number = parse_number(text)
    return float(number) if is_sqlite and not isinstance(number, int) else number


def _shown(edge: Edge) -> str:
    value = edge.values[0]
    return (value.hex() if isinstance(value, bytes) else str(value))[:100]
