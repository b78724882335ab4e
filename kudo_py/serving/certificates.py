"""A server's self-signed certificate: issuing it, storing it, and telling when to renew it."""

import base64
import ssl
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import serialization

from kudo_py import pki
from kudo_py.api.base import Json

_LIFETIME = timedelta(days=90)
_RENEWED_BEFORE = timedelta(days=30)
_CLOCK_SLACK = timedelta(hours=1)
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True, repr=False)
class Certificate:
    own: x509.Certificate
    key: bytes
    bundle: bytes
    """The CA bundle: this certificate, and the previous one that a replica may still serve."""

    @classmethod
    def issue(cls, hosts: Sequence[str], now: datetime, previous: Self | None = None) -> Self:
        validity = now - _CLOCK_SLACK, now + _LIFETIME
        pair = pki.issue(pki.subject("kudo-py"), validity, None, [pki.SERVER], hosts)
        bundle = pair.certificate_pem + (previous.pem if previous else b"")
        return cls(pair.certificate, pair.key_pem, bundle)

    @classmethod
    def read(cls, data: Json) -> Self | None:
        """Parse a Secret's data. Return None unless it holds a certificate that can be served."""
        with suppress(KeyError, TypeError, ValueError):
            own, key, bundle = (base64.b64decode(data[name]) for name in _KEYS)
            certificate = x509.load_pem_x509_certificate(own)
            matches = (
                serialization.load_pem_private_key(key, None).public_key()
                == certificate.public_key()
            )
            if matches and own in bundle:
                return cls(certificate, key, bundle)
        return None

    @property
    def data(self) -> dict[str, str]:
        parts = (base64.b64encode(part).decode() for part in (self.pem, self.key, self.bundle))
        return dict(zip(_KEYS, parts, strict=True))

    @property
    def pem(self) -> bytes:
        return self.own.public_bytes(_PEM)

    def load_into(self, tls: ssl.SSLContext) -> None:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` reads only files.
            file.write(self.pem + self.key)
            tls.load_cert_chain(file.name)

    def is_good_for(self, hosts: Sequence[str], now: datetime) -> bool:
        """Return whether it covers all the hosts and is not yet due for renewal."""
        names = {
            name
            for extension in self.own.extensions
            if isinstance(extension.value, x509.SubjectAlternativeName)
            for name in extension.value
        }
        is_due = now >= self.own.not_valid_after_utc - _RENEWED_BEFORE
        return not is_due and names >= set(map(pki.general_name, hosts))


_KEYS = ("tls.crt", "tls.key", "ca.crt")
