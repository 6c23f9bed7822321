"""Where a NiFi is and how to prove who we are."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    url: str
    """The server's root, without /nifi-api."""
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    fetch_token: Callable[[], str] | None = None
    """Logs in elsewhere, as OIDC does."""
    certificate: str | None = None
    key: str | None = None
    key_password: str | None = field(default=None, repr=False)
    ca_file: str | None = None
