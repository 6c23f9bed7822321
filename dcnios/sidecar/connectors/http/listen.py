"""Runs the HTTP source's server for as long as NiFi keeps its processor running.

NiFi's own listeners cannot keep our promises. HandleHttpRequest records every header in provenance before
a flow can remove any, and ListenHTTP cannot be bound to one address.

The program leaves a file for each signal to the flow, and for each error that it expects. What it prints is
reported too, but later.
"""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
import ssl
import subprocess
import sys
import tempfile
import threading
import uuid
from pathlib import Path

from dcnios.sidecar.connectors.http.server import HttpListener
from dcnios.sidecar.host.messages import Settings
from dcnios.sidecar.host.secrets import reveal

LISTENING, NEEDS_SECRETS = "dcnios: listening", "dcnios: needs secrets"
SECRETS_PIPE = ".secrets"

_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
# This is the identifier of PKCS #12's bag for an encrypted key, and the tag of the bag's value.
_KEY_BAG = bytes.fromhex("060b2a864886f70d010c0a0102a0")
_VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}


class StoreError(Exception):
    pass


def server_context(stores: Settings, java_home: Path) -> ssl.SSLContext:
    """Return a context that demands a client certificate if there is a trust store."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = _VERSIONS.get(stores["protocol"], ssl.TLSVersion.TLSv1_2)
    context.maximum_version = _VERSIONS.get(stores["protocol"], ssl.TLSVersion.MAXIMUM_SUPPORTED)
    _load_key(context, _Store("Keystore", stores, java_home))
    if stores["truststore"]:
        listing = _Store("Truststore", stores, java_home).listing()
        context.load_verify_locations(cadata="\n".join(_CERTIFICATE.findall(listing)))
        context.verify_mode = ssl.CERT_REQUIRED
        # Java trusts each certificate in the store, whether it is a root or not.
        context.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0x80000)
    return context


class _Store:
    def __init__(self, name: str, stores: Settings, java_home: Path) -> None:
        self.name = name
        self.path, self.type = stores[name.lower()], stores[f"{name.lower()}_type"]
        self._keytool = java_home / "bin" / "keytool"

    def listing(self) -> str:
        return self.keytool("-list", "-rfc", "-keystore", self.path, "-storetype", self.type)

    def keytool(self, *arguments: str, **passwords: str) -> str:
        """Run keytool with the passwords in its environment, where other users cannot see them."""
        passwords = passwords or {"storepass": reveal(f"{self.name}_password")}
        options = [word for name in passwords for word in (f"-{name}:env", name)]
        done = subprocess.run(
            [self._keytool, "-J-Duser.language=en", *arguments, *options],
            env={**os.environ, **passwords},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            reason = (done.stdout.strip() or done.stderr.strip()).rpartition("Exception: ")[2]
            raise StoreError(f"ssl_context.{self.name}_Filename cannot be read: {' '.join(reason.split())}")
        return done.stdout


def _load_key(context: ssl.SSLContext, store: _Store) -> None:
    entries = store.listing().split("Alias name: ")
    entry = next((each for each in entries if "Entry type: PrivateKeyEntry" in each), None)
    if not entry:
        raise StoreError("ssl_context.Keystore_Filename holds no private key.")
    # The key is on disk only for a moment, and only under this password.
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder:
        converted, pem = Path(folder, "key.p12"), Path(folder, "key.pem")
        store.keytool(
            *("-importkeystore", "-noprompt", "-srcalias", entry.splitlines()[0]),
            *("-srckeystore", store.path, "-srcstoretype", store.type),
            *("-destkeystore", str(converted), "-deststoretype", "PKCS12"),
            srcstorepass=reveal("keystore_password"),
            srckeypass=reveal("key_password"),
            deststorepass=password,
            destkeypass=password,
        )
        key = base64.encodebytes(_encrypted_key(converted.read_bytes())).decode()
        block = f"-----BEGIN ENCRYPTED PRIVATE KEY-----\n{key}-----END ENCRYPTED PRIVATE KEY-----"
        pem.write_text("\n".join([block, *_CERTIFICATE.findall(entry), ""]), encoding="ascii")
        context.load_cert_chain(pem, password=password)


def _encrypted_key(pkcs12: bytes) -> bytes:
    """Return the value of the key's bag, which is already in the form that OpenSSL reads."""
    value = pkcs12.partition(_KEY_BAG)[2]
    if value[0] < 0x80:
        return value[1 : 1 + value[0]]
    start = 1 + (value[0] & 0x7F)
    return value[start : start + int.from_bytes(value[1:start], "big")]


def serve(settings: Settings) -> None:
    threading.Thread(target=_exit_with_nifi, daemon=True).start()
    folder, signal = Path(settings["folder"]), Path(settings["signal"])
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings["token"] or settings["stores"]:
            _receive_secrets(folder / SECRETS_PIPE, signal)
        tls = settings["stores"] and server_context(settings["stores"], java_home=Path(sys.argv[2]))
        server = HttpListener(settings, folder, tls)
    except (OSError, StoreError) as error:
        _tell(signal, f"It cannot listen on {settings['host']}:{settings['port']}: {error}")
        return
    # These requests got no answer, so their callers send them again.
    for leftover in folder.iterdir():
        leftover.unlink(missing_ok=True)
    _tell(signal, LISTENING)
    server.serve_forever()


def _tell(signal: Path, text: str) -> None:
    """Leave the text in a file whose name starts with `signal`. If that fails, print it."""
    draft = signal.with_name(f".{signal.name}")
    try:
        signal.parent.mkdir(exist_ok=True)
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.rename(f"{signal}-{uuid.uuid4()}")
    except OSError:
        print(text, flush=True)


def _exit_with_nifi() -> None:
    """Free the port when NiFi is killed, which closes our input."""
    os.read(0, 1)
    os._exit(0)


def _receive_secrets(pipe: Path, signal: Path) -> None:
    """Ask the flow for the secrets, because ExecuteProcess cannot have sensitive properties."""
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe, 0o600)
    with open(os.open(pipe, os.O_RDWR), "rb") as incoming:
        _tell(signal, NEEDS_SECRETS)
        os.environ.update(json.loads(incoming.readline()))
