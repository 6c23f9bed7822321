"""Runs a plug-in's job, and does for it what our own jobs do by themselves."""

from __future__ import annotations

from importlib import import_module

from dcnios.sidecar.host.masking import mask_secrets
from dcnios.sidecar.host.messages import Job, Message, Outputs, Park, Retry, Settings
from dcnios.sidecar.host.secrets import reveal_all


def plugin_job(module: str, function: str) -> Job:
    def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
        if settings.get("pass_on"):  # This comes first, so that a full spool holds the delivery back.
            outputs.pass_on(message)
            message.rewind()
        try:
            # Only the worker imports it, since some libraries hang after a fork.
            getattr(import_module(module), function)(message, outputs, settings)
        except Exception as error:
            shown = str(error) if isinstance(error, (Park, Retry)) else f"{type(error).__name__}: {error}"
            if (masked := mask_secrets(shown, reveal_all())) == shown:
                raise
            raise (Retry if isinstance(error, (Retry, OSError)) else Park)(masked) from None

    return handle
