"""This module finds ports on the loopback address."""

import socket

from dcnios.errors import DcniosError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def choose(demanded: int | None, remembered: int | None = None) -> int:
    if demanded and not _is_free(demanded):
        raise DcniosError(f"Port {demanded} is in use or not permitted. Give another --port, or none.")
    return demanded or (remembered if remembered and _is_free(remembered) else free_port())


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
