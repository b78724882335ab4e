"""Finds which of the certificates that a chart generated earlier must be renewed."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from kudo_py.pki import UNREADABLE


class Generated(NamedTuple):
    """One random text of a chart, in two renderings of today and as it was kept."""

    new: str
    twin: str
    kept: str


def outdated(texts: Sequence[Generated]) -> set[str]:
    """Return the kept texts to drop, if a certificate has expired or lacks a name.

    The authority's key is seldom kept, so all that it signed goes with it. A key goes only with
    its certificate, since any other may be the one that decrypts the data.
    """
    issuers = {each.issuer for text in texts for each in _due(text)}
    if not issuers:
        return set()
    renewed = [text for text in texts if any(c.issuer in issuers for c in _certificates(text.new))]
    certificates = [each for text in renewed for each in _certificates(text.new)]
    keys = [text for text in texts if _is_key_of(text.new, certificates)]
    return {text.kept for text in (*renewed, *keys)}


def _due(text: Generated) -> list[x509.Certificate]:
    """Return the new certificates whose kept ones have expired or lack a name.

    A new certificate starts now. A name that differs between the renderings is random.
    """
    with suppress(*UNREADABLE):
        return [
            new
            for new, twin, kept in zip(*map(_certificates, text), strict=False)
            if kept.not_valid_after_utc <= new.not_valid_before_utc
            or (_names(new) & _names(twin)) - _names(kept)
        ]
    return []


def _names(certificate: x509.Certificate) -> set[object]:
    """Return the names that it is valid for.

    A client reads the subject only if there are no alternative names.
    """
    with suppress(x509.ExtensionNotFound):
        return set(
            certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        )
    return {certificate.subject}


def _certificates(text: str) -> list[x509.Certificate]:
    with suppress(*UNREADABLE):
        return x509.load_pem_x509_certificates(_pem(text))
    return []


def _is_key_of(text: str, certificates: list[x509.Certificate]) -> bool:
    with suppress(*UNREADABLE):
        # Only its public half is read, and validating a large key takes seconds.
        key = load_pem_private_key(_pem(text), None, unsafe_skip_rsa_key_validation=True)
        return any(each.public_key() == key.public_key() for each in certificates)
    return False


def _pem(text: str) -> bytes:
    return text.encode() if "-----BEGIN" in text else base64.b64decode(text)
