"""Tells whether a server is on another host, and what to install when NiFi's host lacks a package."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence

from dcnios.sidecar.host.messages import MissingPackage

_NAMES_A_HOST = re.compile("host|server|dsn|odbc_connect", re.IGNORECASE)
# A path is a Unix socket's folder, and no name is the driver's default.
_THIS_MACHINE = re.compile(r"(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?|::1|/.*|", re.IGNORECASE)


def is_remote(host: str | None, options: Mapping[str, Sequence[str]]) -> bool:
    further = (value for name, values in options.items() if _NAMES_A_HOST.match(name) for value in values)
    return not all(
        _THIS_MACHINE.fullmatch(each) for listed in (host or "", *further) for each in listed.split(",")
    )


def lacking(what: str, error: Exception) -> MissingPackage:
    return MissingPackage(
        f"NiFi's Python, {sys.executable}, has no {what} ({error}). Install it there with pip, or name "
        "another Python with the key 'python'. For the private NiFi, install it beside dcnios-cli: "
        "pip install 'dcnios[sql]' brings SQLAlchemy and the drivers of PostgreSQL and MySQL."
    )
