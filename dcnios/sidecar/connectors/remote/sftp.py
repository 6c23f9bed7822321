"""Logs in to an SSH server with paramiko, and sends it the requests of SFTP version 3.

The SFTP client of paramiko is not used. It ignores a failed write or close, reads ahead without limit, and
gives up on a whole listing for one name that is not UTF-8.
"""

from __future__ import annotations

import base64
import errno
import hashlib
import io
import os
import socket
import stat
import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from dcnios.sidecar.connectors.files.store import Facts, Fill, Write
from dcnios.sidecar.connectors.remote.server import Listed, RemoteSession, ServerError
from dcnios.sidecar.host.messages import Park, Settings
from dcnios.sidecar.host.secrets import reveal

_FOREVER = 1 << 20
"""This replaces paramiko's own timeouts, which it reports as a refused login."""

_VERSION = 3
_PIECE = 32_768  # Every server must accept this size.
_PIECES_AT_ONCE = 64
_LARGEST_PACKET = 1 << 24
_NOT_SFTP = "its answer is not SFTP"
_FOR_READING, _FOR_WRITING, _CREATE, _TRUNCATE = 0x1, 0x2, 0x8, 0x10
_NO_ATTRIBUTES, _HAS_SIZE, _HAS_OWNER, _HAS_MODE, _HAS_TIMES, _HAS_EXTENSIONS = 0, 0x1, 0x2, 0x4, 0x8, 1 << 31
_OK, _END_OF_FILE = 0, 1
_ERRORS = {2: errno.ENOENT, 3: errno.EACCES, 5: errno.EINVAL, 8: errno.ENOTSUP}
"""These are the status codes for no such file, permission denied, a bad message and an unknown request."""


def _log_in(title: str, settings: Settings, dial: Callable[[], socket.socket]) -> paramiko.Transport:
    secrets = {name: reveal(name) for name in settings["secrets"]}
    key = _private_key(secrets["key"], secrets.get("key_password")) if "key" in secrets else None
    transport = _connect_to_known_host(title, settings["host_keys"], dial)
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


def _connect_to_known_host(
    title: str, known: dict[str, str], dial: Callable[[], socket.socket]
) -> paramiko.Transport:
    """Connect until the server shows a known host key, since it shows only one per connection.

    `known` has each fingerprint's key type, or ''.
    """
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
    """Load a key by way of OpenSSH's form, since paramiko reads no PKCS#8 and cannot tell a key's type."""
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


class _Packet(IntEnum):
    """These are the types of packet, as draft-ietf-secsh-filexfer-02 numbers them."""

    INIT = 1
    VERSION = 2
    OPEN = 3
    CLOSE = 4
    READ = 5
    WRITE = 6
    LSTAT = 7
    OPENDIR = 11
    READDIR = 12
    REMOVE = 13
    MKDIR = 14
    RMDIR = 15
    REALPATH = 16
    RENAME = 18
    STATUS = 101
    EXTENDED = 200


class _Offset(int):
    """An offset in a file is sent in 64 bits, and any other number in 32."""


class _Requests:
    """Sends requests on an SSH channel, and matches the answers, which may come in any order."""

    def __init__(self, transport: paramiko.Transport, progress: Callable[[], None]) -> None:
        self._channel = transport.open_session()
        self._channel.invoke_subsystem("sftp")
        self._progress = progress
        self._last_id = 0
        self._answers: dict[int, tuple[int, paramiko.Message]] = {}
        self._send_packet(_Packet.INIT, _VERSION)
        if self._read_packet()[0] != _Packet.VERSION:
            raise ConnectionError(_NOT_SFTP)

    def call(self, kind: _Packet, *fields: str | bytes | int) -> Any:
        return self.answer(self.send(kind, *fields))

    def send(self, kind: _Packet, *fields: str | bytes | int) -> int:
        """Send a request without waiting, and return its id."""
        self._last_id = (self._last_id + 1) % (1 << 32)
        self._send_packet(kind, self._last_id, *fields)
        return self._last_id

    def answer(self, request: int) -> paramiko.Message | None:
        """Wait for a request's answer. Return None for a plain yes, and at the end of a file or listing."""
        while request not in self._answers:
            kind, answer = self._read_packet()
            self._answers[answer.get_int()] = kind, answer
            self._progress()
        kind, answer = self._answers.pop(request)
        if kind != _Packet.STATUS:
            return answer
        if (code := answer.get_int()) in (_OK, _END_OF_FILE):
            return None
        said = answer.get_string().decode(errors="replace").rstrip(".")
        raise ServerError(_ERRORS.get(code, errno.EIO), f"The server says '{said}'")

    def discard_answers(self) -> None:
        self._answers.clear()

    def _send_packet(self, kind: _Packet, *fields: str | bytes | int) -> None:
        body = b"".join(map(_encoded, fields))
        self._channel.sendall(struct.pack(">IB", len(body) + 1, kind) + body)

    def _read_packet(self) -> tuple[int, paramiko.Message]:
        size, kind = struct.unpack(">IB", self._read(5))
        # Text that a login script prints would be taken for a huge size.
        if not 0 < size < _LARGEST_PACKET:
            raise ConnectionError(_NOT_SFTP)
        return kind, paramiko.Message(self._read(size - 1))

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (piece := self._channel.recv(size - len(data))):
                raise EOFError
            data += piece
        return bytes(data)


def _encoded(field: str | bytes | int) -> bytes:
    if isinstance(field, int):
        return field.to_bytes(8 if isinstance(field, _Offset) else 4, "big")
    data = os.fsencode(field)
    return len(data).to_bytes(4, "big") + data


class Sftp(RemoteSession):
    protocol = "SFTP"
    unsendable = "\0"
    _socket: socket.socket | None = None

    def connect(self) -> str:
        self._requests = _Requests(_log_in(self.title, self.settings, self._dial), self.progress)
        home = self._requests.call(_Packet.REALPATH, ".")
        home.get_int()
        return os.fsdecode(home.get_string())

    def abort(self) -> None:
        if self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)

    def entries(self, folder: str) -> dict[str, Facts | None]:
        found: dict[str, Facts | None] = {}
        with self._opened(_Packet.OPENDIR, folder) as handle:
            while names := self._requests.call(_Packet.READDIR, handle):
                for _ in range(names.get_int()):
                    name, _ = os.fsdecode(names.get_string()), names.get_string()
                    mode, facts = _attributes(names)
                    if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                        found[name] = facts if stat.S_ISREG(mode) else None
        return found

    def look(self, path: str) -> Listed:
        return _attributes(self._requests.call(_Packet.LSTAT, path))[1]

    def exists(self, path: str) -> bool:
        try:
            self.look(path)
        except ServerError as refusal:
            if refusal.args[0] != errno.ENOENT:
                raise
            return False
        return True

    def read(self, path: str, write: Write) -> None:
        with self._opened(_Packet.OPEN, path, _FOR_READING, _NO_ATTRIBUTES) as handle:
            asked: deque[int] = deque()
            done, piece, at_once = 0, _PIECE, 1
            while True:
                while len(asked) < at_once:
                    offset = done + len(asked) * piece
                    asked.append(self._requests.send(_Packet.READ, handle, _Offset(offset), piece))
                answer = self._requests.answer(asked.popleft())
                if not (data := answer and answer.get_string()):
                    return
                write(data)
                done += len(data)
                at_once = min(at_once * 2, _PIECES_AT_ONCE)
                if len(data) < piece:  # The file has ended, or the server sends smaller pieces.
                    while asked:
                        self._requests.answer(asked.popleft())
                    piece, at_once = max(len(data), 1024), 1

    def write(self, path: str, fill: Fill) -> None:
        flags = _FOR_WRITING | _CREATE | _TRUNCATE
        asked: deque[int] = deque()
        done = 0

        def send(data: bytes) -> None:
            nonlocal done
            for start in range(0, len(data), _PIECE):
                if len(asked) == _PIECES_AT_ONCE:
                    self._requests.answer(asked.popleft())
                offset = _Offset(done + start)
                asked.append(self._requests.send(_Packet.WRITE, handle, offset, data[start : start + _PIECE]))
            done += len(data)

        with self._opened(_Packet.OPEN, path, flags, _NO_ATTRIBUTES) as handle:
            fill(send)
            for request in asked:
                self._requests.answer(request)
            self._extension("fsync@openssh.com", handle)

    def make_folder(self, path: str) -> None:
        self._requests.call(_Packet.MKDIR, path, _NO_ATTRIBUTES)

    def rename(self, source: str, target: str) -> None:
        self._requests.call(_Packet.RENAME, source, target)

    def replace(self, source: str, target: str) -> None:
        if not self._extension("posix-rename@openssh.com", source, target):
            super().replace(source, target)

    def remove(self, path: str) -> None:
        self._requests.call(_Packet.REMOVE, path)

    def remove_folder(self, path: str) -> None:
        self._requests.call(_Packet.RMDIR, path)

    def _dial(self) -> socket.socket:
        self.progress()
        address = (self.settings["host"], self.settings["port"])
        self._socket = socket.create_connection(address, self.settings["timeout"])
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._socket

    @contextmanager
    def _opened(self, *request: Any) -> Iterator[bytes]:
        handle = self._requests.call(*request).get_string()
        try:
            yield handle
        except ServerError:
            with suppress(ServerError):
                self._requests.call(_Packet.CLOSE, handle)
            self._requests.discard_answers()
            raise
        self._requests.call(_Packet.CLOSE, handle)

    def _extension(self, *request: Any) -> bool:
        """Send a request that extends the protocol. Return False if the server lacks it."""
        try:
            self._requests.call(_Packet.EXTENDED, *request)
        except ServerError as refusal:
            if refusal.args[0] not in (errno.ENOTSUP, errno.EINVAL):
                raise
            return False
        return True


def _attributes(answer: paramiko.Message) -> tuple[int, Listed]:
    """Read a file's attributes, and return its mode and its facts. What the server leaves out is 0."""
    flags = answer.get_int()
    size = answer.get_int64() if flags & _HAS_SIZE else 0
    if flags & _HAS_OWNER:
        answer.get_bytes(8)
    mode = answer.get_int() if flags & _HAS_MODE else 0
    _accessed, modified = (answer.get_int(), answer.get_int()) if flags & _HAS_TIMES else (0, 0)
    for _ in range(2 * answer.get_int() if flags & _HAS_EXTENSIONS else 0):
        answer.get_string()
    return mode, Listed(size, modified * 10**9)
