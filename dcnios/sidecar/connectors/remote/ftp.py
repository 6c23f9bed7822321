"""Talks to an FTP server, with explicit TLS unless the workflow says otherwise."""

from __future__ import annotations

import calendar
import errno
import ftplib
import importlib
import os
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dcnios.sidecar.connectors.files.store import Facts, Fill, Write
from dcnios.sidecar.connectors.remote.server import Listed, RemoteSession, ServerError
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.host.secrets import reveal

AUTHORITIES = "ftp_authorities"
"""This generated module holds the trusted certificates, which can be too large for the settings."""

_UNIX_LINE = re.compile(
    r"(?P<kind>\S)\S{9,10} +\d+ +\S.*? (?P<size>\d+) +(?i:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r" +\d{1,2} +(?:\d{4}|\d\d?:\d\d) (?P<name>.+)",
    re.DOTALL,
)
_WINDOWS_LINE = re.compile(r"[\d-]{8,10} +\d\d:\d\d(?:[AP]M)? +(?:<DIR> +|(?P<size>\d+) )(?P<name>.+)")
_FILE_BUSY = ("450", "451", "452")
_UNKNOWN_COMMAND = ("500", "502")


class _Client(ftplib.FTP_TLS):
    data: socket.socket | None = None

    def makepasv(self) -> tuple[str, int]:
        """The address that the server names is ignored, so it cannot send us to another host."""
        assert self.sock
        return self.sock.getpeername()[0], super().makepasv()[1]

    def ntransfercmd(self, cmd: str, rest: Any = None) -> tuple[socket.socket, int | None]:
        self.data, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        if isinstance(self.sock, ssl.SSLSocket):
            # Many servers insist on the control connection's TLS session.
            self.data = self.context.wrap_socket(
                self.data, server_hostname=self.host, session=self.sock.session
            )
        return self.data, size


class Ftp(RemoteSession):
    protocol = "FTP"
    rename_replaces = True
    unsendable = "\0\r\n"
    _client: _Client | None = None
    _has_mlsd = True

    def connect(self) -> str:
        settings = self.settings
        context = ssl.create_default_context(cadata=importlib.import_module(AUTHORITIES).PEM)
        # Latin-1 lets a name's bytes through, whatever they are.
        self._client = client = _Client(context=context, encoding="latin-1")
        client.connect(settings["host"], settings["port"], settings["timeout"] + 1)
        if settings["tls"]:
            self._start_tls(client)
        try:
            client.login(_to_server(settings["user"]), _to_server(reveal("password")), secure=False)
        except ftplib.error_perm as error:
            # The server's own words are left out, since they may repeat the password.
            user, code = settings["user"], _reply_code(error)
            raise Park(f"{self.title} refused the login of user '{user}' with code {code}.") from None
        with _refusals():
            if settings["tls"]:
                client.prot_p()
            with suppress(ftplib.error_perm):
                client.sendcmd("OPTS UTF8 ON")
            client.voidcmd("TYPE I")
            return _from_server(client.pwd()) or "/"

    def abort(self) -> None:
        for connection in filter(None, (self._client.data, self._client.sock) if self._client else ()):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def entries(self, folder: str) -> dict[str, Facts | None]:
        # As an argument of LIST, a folder's name could be taken for wildcards or options.
        self._command("CWD", folder, errno.ENOENT)
        if self._has_mlsd:
            try:
                return dict(filter(None, map(_mlsd_entry, self._lines("MLSD"))))
            except ServerError as refusal:
                if refusal.args[0] != errno.ENOTSUP:
                    raise
                self._has_mlsd = False
        found: dict[str, Facts | None] = {}
        for name, size in filter(None, map(plain_entry, self._lines("LIST"))):
            if size is None:
                found[name] = None
            else:
                is_safe = not set(name) & set(f"/{self.unsendable}")
                found[name] = Listed(size, self._modified(os.path.join(folder, name)) if is_safe else 0)
        return found

    def look(self, path: str) -> Listed:
        return Listed(int(self._command("SIZE", path, errno.ENOENT).split()[1]), self._modified(path))

    def exists(self, path: str) -> bool:
        for command in ("SIZE", "CWD"):
            try:
                self._command(command, path, errno.ENOENT)
            except ServerError as refusal:
                if refusal.args[0] not in (errno.ENOENT, errno.EACCES):
                    raise
            else:
                return True
        return False

    def read(self, path: str, write: Write) -> None:
        self._download(f"RETR {_to_server(path)}", write)

    def write(self, path: str, fill: Fill) -> None:
        with self._transfer(f"STOR {_to_server(path)}") as connection:

            def send(data: bytes) -> None:
                connection.sendall(data)
                self.progress()

            fill(send)

    def make_folder(self, path: str) -> None:
        self._command("MKD", path)

    def rename(self, source: str, target: str) -> None:
        self._command("RNFR", source)
        self._command("RNTO", target)

    def remove(self, path: str) -> None:
        self._command("DELE", path)

    def remove_folder(self, path: str) -> None:
        # Some servers keep the folder that a session is in.
        self._command("CWD", os.path.dirname(path))
        self._command("RMD", path)

    def _start_tls(self, client: _Client) -> None:
        try:
            client.auth()
        except ftplib.error_perm:
            advice = "'tls: false' sends the password and the files unencrypted."
            raise Park(f"{self.title} offers no TLS, so no login was sent. {advice}") from None
        except ssl.SSLCertVerificationError as error:
            reason = f"{error.verify_message.rstrip('.')}. For a private authority, give 'ca_file'."
            raise Park(f"{self.title} has a certificate that is not trusted: {reason}") from None

    def _command(self, verb: str, path: str, meaning: int = errno.EACCES) -> str:
        assert self._client
        self.progress()
        with _refusals(meaning):
            return self._client.sendcmd(f"{verb} {_to_server(path)}")

    def _modified(self, path: str) -> int:
        with suppress(ServerError):
            return _time(self._command("MDTM", path)[4:])
        return 0

    def _lines(self, command: str) -> list[str]:
        listing = bytearray()
        self._download(command, listing.extend)
        # A line feed alone is part of a name, unless this server ends its lines so.
        return os.fsdecode(bytes(listing)).split("\r\n" if listing.endswith(b"\r\n") else "\n")

    def _download(self, command: str, write: Write) -> None:
        with self._transfer(command) as connection:
            while chunk := connection.recv(wire.CHUNK):
                write(chunk)
                self.progress()

    @contextmanager
    def _transfer(self, command: str) -> Iterator[socket.socket]:
        assert self._client
        with _refusals():
            connection = self._client.transfercmd(command)
        with connection:
            yield connection
            if isinstance(connection, ssl.SSLSocket):
                with suppress(OSError):  # The server's answer says whether all went through.
                    connection.unwrap()
        self._client.voidresp()


@contextmanager
def _refusals(meaning: int = errno.EACCES) -> Iterator[None]:
    """Turn a refusal into a ServerError.

    FTP has one code, 550, for a missing and a forbidden file. So the errno is `meaning`, the likelier one,
    unless the server's text says that access is denied.
    """
    try:
        yield
    except (ftplib.error_perm, ftplib.error_temp) as error:
        said = _from_server(str(error)).rstrip(".")
        if _reply_code(error) in _FILE_BUSY:  # One file is busy, which must not hold up the others.
            meaning = errno.EBUSY
        elif isinstance(error, ftplib.error_temp):
            raise
        elif _reply_code(error) in _UNKNOWN_COMMAND:
            meaning = errno.ENOTSUP
        elif re.search("permission denied|access is denied", said, re.IGNORECASE):
            meaning = errno.EACCES
        raise ServerError(meaning, f"The server says '{said}'") from None


def _reply_code(error: ftplib.Error) -> str:
    """Return the three digits that open every FTP reply, which ftplib keeps only as the error's argument."""
    return str(error)[:3]


def _mlsd_entry(line: str) -> tuple[str, Listed | None] | None:
    written, _, name = line.partition(" ")
    facts = dict(fact.partition("=")[::2] for fact in written.lower().split(";"))
    if facts.get("type") == "file":
        if "size" not in facts:
            raise ServerError(errno.ENOTSUP, "MLSD gives no sizes")
        return name, Listed(int(facts["size"]), _time(facts.get("modify", "")))
    return (name, None) if facts.get("type") == "dir" else None


def plain_entry(line: str) -> tuple[str, int | None] | None:
    """Return a file's name and size, or a folder's name, from a line that LIST gave."""
    if found := _WINDOWS_LINE.fullmatch(line):
        return found["name"], int(found["size"]) if found["size"] else None
    if found := _UNIX_LINE.fullmatch(line):
        return {"-": (found["name"], int(found["size"])), "d": (found["name"], None)}.get(found["kind"])
    if line.strip() and not line.startswith("total "):
        raise ServerError(errno.EIO, f"The server lists files in an unknown form, {line!r}")
    return None


def _time(text: str) -> int:
    found = re.match(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", text)
    return calendar.timegm(tuple(map(int, found.groups()))) * 10**9 if found else 0


def _to_server(text: str) -> str:
    return os.fsencode(text).decode("latin-1")


def _from_server(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))
