"""This reads the keys of an SFTP server, from fingerprints and from known_hosts files."""

import base64
import hashlib
import hmac
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_LARGEST = 16 << 20
_FINGERPRINT = re.compile(r"(?<!\S)(?i:SHA256):([A-Za-z0-9+/]{43})=?(?![^\s,.])")
_LINE = re.compile(r"(?:(@\S+)\s+)?(?:(\S+)\s+)??((?:ssh|ecdsa)-\S+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s.*)?")


class HostKey(NamedTuple):
    fingerprint: str
    kind: str = ""
    hosts: str = ""
    marker: str = ""


def written_keys(text: str) -> dict[str, str]:
    """Return each fingerprint in the text, with its key's type if that is known."""
    keys = []
    for line in filter(None, map(str.strip, text.splitlines())):
        found = [HostKey(f"SHA256:{digest}") for digest in _FINGERPRINT.findall(line)]
        if (key := _key_of(line)) and not key.marker:
            found = [key]
        if not line.startswith("#"):
            keys += found or [HostKey("")]
    if not keys or HostKey("") in keys:
        raise ValueError(
            "Expected a fingerprint like SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s, "
            "or a line of a known_hosts file."
        )
    return {key.fingerprint: key.kind for key in keys}


def read_known_hosts(path: str) -> tuple[HostKey, ...]:
    try:
        if Path(path).stat().st_size > _LARGEST:
            raise ValueError(f"A known_hosts file may have up to {_LARGEST >> 20} MB.")
        lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    return tuple(filter(None, (_key_of(line.strip()) for line in lines)))


def keys_for(known: tuple[HostKey, ...], host: str, port: int) -> dict[str, str]:
    name = host.lower() if port == 22 else f"[{host.lower()}]:{port}"
    revoked = {key.fingerprint for key in known if key.marker == "@revoked"}
    usable = (key for key in known if not key.marker and key.fingerprint not in revoked)
    return {key.fingerprint: key.kind for key in usable if _names(key.hosts, name)}


def _key_of(line: str) -> HostKey | None:
    if line.startswith("#") or not (found := _LINE.fullmatch(line)):
        return None
    try:
        blob = base64.b64decode(found[4])
    except ValueError:
        return None
    digest = base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
    return HostKey(f"SHA256:{digest}", found[3], found[2] or "", found[1] or "")


def _names(hosts: str, name: str) -> bool:
    if hashed := re.fullmatch(r"\|1\|([A-Za-z0-9+/]{27}=)\|(\S+)", hosts):
        digest = hmac.digest(base64.b64decode(hashed[1]), name.encode(), "sha1")
        return base64.b64encode(digest).decode() == hashed[2]
    patterns = hosts.lower().split(",")
    matching = [each for each in patterns if fnmatchcase(name, each.lstrip("!").replace("[", "[[]"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)
