"""This module makes a home's own certificate authority, and the two certificates it signs."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from dcnios.local import files

AUTHORITY = x509.Name.from_rfc4514_string("CN=DCNiOS private NiFi")
LIFETIME = datetime.timedelta(days=3650)
RENEW_BEFORE = datetime.timedelta(days=365)
SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def ensure(folder: Path) -> None:
    """Make the certificates, unless usable ones exist.

    The authority's key is never saved, so nothing can be signed with it later.
    """
    if _are_usable(folder):
        return
    # Written last, it marks a complete set.
    (folder / "ca.crt").unlink(missing_ok=True)
    signer = ec.generate_private_key(ec.SECP256R1())
    loopback = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    for name, usage in (
        ("server", ExtendedKeyUsageOID.SERVER_AUTH),
        ("owner", ExtendedKeyUsageOID.CLIENT_AUTH),
    ):
        key = ec.generate_private_key(ec.SECP256R1())
        draft = (
            _draft(x509.Name.from_rfc4514_string(f"CN={name}"), key)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
            .add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
        )
        if name == "server":
            draft = draft.add_extension(x509.SubjectAlternativeName(loopback), critical=False)
        unencrypted = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        files.write_private(folder / f"{name}.key", unencrypted)
        _sign(draft, signer, folder / f"{name}.crt")
    authority = (
        _draft(AUTHORITY, signer)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(SIGNS_CERTIFICATES, critical=True)
    )
    _sign(authority, signer, folder / "ca.crt")


def _are_usable(folder: Path) -> bool:
    try:
        for name in ("server", "owner"):
            serialization.load_pem_private_key((folder / f"{name}.key").read_bytes(), None)
        expiry = min(
            x509.load_pem_x509_certificate((folder / f"{name}.crt").read_bytes()).not_valid_after_utc
            for name in ("ca", "server", "owner")
        )
    except (FileNotFoundError, ValueError):
        return False
    return expiry - RENEW_BEFORE > datetime.datetime.now(datetime.UTC)


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return x509.CertificateBuilder(
        issuer_name=AUTHORITY,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),
        not_valid_after=now + LIFETIME,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _sign(draft: x509.CertificateBuilder, signer: ec.EllipticCurvePrivateKey, file: Path) -> None:
    files.write_private(file, draft.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
