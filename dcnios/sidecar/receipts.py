"""Lets NiFi count and record a delivery of which nothing is passed on."""

from __future__ import annotations

from dcnios.sidecar.messages import Job, Message, Outputs, Settings

RECEIPT = "receipt"


def with_receipt(job: Job) -> Job:
    def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
        # First, so that a full spool holds a delivery back. It counts only if the job returns.
        with outputs.open({}, RECEIPT):
            pass
        outputs.flush()
        job(message, outputs, settings)

    return handle
