"""Whether a database is reached over a network, where TLS matters."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

_NAMES_A_HOST = re.compile("host|server|dsn|odbc_connect", re.IGNORECASE)
# A path is a Unix socket's folder, and no name is the driver's default.
_THIS_MACHINE = re.compile(r"(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?|::1|/.*|", re.IGNORECASE)


def is_remote(host: str | None, options: Mapping[str, Sequence[str]]) -> bool:
    further = (value for name, values in options.items() if _NAMES_A_HOST.match(name) for value in values)
    return not all(
        _THIS_MACHINE.fullmatch(each) for listed in (host or "", *further) for each in listed.split(",")
    )
