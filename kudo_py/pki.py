"""Makes and reads X.509 certificates and their keys. It is told the time, and does no I/O."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from ipaddress import ip_address
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
MAX_COMMON_NAME_LENGTH = 64
UNREADABLE = (
    *(ValueError, TypeError, UnsupportedAlgorithm),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)
"""What parsing a certificate or a key may raise."""

_PEM = serialization.Encoding.PEM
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

Validity = tuple[datetime, datetime]


@dataclass(frozen=True, repr=False)
class KeyPair:
    """A certificate with its private key."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def read(cls, certificate: bytes, key: bytes) -> Self | None:
        """Parse PEM. Return None unless they are a certificate and its elliptic-curve key."""
        with suppress(*UNREADABLE):
            public = x509.load_pem_x509_certificate(certificate)
            # Validating a large RSA key takes seconds, and it would be rejected anyway.
            private = serialization.load_pem_private_key(
                key, None, unsafe_skip_rsa_key_validation=True
            )
            if isinstance(private, ec.EllipticCurvePrivateKey):
                return cls(public, private) if private.public_key() == public.public_key() else None
        return None

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(_PEM)

    @property
    def key_pem(self) -> bytes:
        return key_pem(self.key)

    @property
    def fingerprint(self) -> str:
        return self.certificate.fingerprint(hashes.SHA256()).hex()

    @property
    def hosts(self) -> list[str]:
        """The DNS names and addresses that it is valid for, in order."""
        with suppress(x509.ExtensionNotFound, *UNREADABLE):
            names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            return [str(each.value) for each in names.value]
        return []

    def has_issued(self, other: "KeyPair") -> bool:
        with suppress(InvalidSignature, *UNREADABLE):
            other.certificate.verify_directly_issued_by(self.certificate)
            return True
        return False


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def subject(common_name: str, organizations: Iterable[str] = ()) -> x509.Name:
    attributes = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, each) for each in organizations]
    return x509.Name([*attributes, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def new_authority(name: x509.Name, validity: Validity) -> KeyPair:
    """Return a self-signed authority, which can sign certificates but no further authority."""
    constraints = x509.BasicConstraints(ca=True, path_length=0)
    return _sign(name, validity, None, critical=[constraints, _SIGNS_CERTIFICATES])


def issue(
    name: x509.Name,
    validity: Validity,
    authority: KeyPair | None,
    usages: Sequence[x509.ObjectIdentifier],
    hosts: Sequence[str] = (),
) -> KeyPair:
    """Return a certificate with a new key. With no authority it signs itself."""
    extensions: list[x509.ExtensionType] = [x509.ExtendedKeyUsage(usages)]
    if hosts:
        extensions.append(x509.SubjectAlternativeName(map(general_name, hosts)))
    return _sign(name, validity, authority, other=extensions)


def _sign(
    name: x509.Name,
    validity: Validity,
    authority: KeyPair | None,
    *,
    critical: Sequence[x509.ExtensionType] = (),
    other: Sequence[x509.ExtensionType] = (),
) -> KeyPair:
    key = new_key()
    issuer, signer = (authority.certificate.subject, authority.key) if authority else (name, key)
    builder = x509.CertificateBuilder(
        issuer, name, key.public_key(), x509.random_serial_number()
    ).not_valid_before(validity[0])
    identifiers = (  # Python verifies strictly since 3.13, which takes both.
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    )
    for extension in (*critical, *other, *identifiers):
        builder = builder.add_extension(extension, critical=extension in critical)
    return KeyPair(builder.not_valid_after(validity[1]).sign(signer, hashes.SHA256()), key)


def general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
