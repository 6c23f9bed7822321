"""The TLS keys that several kinds share.

`ssl_context` names stores on the NiFi host. `ca_file` names private authorities, which travel in the flow.
"""

import base64
import hashlib
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dcnios.config.nodes import Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import NifiExpression, Secret, short_hash
from dcnios.workflow import setting
from dcnios.workflow.fields import NifiPath
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings

_LARGEST = 1 << 20
_STORE_FOLDER = "./data/dcnios-trust"
_STORE_PASSWORD = "certificates are public"


@dataclass(frozen=True)
class _StorePath(NifiPath):
    def parse(self, node: Node, reading: LoadContext) -> str:
        name = reading.text(node)
        return (
            super().parse(node, reading)
            if reading.is_local or name.startswith(("/", ".", "~"))
            else f"./data/{name}"
        )


def _store_file(holds: str) -> OptionalSetting[str]:
    place = "A bare name is in NiFi's `data` folder, or with `endpoint: local` beside this file."
    return OptionalSetting(_StorePath("", f"The store with {holds}. {place}"))


_PASSWORD = setting.secret("Its password.")
_TYPE = setting.choice("Its format. Default: PKCS12 for `.p12` and `.pfx`, else JKS.", ("PKCS12", "JKS"))


class Stores(Settings):
    keystore = _store_file("this element's own key and certificate").named("Keystore_Filename")
    keystore_password = _PASSWORD.named("Keystore_Password")
    keystore_type = _TYPE.named("Keystore_Type")
    key_password = setting.secret("The key's password, if it is not the key store's.").named("Key_Password")
    truststore = _store_file("the certificates to trust").named("Truststore_Filename").never_empty()
    truststore_password = _PASSWORD.named("Truststore_Password")
    truststore_type = _TYPE.named("Truststore_Type")
    protocol = setting.choice("The TLS version. Default: any.", ("TLS", "TLSv1.2", "TLSv1.3")).named(
        "SSL_Protocol"
    )


SSL_CONTEXT = setting.section("Key and trust stores on the NiFi host.", Stores).named("ssl_context")


def check_stores(stores: Stores) -> Iterator[Diagnostic]:
    for name, file, password in (
        ("Keystore", stores.keystore, stores.keystore_password),
        ("Truststore", stores.truststore, stores.truststore_password),
    ):
        if bool(file) != bool(password):
            yield Diagnostic("ssl_context", f"{name}_Filename and {name}_Password go together.")


def check_client_stores(stores: Stores) -> Iterator[Diagnostic]:
    yield from check_stores(stores)
    if not (stores.keystore or stores.keystore_password or stores.truststore or stores.truststore_password):
        yield Diagnostic("ssl_context", "This needs Truststore_Filename or Keystore_Filename.")


def add_usual_trust(group: StepGroup) -> None:
    """Trust what NiFi's Java trusts, for a processor that speaks TLS only if it is given a store."""
    group.add(
        "parts/key-stores",
        truststore=NifiExpression("${java.home}/lib/security/cacerts"),
        truststore_password=Secret("changeit"),
        truststore_type="JKS",
    )


def add_stores(stores: Stores, group: StepGroup) -> None:
    group.add("parts/key-stores", **store_values(stores))


def store_values(stores: Stores) -> dict[str, Any]:
    return {
        "protocol": stores.protocol,
        "key_password": stores.key_password,
        "keystore": stores.keystore,
        "keystore_password": stores.keystore_password,
        "keystore_type": stores.keystore_type or _usual_type(stores.keystore),
        "truststore": stores.truststore,
        "truststore_password": stores.truststore_password,
        "truststore_type": stores.truststore_type or _usual_type(stores.truststore),
    }


def _usual_type(path: str | None) -> str | None:
    """Choose JKS when in doubt, since Java reads a PKCS12 store as JKS too, but not the other way round."""
    return path and ("PKCS12" if path.lower().endswith((".p12", ".pfx")) else "JKS")


@dataclass(frozen=True)
class Authorities:
    path: str
    certificates: tuple[bytes, ...]

    @property
    def pem(self) -> str:
        """Return the certificates alone, whatever else their file holds."""
        import ssl  # It is slow to import, and most workflows name no authority.

        return "".join(map(ssl.DER_cert_to_PEM_cert, self.certificates))


def _read(path: str) -> Authorities:
    import ssl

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


CA_FILE = (
    setting.own_file("A PEM file with the certificate authorities to trust, in place of the system's.")
    .check(_read)
    .named("ca_file")
)


def add_trust(authorities: Authorities, group: StepGroup) -> None:
    """Add the controller service TLS, which trusts these authorities."""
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
    """Write a JKS store, since a PKCS12 store is salted and would differ at every apply."""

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
