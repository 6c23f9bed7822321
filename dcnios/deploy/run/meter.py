"""Totals from NiFi's figures for the last five minutes, where no counter keeps one."""

from collections import deque

WINDOW_SECONDS = 300


class Meter:
    """Exact unless a message passes between the same two readings in which an earlier one is forgotten."""

    def __init__(self, figure: int, now: float) -> None:
        self.total = 0
        self._figure = figure
        self._began = now
        self._totals: deque[tuple[float, int]] = deque()
        self._forgotten = 0

    def read(self, figure: int, now: float) -> None:
        # Two seconds late, since NiFi forgets by whole seconds and a total must never be too high.
        while self._totals and self._totals[0][0] <= now - WINDOW_SECONDS - 2:
            self._forgotten = self._totals.popleft()[1]
        at_least = self._forgotten + figure if now - self._began > WINDOW_SECONDS + 2 else 0
        self.total = max(self.total + max(figure - self._figure, 0), at_least)
        self._figure = figure
        self._totals.append((now, self.total))
