"""A throwaway certificate authority."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kudo_py import pki

_LIFETIME = timedelta(days=365)
_CLOCK_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    """Issues certificates and writes them to `directory`. Its own key never leaves memory."""

    def __init__(self, directory: Path, name: str = "kudo-sandbox") -> None:
        directory.mkdir(mode=0o700, exist_ok=True)
        self._directory = directory
        self._own = pki.new_authority(pki.subject(name), _validity())
        self.certificate = directory / "authority.crt"
        self.certificate.write_bytes(self._own.certificate_pem)

    def server(self, address: str) -> KeyPair:
        subject, hosts = pki.subject("kube-apiserver"), [address, "localhost"]
        return self._write(pki.issue(subject, _validity(), self._own, [pki.SERVER], hosts))

    def client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        subject = pki.subject(user, groups)
        return self._write(pki.issue(subject, _validity(), self._own, [pki.CLIENT]))

    def signing_key(self) -> Path:
        """Generate a key with no certificate, for service accounts' tokens."""
        return _write_key(self._directory / "signing.key", pki.new_key())

    def _write(self, issued: pki.KeyPair) -> KeyPair:
        stem = self._directory / issued.fingerprint  # A user's name may hold any character.
        pair = KeyPair(stem.with_suffix(".crt"), _write_key(stem.with_suffix(".key"), issued.key))
        pair.certificate.write_bytes(issued.certificate_pem)
        return pair


def _validity() -> pki.Validity:
    now = datetime.now(UTC)
    return now - _CLOCK_SLACK, now + _LIFETIME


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
