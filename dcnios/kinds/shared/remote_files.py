"""The File source, with its folders on a server."""

import base64
import hashlib
import hmac
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from dcnios.config.nodes import Node
from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Secret
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.kinds.sources.file import STABLE_SECONDS, TAKE_FILES, Archive, FileSource
from dcnios.workflow.fields import Field, Flag, NifiPath, Number, OwnFile
from dcnios.workflow.macros import kept_inside
from dcnios.workflow.model import Diagnostic, Kind, Requirement, Settings, Step
from dcnios.workflow.reading import LoadContext

_LARGEST = 16 << 20
_FINGERPRINT = re.compile(r"(?<!\S)(?i:SHA256):([A-Za-z0-9+/]{43})=?(?![^\s,.])")
_LINE = re.compile(r"(?:(@\S+)\s+)?(?:(\S+)\s+)??((?:ssh|ecdsa)-\S+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s.*)?")


class HostKey(NamedTuple):
    fingerprint: str
    kind: str = ""
    hosts: str = ""
    marker: str = ""


def written_keys(text: str) -> dict[str, str]:
    """Each fingerprint with its key's type, if that is known."""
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


@dataclass(frozen=True)
class ServerPath(Field):
    def parse(self, node: Node, reading: LoadContext) -> str:
        if not (path := _one_line(kept_inside(reading.fixed_text(node)))):
            raise ValueError("This path is empty. Write '.' for the folder that the login starts in.")
        return posixpath.normpath(re.sub("^~(/|$)", "./", path))


def _one_line(text: str) -> str:
    if re.search("[\r\n]", text):
        raise ValueError("This value cannot hold a line break.")
    return text


def _private_key(text: str) -> str:
    if text and "PRIVATE KEY-----" not in text:
        raise ValueError(
            "Expected the text of a private key, in OpenSSH's form or PEM. For a file, write ${file:PATH}."
        )
    return "".join(f"{line.strip()}\n" for line in text.strip().splitlines())


def _address(port: int) -> tuple[Field, ...]:
    return (
        Field("host", "The server's name or address.", required=True, check=host_name),
        Number("port", "Its port.", default=port, minimum=1, maximum=65_535),
        Field("user", "The user to log in as.", required=True, aliases=("username",), check=_one_line),
    )


_TIMEOUT = Number(
    "timeout", "Seconds to wait for an answer. Then it is retried.", default=30, minimum=1, maximum=3600
)


class Protocol(ABC):
    name: ClassVar[str]
    fields: ClassVar[tuple[Field, ...]]

    def check(self, settings: Settings) -> Iterable[Diagnostic]:
        return ()

    @abstractmethod
    def _trust(self, settings: Settings) -> tuple[dict[str, Any], dict[str, str]]:
        """Further settings of the sidecar's server, and generated modules."""

    def place(self, settings: Settings, path: str) -> str:
        return f"{path} on the {self.name} server {settings['host']}:{settings['port']}"

    def address(self, settings: Settings) -> dict[str, Any]:
        return {"protocol": self.name, **{key: settings[key] for key in ("host", "port", "user", "timeout")}}

    def add_job(
        self, group: StepGroup, name: str, job: str, settings: Settings, own: Settings, notices: bool = False
    ) -> None:
        secrets = _secrets(settings)
        trust, generated = self._trust(settings)
        server = {**self.address(settings), **trust, "secrets": list(secrets)}
        group.sidecar(name, job, {**own, "server": server}, generated, notices, secrets)


class _Sftp(Protocol):
    name = "SFTP"
    fields = (
        *_address(22),
        Field("password", "That user's password.", secret=True),
        Field(
            "key",
            "The text of that user's private key, such as `${file:id_ed25519}`.",
            secret=True,
            aliases=("private_key",),
            check=_private_key,
        ),
        Field("key_password", "The password of an encrypted key.", secret=True, aliases=("passphrase",)),
        Field(
            "host_key",
            "The server's key, as a SHA256 fingerprint or a known_hosts line. Several may be given.",
            check=written_keys,
        ),
        OwnFile(
            "known_hosts", "In place of `host_key`: a file that has the server's key.", check=read_known_hosts
        ),
        _TIMEOUT,
    )

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        if not _secrets(settings).keys() & {"password", "key"}:
            yield Diagnostic("password", "SFTP needs 'password' or 'key'.")
        if not _host_keys(settings):
            scan = f"`ssh-keyscan -p {settings['port']} {settings['host']}`"
            advice = f"Ask the server's owner for its key, or to confirm what {scan} prints."
            if settings["known_hosts"] is None:
                yield Diagnostic("host_key", f"SFTP needs 'host_key' or 'known_hosts'. {advice}")
            else:
                yield Diagnostic("known_hosts", f"This file has no key for this host and port. {advice}")

    def _trust(self, settings: Settings) -> tuple[dict[str, Any], dict[str, str]]:
        return {"host_keys": _host_keys(settings)}, {}


class _Ftp(Protocol):
    name = "FTP"
    fields = (
        *_address(21),
        Field("password", "That user's password.", required=True, secret=True, check=_one_line),
        Flag("tls", "With `false`, the password and the files travel unencrypted.", default=True),
        CA_FILE.field,
        _TIMEOUT,
    )

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        if settings["ca_file"] and not settings["tls"]:
            yield Diagnostic(
                "ca_file", "With 'tls: false' there is no certificate to check. Remove one of the two."
            )

    def _trust(self, settings: Settings) -> tuple[dict[str, Any], dict[str, str]]:
        authorities = settings["ca_file"] and settings["ca_file"].pem
        return {"tls": settings["tls"]}, {"ftp_authorities": f"PEM = {authorities!r}"}


def is_same_login(one: Settings, other: Settings) -> bool:
    return all(one[key] == other.get(key) is not None for key in ("host", "port", "user"))


def _secrets(settings: Settings) -> dict[str, Secret]:
    """An empty one is none, so that environments can log in differently."""
    given = {key: settings.get(key) for key in ("password", "key", "key_password")}
    return {key: secret for key, secret in given.items() if secret and secret.value}


def _host_keys(settings: Settings) -> dict[str, str]:
    known = keys_for(settings["known_hosts"] or (), settings["host"], settings["port"])
    return known | (settings["host_key"] or {})


SFTP, FTP = _Sftp(), _Ftp()
PARAMIKO = Requirement("paramiko>=3.5", "paramiko>=3.5,<6")


def on_a_server(fields: Iterable[Field]) -> Iterator[Field]:
    """A File kind's keys, with their folders on the server."""
    for field in fields:
        is_folder = isinstance(field, NifiPath)
        yield ServerPath(field.name, field.doc, required=field.required) if is_folder else field


_POLL_SECONDS = Decimal(30)
_STABLE_SECONDS = Decimal(150)
"""An upload over a bad line may pause for two minutes."""
_MISSED_POLLS = "./data/dcnios-missed-polls"


class RemoteSource(FileSource):
    protocol: ClassVar[Protocol]
    claims_on_disk = False
    components: ClassVar = {"Poll": "Poll"}

    def describe(self, settings: Settings) -> str:
        place = self.protocol.place(settings, settings["input"])
        return f"Takes files named {settings['pattern']} from {place}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        yield from super().check(settings)
        yield from self.protocol.check(settings)

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        poll = own.schedules.get("Poll", Schedule())
        if poll.seconds is None and not poll.cron:
            own = replace(own, schedules={"Poll": replace(poll, seconds=_POLL_SECONDS)})
        if own.settings["stable_seconds"] is None:
            seconds = STABLE_SECONDS if own.settings["marker"] else _STABLE_SECONDS
            own = replace(own, settings={**own.settings, "stable_seconds": seconds})
        return super().steps(own, alterations)

    def _add_taker(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        own = {**own, "missed_polls": f"{_MISSED_POLLS}/{own['deployment']}"}
        self.protocol.add_job(group, TAKE_FILES, "take_remote_files", settings, own, notices=True)

    def _place(self, settings: Settings) -> Settings:
        return {**super()._place(settings), "server": self.protocol.address(settings)}

    def _archive(self) -> Kind:
        return _RemoteArchive(self.protocol)


class _RemoteArchive(Archive):
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol

    def _add_mover(self, settings: Settings, group: StepGroup, own: Settings) -> None:
        self._protocol.add_job(group, "Move file", "archive_remote_file", settings, own, notices=True)


def source_fields(protocol: Protocol) -> tuple[Field, ...]:
    """Return the protocol's keys and the File source's, with a longer wait for a file to be complete."""
    stable = Number(
        "stable_seconds",
        "How long a file must stay unchanged. "
        f"Default: {_STABLE_SECONDS}, or {STABLE_SECONDS} with `marker`.",
        whole=False,
    )
    own = (stable if field.name == stable.name else field for field in on_a_server(FileSource.fields))
    return (*protocol.fields, *own)
