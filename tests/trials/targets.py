"""Destinations that count the numbered messages they get."""

import re
import threading
from collections import Counter

from tests.trials.bench import visible


def line(number):
    return b'{"n":%d}\n' % number


def numbers(content):
    """A message that was cut or changed is an error."""
    lines = [re.fullmatch(rb'\{"n":(\d+)\}', each) for each in content.split()]
    assert all(lines), f"damaged: {content[:200]}"
    return [int(each[1]) for each in lines]


class _Target:
    def __init__(self, name, **keys):
        self.name = name
        self.keys = {"name": name, **keys}
        self.arrivals = Counter()
        self._counting = threading.Lock()

    def delivered(self):
        with self._counting:
            for content in self._unread():
                self.arrivals.update(numbers(content))
            return len(self.arrivals)

    def drafts(self):
        return []


class Address(_Target):
    kind = "HTTP"

    def __init__(self, bench, name, **keys):
        self.web, self._read = bench.web(), 0
        super().__init__(name, url=self.web.url, **keys)

    def _unread(self):
        bodies = self.web.accepted[self._read :]
        self._read += len(bodies)
        return bodies


class Folder(_Target):
    kind = "File"

    def __init__(self, bench, name):
        self.path, self._read = bench.project.folder / "outbox", set()
        self.path.mkdir()
        super().__init__(name, output=str(self.path))

    def drafts(self):
        return list(self.path.glob(".*"))

    def _unread(self):
        files = set(visible(self.path)) - self._read
        self._read |= files
        return [file.read_bytes() for file in files]
