"""Reads a job's secrets from the environment variables that NiFi fills from sensitive parameters."""

from __future__ import annotations

import base64
import os

PREFIX = "DCNIOS_SECRET_"


def encode(secret: str) -> str:
    """Return base64, which neither NiFi's expressions nor the host's locale can change."""
    return base64.b64encode(secret.encode(errors="replace")).decode()


def reveal(name: str) -> str:
    return base64.b64decode(os.environ[PREFIX + name.upper()]).decode()


def reveal_all() -> list[str]:
    return [reveal(name.removeprefix(PREFIX)) for name in os.environ if name.startswith(PREFIX)]
