"""A database that cannot stall the sidecar: each call runs in a thread, which is left behind if it hangs."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from dcnios.sidecar.secrets import reveal
from dcnios.sidecar.sql.packages import lacking
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.verdicts import Park, Retry

if TYPE_CHECKING:
    from dcnios.sidecar.sql.engine import Session

Item = TypeVar("Item")
Alive = Callable[[], None]

_FAULTS_IN_A_ROW = 2
_REST_SECONDS = 5


class Database:
    """Its connection lasts as long as the worker, and so for one batch of messages."""

    def __init__(self, url: str, password: str | None, writes: bool, timeout: int) -> None:
        """`url` and `password` name secrets."""
        self._secrets = (url, password)
        self._writes = writes
        self._timeout = timeout
        self._session: Session | None = None
        self._faults: list[Exception] = []
        self._rests_until = 0.0

    @contextmanager
    def transaction(self, alive: Alive) -> Iterator[None]:
        # Or each message of a batch would wait out the same outage, or try the same wrong password.
        if len(self._faults) >= _FAULTS_IN_A_ROW and time.monotonic() < self._rests_until:
            raise self._faults[-1].with_traceback(None)
        if not self._session:
            self._connect(alive)
        try:
            self._call(lambda session: session.begin(), alive)
            yield
            self._call(lambda s: s.connection.commit() if self._writes else s.connection.rollback(), alive)
        except Exception:
            # Closing undoes the transaction, and leaves nothing half broken for the next message.
            if self._session:
                with suppress(Park, Retry):
                    self._call(lambda session: session.connection.close(), alive)
            self._session = None
            raise
        self._faults.clear()

    def each(self, work: Callable[[Session, Item], Any], items: Sequence[Item], alive: Alive) -> list[Any]:
        """Within a transaction. The timeout is for one item."""
        session = self._session
        assert session
        results: list[Any] = []
        errors: list[Exception] = []

        def run() -> None:
            try:
                for item in items:
                    results.append(work(session, item))
            except Exception as error:
                errors.append(session.verdict(error))
            if self._session is not session:
                with suppress(Exception):
                    session.connection.invalidate()

        thread = Thread(target=run, daemon=True)
        thread.start()
        done, deadline = -1, 0.0
        while thread.is_alive():
            alive()
            if len(results) > done:
                # A second more, in which the database can give its own reason.
                done, deadline = len(results), time.monotonic() + self._timeout + 1
            if time.monotonic() > deadline:
                self._session = None
                raise self._noted(Retry(f"The database did not answer within {self._timeout} seconds."))
            thread.join(0.2)
        if errors:
            raise self._noted(errors[0]) if isinstance(errors[0], Retry) else errors[0]
        return results

    def _call(self, work: Callable[[Session], object], alive: Alive) -> None:
        self.each(lambda session, _: work(session), [None], alive)

    def _connect(self, alive: Alive) -> None:
        try:
            from dcnios.sidecar.sql.engine import Session
        except (ImportError, AttributeError) as error:
            raise lacking("SQLAlchemy 2", error) from None
        url, password = self._secrets
        self._session = Session(reveal(url), password and reveal(password), self._writes, self._timeout)
        try:
            self._call(Session.connect, alive)
        except (Park, Retry) as error:
            self._session = None
            raise (self._noted(error) if isinstance(error, Park) else error) from None

    def _noted(self, fault: Exception) -> Exception:
        self._faults = [*self._faults[-_FAULTS_IN_A_ROW:], fault]
        self._rests_until = time.monotonic() + _REST_SECONDS
        return fault


class Query:
    def __init__(self, label: str, database: Database, query: str, kinds: dict[str, str]) -> None:
        self._label = label
        self._database = database
        self._query = query
        self._kinds = kinds

    def find(self, lookups: Sequence[Row], alive: Alive) -> list[list[Row]]:
        try:
            with self._database.transaction(alive):
                return self._database.each(self._rows, lookups, alive)
        except (Park, Retry) as error:
            raise type(error)(f"{self._label}: {error}") from None

    def _rows(self, session: Session, lookup: Row) -> list[Row]:
        return session.first_two(self._query, self._kinds, lookup)
