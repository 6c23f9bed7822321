"""`ca_file`: a private certificate authority, which travels in the flow."""

import base64
import hashlib
import re
import ssl
import struct
from dataclasses import dataclass

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret, short_hash
from dcnios.workflow.fields import OwnFile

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
