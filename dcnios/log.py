"""This module holds the log that `-v` shows.

A line may name requests, files and steps. It never holds a body, a header, a query or a value from a file.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

LOG = logging.getLogger("dcnios")


@contextmanager
def timed(description: str) -> Iterator[None]:
    """Log how long the block or the decorated function took. An error's text is left out."""
    began, outcome = time.monotonic(), "ended early after"
    try:
        yield
        outcome = "took"
    finally:
        LOG.info("%s %s %.2f s", description, outcome, time.monotonic() - began)
