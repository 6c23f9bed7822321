"""The outputs by which a job tells NiFi what it left out on purpose."""

from __future__ import annotations

from dcnios.sidecar.messages import Outputs
from dcnios.sidecar.steps.context import FILTERED

EMPTIED = "emptied"
"""Stands for a message of which nothing is left, so that its source can still settle it."""
AMOUNT = "dcnios.filtered"


def report_filtered(outputs: Outputs) -> None:
    if amount := outputs.counts[FILTERED]:
        with outputs.open({AMOUNT: str(amount)}, FILTERED):
            pass
