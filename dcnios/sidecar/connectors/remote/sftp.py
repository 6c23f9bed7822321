"""SFTP, by paramiko's requests.

Its file calls will not do: they ignore a failed write or close, read ahead without limit, and give up on a
whole listing for one name that is not UTF-8.
"""

from __future__ import annotations

import base64
import errno
import hashlib
import io
import os
import socket
import stat
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from paramiko import sftp

from dcnios.sidecar.connectors.files.store import Facts, Fill, Write
from dcnios.sidecar.connectors.remote.server import Listed, RemoteSession, ServerError
from dcnios.sidecar.host.messages import Park, Settings
from dcnios.sidecar.host.secrets import reveal

_FOREVER = 1 << 20
"""In place of paramiko's own time limits, which it reports as a refused login."""


def logged_in(title: str, settings: Settings, dial: Callable[[], socket.socket]) -> paramiko.Transport:
    secrets = {name: reveal(name) for name in settings["secrets"]}
    key = _private_key(secrets["key"], secrets.get("key_password")) if "key" in secrets else None
    transport = _recognised(title, settings["host_keys"], dial)
    user = settings["user"]
    try:
        if key:
            try:
                transport.auth_publickey(user, key)
            except paramiko.AuthenticationException:
                if "password" not in secrets:
                    raise
        if "password" in secrets and not transport.is_authenticated():
            transport.auth_password(user, secrets["password"])
    except paramiko.AuthenticationException:
        if not transport.is_active():
            raise EOFError from None
    if not transport.is_authenticated():
        given = " and ".join(name for name in ("key", "password") if name in secrets)
        raise Park(f"{title} refused the {given} of user '{user}'.")
    return transport


def _recognised(title: str, known: dict[str, str], dial: Callable[[], socket.socket]) -> paramiko.Transport:
    """`known` has each fingerprint's key type, or ''. A server shows one of its keys per connection."""
    offered: dict[str, str] = {}
    while True:
        transport = paramiko.Transport(dial())
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = _FOREVER
        options = transport.get_security_options()
        untried = [each for each in options.key_types if _key_type(each) not in offered]
        options.key_types = sorted(untried, key=lambda each: _key_type(each) not in known.values())
        try:
            transport.start_client()
        except paramiko.ssh_exception.IncompatiblePeer as error:
            if not offered:
                raise Park(f"{title} and paramiko have no method in common: {error}.") from None
            break
        except (paramiko.SSHException, EOFError, OSError):
            # A server that has no further key may hang up before it has said so.
            if not offered or not transport.remote_version:
                raise
            break
        key = transport.get_remote_server_key()
        digest = base64.b64encode(hashlib.sha256(key.asbytes()).digest()).decode().rstrip("=")
        if (fingerprint := f"SHA256:{digest}") in known:
            return transport
        transport.close()
        offered[_key_type(str(transport.host_key_type))] = fingerprint
    shown = ", ".join(f"{fingerprint} ({kind})" for kind, fingerprint in offered.items())
    raise Park(
        f"{title} offered the host key {shown}, which is not the expected one. No login was sent. "
        "If the server's owner confirms that key, put it in 'host_key'."
    )


def _key_type(algorithm: str) -> str:
    plain = algorithm.replace("-cert-v01@openssh.com", "")
    return "ssh-rsa" if plain.startswith("rsa-") else plain


def _private_key(text: str, password: str | None) -> paramiko.PKey:
    """By way of OpenSSH's form, since paramiko reads no PKCS#8 and cannot tell a key's type."""
    data, secret = text.encode(), password.encode() if password else None
    try:
        is_openssh = "OPENSSH PRIVATE KEY" in text
        load = serialization.load_ssh_private_key if is_openssh else serialization.load_pem_private_key
        key = load(data, secret)
        plain = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        kind: type[paramiko.PKey] = paramiko.RSAKey
        if isinstance(key, ed25519.Ed25519PrivateKey):
            kind = paramiko.Ed25519Key
        elif isinstance(key, ec.EllipticCurvePrivateKey):
            return paramiko.ECDSAKey(vals=(key, key.public_key()))
        return kind.from_private_key(io.StringIO(plain.decode()))
    except (ValueError, TypeError, UnsupportedAlgorithm, paramiko.SSHException):
        raise Park(
            "Cannot read 'key'. Expected an RSA, ECDSA or Ed25519 key, and 'key_password' if it is encrypted."
        ) from None


_PIECE = 32_768  # What every server must accept.
_PIECES_AT_ONCE = 64
_ERRORS = {
    sftp.SFTP_NO_SUCH_FILE: errno.ENOENT,
    sftp.SFTP_PERMISSION_DENIED: errno.EACCES,
    sftp.SFTP_BAD_MESSAGE: errno.EINVAL,
    sftp.SFTP_OP_UNSUPPORTED: errno.ENOTSUP,
}


class _Answers(dict[int, tuple[int, paramiko.Message]]):
    def _async_response(self, kind: int, answer: paramiko.Message, request: int) -> None:
        self[request] = kind, answer


class Sftp(RemoteSession):
    protocol = "SFTP"
    unsendable = "\0"
    _socket: socket.socket | None = None

    def connect(self) -> str:
        self._client: Any = logged_in(self.title, self.settings, self._dial).open_sftp_client()
        self._answers = _Answers()
        home = self._call(sftp.CMD_REALPATH, ".")
        home.get_int()
        return os.fsdecode(home.get_string())

    def abort(self) -> None:
        if self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)

    def entries(self, folder: str) -> dict[str, Facts | None]:
        found: dict[str, Facts | None] = {}
        with self._opened(sftp.CMD_OPENDIR, folder) as handle:
            while names := self._call(sftp.CMD_READDIR, handle):
                for _ in range(names.get_int()):
                    name, _ = os.fsdecode(names.get_string()), names.get_string()
                    mode, facts = _attributes(names)
                    if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                        found[name] = facts if stat.S_ISREG(mode) else None
        return found

    def look(self, path: str) -> Listed:
        return _attributes(self._call(sftp.CMD_LSTAT, path))[1]

    def exists(self, path: str) -> bool:
        try:
            self.look(path)
        except ServerError as refusal:
            if refusal.args[0] != errno.ENOENT:
                raise
            return False
        return True

    def read(self, path: str, write: Write) -> None:
        with self._opened(sftp.CMD_OPEN, path, sftp.SFTP_FLAG_READ, paramiko.SFTPAttributes()) as handle:
            asked: deque[int] = deque()
            done, piece, at_once = 0, _PIECE, 1
            while True:
                while len(asked) < at_once:
                    offset = done + len(asked) * piece
                    asked.append(self._ask(sftp.CMD_READ, handle, sftp.int64(offset), piece))
                answer = self._answer(asked.popleft())
                if not (data := answer and answer.get_string()):
                    return
                write(data)
                done += len(data)
                at_once = min(at_once * 2, _PIECES_AT_ONCE)
                if len(data) < piece:  # The end, or a server with smaller pieces.
                    while asked:
                        self._answer(asked.popleft())
                    piece, at_once = max(len(data), 1024), 1

    def write(self, path: str, fill: Fill) -> None:
        flags = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_TRUNC
        asked: deque[int] = deque()
        done = 0

        def send(data: bytes) -> None:
            nonlocal done
            for start in range(0, len(data), _PIECE):
                if len(asked) == _PIECES_AT_ONCE:
                    self._answer(asked.popleft())
                offset = sftp.int64(done + start)
                asked.append(self._ask(sftp.CMD_WRITE, handle, offset, data[start : start + _PIECE]))
            done += len(data)

        with self._opened(sftp.CMD_OPEN, path, flags, paramiko.SFTPAttributes()) as handle:
            fill(send)
            for request in asked:
                self._answer(request)
            self._extension("fsync@openssh.com", handle)

    def make_folder(self, path: str) -> None:
        self._call(sftp.CMD_MKDIR, path, paramiko.SFTPAttributes())

    def rename(self, source: str, target: str) -> None:
        self._call(sftp.CMD_RENAME, source, target)

    def replace(self, source: str, target: str) -> None:
        if not self._extension("posix-rename@openssh.com", source, target):
            super().replace(source, target)

    def remove(self, path: str) -> None:
        self._call(sftp.CMD_REMOVE, path)

    def remove_folder(self, path: str) -> None:
        self._call(sftp.CMD_RMDIR, path)

    def _dial(self) -> socket.socket:
        self.progress()
        address = (self.settings["host"], self.settings["port"])
        self._socket = socket.create_connection(address, self.settings["timeout"])
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._socket

    @contextmanager
    def _opened(self, *request: Any) -> Iterator[bytes]:
        handle = self._call(*request).get_string()
        try:
            yield handle
        except ServerError:
            with suppress(ServerError):
                self._call(sftp.CMD_CLOSE, handle)
            self._answers.clear()
            raise
        self._call(sftp.CMD_CLOSE, handle)

    def _extension(self, *request: Any) -> bool:
        """False if the server lacks it."""
        try:
            self._call(sftp.CMD_EXTENDED, *request)
        except ServerError as refusal:
            if refusal.args[0] not in (errno.ENOTSUP, errno.EINVAL):
                raise
            return False
        return True

    def _call(self, *request: Any) -> Any:
        return self._answer(self._ask(*request))

    def _ask(self, *request: Any) -> int:
        encoded = (os.fsencode(part) if isinstance(part, str) else part for part in request)
        return int(self._client._async_request(self._answers, *encoded))

    def _answer(self, request: int) -> paramiko.Message | None:
        """None for a plain yes, and at the end of a file or listing."""
        while request not in self._answers:
            self._client._read_response()
            self.progress()
        kind, answer = self._answers.pop(request)
        if kind != sftp.CMD_STATUS:
            return answer
        if (code := answer.get_int()) in (sftp.SFTP_OK, sftp.SFTP_EOF):
            return None
        said = answer.get_string().decode(errors="replace").rstrip(".")
        raise ServerError(_ERRORS.get(code, errno.EIO), f"The server says '{said}'")


def _attributes(answer: paramiko.Message) -> tuple[int, Listed]:
    given: Any = paramiko.SFTPAttributes._from_msg(answer)  # type: ignore[attr-defined]
    return given.st_mode or 0, Listed(given.st_size or 0, (given.st_mtime or 0) * 10**9)
