"""Counts what a step leaves out on purpose."""

from dcnios.flow.counting import FILTERED, add_count
from dcnios.flow.graph import Graph


def add_filtered_count(group: Graph, amount: str = "1") -> None:
    """A template sends what it leaves out to `Count filtered`. `amount` may be an expression."""
    add_count(group, FILTERED, amount=amount)
