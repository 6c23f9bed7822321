"""Says what to install where."""

from __future__ import annotations

import sys

from dcnios.sidecar.verdicts import Park


def lacking(what: str, error: Exception) -> Park:
    return Park(
        f"NiFi's Python, {sys.executable}, has no {what} ({error}). Install it there with pip, or name "
        "another Python with the key 'python'. For the private NiFi, install it beside dcnios-cli: "
        "pip install 'dcnios[sql]' brings SQLAlchemy and the drivers of PostgreSQL and MySQL."
    )
