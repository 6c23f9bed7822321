"""Counts what a step leaves out on purpose, for `status`."""

from dcnios.flow.graph import Graph

COUNTER = "dcnios.filtered"
COUNTING = "Count filtered"


def add_filtered_count(group: Graph, amount: str = "1") -> None:
    """A template sends what it leaves out to `Count filtered`. `amount` may be an expression."""
    group.add_aside("parts/count-filtered", counter=COUNTER, amount=amount)
