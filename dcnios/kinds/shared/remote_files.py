"""The SFTP and FTP kinds share these logins, and this File source whose folders are on a server."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, ClassVar, TypeVar

from dcnios.config.nodes import Node
from dcnios.flow.bundler import JobName
from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Secret
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.host_keys import keys_for, read_known_hosts, written_keys
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.kinds.sources.file import STABLE_SECONDS, TAKE_FILES, Archive, FileSource, FolderSettings
from dcnios.sidecar.connectors.files.writers import UNSEEN_SECONDS
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.macros import kept_inside
from dcnios.workflow.model import Diagnostic, Kind, Requirement, Step
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings

PARAMIKO = Requirement("paramiko>=3.5", "paramiko>=3.5,<6")

_POLL_SECONDS = Decimal(30)
_MISSED_POLLS = "./data/dcnios-missed-polls"
"""A poll that cannot connect is dropped, or an outage would fill the flow. Its name is noted here, so that a
later poll can take over its claims."""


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


def server_path(doc: str) -> OptionalSetting[str]:
    return OptionalSetting(ServerPath("", doc))


class Login(Settings, ABC):
    """These keys reach a file server. A subclass adds those of its protocol."""

    protocol: ClassVar[str]
    host = setting.text("The server's name or address.").check(host_name).required()
    port = setting.integer("The server's port.", minimum=1, maximum=65_535).default(22)
    user = setting.text("The user to log in as.").check(_one_line).required().named("user", "username")
    timeout = setting.integer(
        "Seconds to wait for an answer. Then it is retried.", minimum=1, maximum=3600
    ).default(30)

    @abstractmethod
    def check_login(self) -> Iterator[Diagnostic]: ...

    @abstractmethod
    def _secrets(self) -> dict[str, Secret]:
        """Return the secrets that are not empty, so that environments can log in differently."""

    @abstractmethod
    def _trust(self) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the job's settings and generated modules that verify the server."""

    @property
    def address(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "host": self.host,
            "port": self.port,
            "user": self.user,
            "timeout": self.timeout,
        }

    def place(self, path: str) -> str:
        return f"{path} on the {self.protocol} server {self.host}:{self.port}"

    def is_same_login(self, other: "Login") -> bool:
        own = (self.protocol, self.host, self.port, self.user)
        return all(own) and own == (other.protocol, other.host, other.port, other.user)

    def add_job(
        self, group: StepGroup, name: str, job: JobName, own: dict[str, Any], notices: bool = False
    ) -> None:
        secrets = self._secrets()
        trust, generated = self._trust()
        server = {**self.address, **trust, "secrets": list(secrets)}
        group.sidecar(name, job, {**own, "server": server}, generated, notices, secrets)


class SftpLogin(Login):
    protocol = "SFTP"
    host, port, user = Login.host, Login.port, Login.user
    password = setting.secret("That user's password.")
    key = setting.secret(
        "The text of that user's private key, such as `${file:id_ed25519}`.", check=_private_key
    ).named("key", "private_key")
    key_password = setting.secret("The password of an encrypted key.").named("key_password", "passphrase")
    host_key = setting.text(
        "The server's key, as a SHA256 fingerprint or a known_hosts line. Several may be given."
    ).check(written_keys)
    known_hosts = setting.own_file("In place of `host_key`: a file that has the server's key.").check(
        read_known_hosts
    )
    timeout = Login.timeout

    def check_login(self) -> Iterator[Diagnostic]:
        if not self._secrets().keys() & {"password", "key"}:
            yield Diagnostic("password", "SFTP needs 'password' or 'key'.")
        if not self._host_keys():
            scan = f"`ssh-keyscan -p {self.port} {self.host}`"
            advice = f"Ask the server's owner for its key, or to confirm what {scan} prints."
            if self.known_hosts is None:
                yield Diagnostic("host_key", f"SFTP needs 'host_key' or 'known_hosts'. {advice}")
            else:
                yield Diagnostic("known_hosts", f"This file has no key for this host and port. {advice}")

    def _secrets(self) -> dict[str, Secret]:
        given = {"password": self.password, "key": self.key, "key_password": self.key_password}
        return {name: secret for name, secret in given.items() if secret and secret.value}

    def _trust(self) -> tuple[dict[str, Any], dict[str, str]]:
        return {"host_keys": self._host_keys()}, {}

    def _host_keys(self) -> dict[str, str]:
        return keys_for(self.known_hosts or (), self.host, self.port) | (self.host_key or {})


class FtpLogin(Login):
    protocol = "FTP"
    host, port, user = Login.host, Login.port.changed(default=21), Login.user
    password = setting.secret("That user's password.", check=_one_line).required()
    tls = setting.flag("With `false`, the password and the files travel unencrypted.").default(True)
    ca_file = CA_FILE
    timeout = Login.timeout

    def check_login(self) -> Iterator[Diagnostic]:
        if self.ca_file and not self.tls:
            yield Diagnostic(
                "ca_file", "With 'tls: false' there is no certificate to check. Remove one of the two."
            )

    def _secrets(self) -> dict[str, Secret]:
        return {"password": self.password}

    def _trust(self) -> tuple[dict[str, Any], dict[str, str]]:
        authorities = self.ca_file and self.ca_file.pem
        return {"tls": self.tls}, {"ftp_authorities": f"PEM = {authorities!r}"}


class RemoteFolderSettings(Login, FolderSettings):
    input = server_path(FolderSettings.input.field.doc).required()
    done = server_path(FolderSettings.done.field.doc)
    error = server_path(FolderSettings.error.field.doc)
    pattern, recursive = FolderSettings.pattern, FolderSettings.recursive
    stable_seconds = FolderSettings.stable_seconds.changed(
        doc="How long a file must stay unchanged. "
        f"Default: {UNSEEN_SECONDS}, or {STABLE_SECONDS} with `marker`."
    )

    @property
    def least_seconds(self) -> float:
        return self.unseen_seconds


R = TypeVar("R", bound=RemoteFolderSettings)


class RemoteSource(FileSource[R]):
    claims_on_disk = False
    components: ClassVar = {"Poll": "Poll"}

    def describe(self, settings: R) -> str:
        return f"Takes files named {settings.pattern} from {settings.place(settings.input)}."

    def check(self, settings: R) -> Iterator[Diagnostic]:
        yield from super().check(settings)
        yield from settings.check_login()

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        poll = own.schedules.get("Poll", Schedule())
        if poll.seconds is None and not poll.cron:
            own = replace(own, schedules={"Poll": replace(poll, seconds=_POLL_SECONDS)})
        return super().steps(own, alterations)

    def _add_taker(self, settings: R, group: StepGroup, own: dict[str, Any]) -> None:
        from dcnios.sidecar.connectors.remote import take_remote_files

        own = {**own, "missed_polls": f"{_MISSED_POLLS}/{own['deployment']}"}
        settings.add_job(group, TAKE_FILES, take_remote_files, own, notices=True)

    def _place(self, settings: R) -> dict[str, Any]:
        return {**super()._place(settings), "server": settings.address}

    def _archive(self) -> Kind:
        return _RemoteArchive()


class _RemoteArchive(Archive[RemoteFolderSettings]):
    def _add_mover(self, settings: RemoteFolderSettings, group: StepGroup, own: dict[str, Any]) -> None:
        from dcnios.sidecar.connectors.remote import archive_remote_file

        settings.add_job(group, "Move file", archive_remote_file, own, notices=True)
