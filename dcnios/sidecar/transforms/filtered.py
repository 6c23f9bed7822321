"""The outputs by which a job tells NiFi what it left out on purpose."""

from __future__ import annotations

from dcnios.sidecar.messages import READ, Outputs
from dcnios.sidecar.transforms.base import FILTERED

EMPTIED = "emptied"
"""Stands for a message of which nothing is left, so that its source can still settle it."""
AMOUNT = "dcnios.filtered"


def report_filtered(outputs: Outputs) -> None:
    if amount := outputs.counts[FILTERED]:
        open_output = outputs.open_counted if READ in outputs.counts else outputs.open
        with open_output({AMOUNT: str(amount)}, FILTERED):
            pass
