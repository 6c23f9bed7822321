"""`ca_file`: a private certificate authority, which travels in the flow."""

import base64
import hashlib
import re
import ssl
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dcnios.config.nodes import Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import NifiExpression, Secret, short_hash
from dcnios.workflow.fields import Choice, Field, NifiPath, OwnFile, Section
from dcnios.workflow.model import Diagnostic, Settings
from dcnios.workflow.reading import LoadContext

_STORES = ("Keystore", "Truststore")


@dataclass(frozen=True)
class _StorePath(NifiPath):
    def parse(self, node: Node, reading: LoadContext) -> str:
        name = reading.text(node)
        return (
            super().parse(node, reading)
            if reading.is_local or name.startswith(("/", ".", "~"))
            else f"./data/{name}"
        )


def _store_fields(store: str, holds: str) -> tuple[Field, ...]:
    return (
        _StorePath(
            f"{store}_Filename",
            f"The store with {holds}. A bare name is in NiFi's `data` folder, or with `endpoint: local` "
            "beside this file.",
        ),
        Field(f"{store}_Password", "Its password.", secret=True),
        Choice(
            f"{store}_Type", "Its format. Default: PKCS12 for `.p12` and `.pfx`, else JKS.", ("PKCS12", "JKS")
        ),
    )


SSL_CONTEXT = Section(
    "ssl_context",
    "Key and trust stores on the NiFi host.",
    (
        *_store_fields("Keystore", "our key and certificate"),
        Field("Key_Password", "The key's password, if it is not the key store's.", secret=True),
        *_store_fields("Truststore", "whom to trust"),
        Choice("SSL_Protocol", "The TLS version. Default: any.", ("TLS", "TLSv1.2", "TLSv1.3")),
    ),
)


def check_stores(stores: Settings) -> Iterator[Diagnostic]:
    for store in _STORES:
        if bool(stores[f"{store}_Filename"]) != bool(stores[f"{store}_Password"]):
            yield Diagnostic("ssl_context", f"{store}_Filename and {store}_Password go together.")


def check_client_stores(stores: Settings) -> Iterator[Diagnostic]:
    yield from check_stores(stores)
    if not any(stores[f"{store}_{key}"] for store in _STORES for key in ("Filename", "Password")):
        yield Diagnostic("ssl_context", "This needs Truststore_Filename or Keystore_Filename.")


def add_usual_trust(group: StepGroup) -> None:
    """The authorities that NiFi's Java trusts, for a processor that speaks TLS only if given a store."""
    group.add(
        "parts/key-stores",
        truststore=NifiExpression("${java.home}/lib/security/cacerts"),
        truststore_password=Secret("changeit"),
        truststore_type="JKS",
    )


def add_stores(stores: Settings, group: StepGroup) -> None:
    group.add("parts/key-stores", **store_values(stores))


def store_values(stores: Settings) -> dict[str, Any]:
    values = {"protocol": stores["SSL_Protocol"], "key_password": stores["Key_Password"]}
    for store in _STORES:
        key, path = store.lower(), stores[f"{store}_Filename"]
        # Java reads a PKCS12 store as JKS too, but not the other way round.
        usual = path and ("PKCS12" if path.lower().endswith((".p12", ".pfx")) else "JKS")
        values |= {key: path, f"{key}_password": stores[f"{store}_Password"]}
        values[f"{key}_type"] = stores[f"{store}_Type"] or usual
    return values


_LARGEST = 1 << 20
_STORE_FOLDER = "./data/dcnios-trust"
_STORE_PASSWORD = "certificates are public"


@dataclass(frozen=True)
class Authorities:
    path: str
    certificates: tuple[bytes, ...]

    @property
    def pem(self) -> str:
        """The certificates alone, whatever else their file holds."""
        return "".join(map(ssl.DER_cert_to_PEM_cert, self.certificates))


def _read(path: str) -> Authorities:
    try:
        with open(path, "rb") as file:
            blocks = re.findall(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END", file.read(_LARGEST))
        authorities = Authorities(path, tuple(map(base64.b64decode, blocks)))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=authorities.pem)
    except (ValueError, ssl.SSLError):
        raise ValueError(
            "Expected certificates in PEM form, each starting -----BEGIN CERTIFICATE-----."
        ) from None
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    return authorities


CA_FILE = OwnFile("ca_file", "The authorities to trust in place of the usual ones, PEM.", check=_read)


def add_trust(authorities: Authorities, group: StepGroup) -> None:
    """Adds the controller service TLS."""
    if group.target.version >= (2, 1):
        group.add("parts/trust", certificates=authorities.pem)
        return
    name = f"{short_hash(authorities.pem)}.jks"
    decoder = "EncodeContent" if group.target.has("EncodeContent") else "Base64EncodeContent"
    store = base64.b64encode(_java_key_store(authorities.certificates)).decode()
    group.add_aside("parts/trust-store", store=store, decoder=decoder, folder=_STORE_FOLDER, name=name)
    group.add(
        "parts/key-stores",
        truststore=f"{_STORE_FOLDER}/{name}",
        truststore_password=Secret(_STORE_PASSWORD),
        truststore_type="JKS",
    )


def _java_key_store(certificates: tuple[bytes, ...]) -> bytes:
    """JKS, since a PKCS12 store is salted and would differ at every apply."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, der in enumerate(certificates):
        body += (
            struct.pack(">I", 2)
            + text(str(number))
            + bytes(8)
            + text("X.509")
            + struct.pack(">I", len(der))
            + der
        )
    return body + hashlib.sha1(_STORE_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()
