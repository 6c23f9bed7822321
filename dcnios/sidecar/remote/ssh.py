"""An SSH connection. No login is sent before the host's key has been recognised."""

from __future__ import annotations

import base64
import hashlib
import io
import socket
from collections.abc import Callable

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from dcnios.sidecar.messages import Settings
from dcnios.sidecar.secrets import reveal
from dcnios.sidecar.verdicts import Park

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
