"""A private certificate authority."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Test authority {folder.name}")
        self.certificate = self._sign(self._name, self._key, is_authority=True)
        self.file = folder / "ca.pem"
        self.file.write_bytes(self.certificate.public_bytes(PEM))

    def pem(self, name):
        """A file with a new key and its certificate, valid for loopback."""
        key, certificate = self._issue(name)
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self._write(f"{name}.pem", private + certificate.public_bytes(PEM))

    def key_store(self, name, password):
        key, certificate = self._issue(name)
        store = pkcs12.serialize_key_and_certificates(b"key", key, certificate, None, _locked(password))
        return self._write(f"{name}.p12", store)

    def trust_store(self, password):
        trusted = [pkcs12.PKCS12Certificate(self.certificate, b"ca")]
        return self._write("trust.p12", pkcs12.serialize_java_truststore(trusted, _locked(password)))

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.pem("server"))
        return context

    def _issue(self, name):
        key = ec.generate_private_key(ec.SECP256R1())
        return key, self._sign(_name(name), key, is_authority=False)

    def _sign(self, subject, key, is_authority):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False)
        for extension in (
            x509.BasicConstraints(is_authority, None),
            usage,
            x509.SubjectAlternativeName(hosts),
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256())

    def _write(self, name, content):
        (self._folder / name).write_bytes(content)
        return self._folder / name


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _locked(password):
    return serialization.BestAvailableEncryption(password.encode())
