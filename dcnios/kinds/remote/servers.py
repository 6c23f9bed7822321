"""The keys that say how to reach an SFTP or FTP server, and what the sidecar gets of them."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret
from dcnios.kinds.hosts import host_name
from dcnios.kinds.remote.host_keys import keys_for, read_known_hosts, written_keys
from dcnios.kinds.trust import CA_FILE
from dcnios.nodes import Node
from dcnios.workflow.fields import Field, Flag, NifiPath, Number, OwnFile
from dcnios.workflow.fillings import kept_inside
from dcnios.workflow.model import Objection, Package, Settings
from dcnios.workflow.reading import Reading


@dataclass(frozen=True)
class ServerPath(Field):
    def parse(self, node: Node, reading: Reading) -> str:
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

    def check(self, settings: Settings) -> Iterable[Objection]:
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

    def check(self, settings: Settings) -> Iterator[Objection]:
        if not _secrets(settings).keys() & {"password", "key"}:
            yield Objection("password", "SFTP needs 'password' or 'key'.")
        if not _host_keys(settings):
            scan = f"`ssh-keyscan -p {settings['port']} {settings['host']}`"
            advice = f"Ask the server's owner for its key, or to confirm what {scan} prints."
            if settings["known_hosts"] is None:
                yield Objection("host_key", f"SFTP needs 'host_key' or 'known_hosts'. {advice}")
            else:
                yield Objection("known_hosts", f"This file has no key for this host and port. {advice}")

    def _trust(self, settings: Settings) -> tuple[dict[str, Any], dict[str, str]]:
        return {"host_keys": _host_keys(settings)}, {}


class _Ftp(Protocol):
    name = "FTP"
    fields = (
        *_address(21),
        Field("password", "That user's password.", required=True, secret=True, check=_one_line),
        Flag("tls", "With `false`, the password and the files travel unencrypted.", default=True),
        CA_FILE,
        _TIMEOUT,
    )

    def check(self, settings: Settings) -> Iterator[Objection]:
        if settings["ca_file"] and not settings["tls"]:
            yield Objection(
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
PARAMIKO = Package("paramiko>=3.5", "paramiko>=3.5,<6")


def on_a_server(fields: Iterable[Field]) -> Iterator[Field]:
    """A File kind's keys, with their folders on the server."""
    for field in fields:
        is_folder = isinstance(field, NifiPath)
        yield ServerPath(field.name, field.doc, required=field.required) if is_folder else field
