"""A throwaway certificate authority."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=365)
_CLOCK_SLACK = timedelta(days=1)
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    """Issues certificates and writes them to `directory`. Its own key never leaves memory."""

    def __init__(self, directory: Path, name: str = "kudo-sandbox") -> None:
        directory.mkdir(mode=0o700, exist_ok=True)
        self._directory = directory
        self._key = _new_key()
        self._name = _subject(name)
        self.certificate = directory / "authority.crt"
        self.certificate.write_bytes(
            self._sign(
                self._builder(self._name, self._key)
                .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
                .add_extension(_SIGNS_CERTIFICATES, critical=True)
            )
        )

    def server(self, address: str) -> KeyPair:
        return self._issue(
            _subject("kube-apiserver"),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
            x509.SubjectAlternativeName(
                [x509.IPAddress(ip_address(address)), x509.DNSName("localhost")]
            ),
        )

    def client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        return self._issue(
            _subject(user, groups), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        )

    def signing_key(self) -> Path:
        """Generate a key with no certificate, for service accounts' tokens."""
        return _write_key(self._directory / "signing.key", _new_key())

    def _issue(self, subject: x509.Name, *extensions: x509.ExtensionType) -> KeyPair:
        key = _new_key()
        builder = self._builder(subject, key)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        # Named by the key, because a user's name may hold any character.
        stem = (
            self._directory
            / x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()
        )
        pair = KeyPair(stem.with_suffix(".crt"), _write_key(stem.with_suffix(".key"), key))
        pair.certificate.write_bytes(self._sign(builder))
        return pair

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey
    ) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        # Python verifies strictly since 3.13, which takes both identifiers.
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuers = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SLACK)
            .not_valid_after(now + _LIFETIME)
            .add_extension(own, critical=False)
            .add_extension(issuers, critical=False)
        )

    def _sign(self, builder: x509.CertificateBuilder) -> bytes:
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _subject(name: str, groups: Sequence[str] = ()) -> x509.Name:
    """Return a subject whose common name is the user, and whose organizations are the groups."""
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _write_key(path: Path, key: ec.EllipticCurvePrivateKey) -> Path:
    path.touch(mode=0o600)
    path.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    return path
