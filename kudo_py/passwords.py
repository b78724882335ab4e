"""Derives passwords from a seed.

Users' data is protected by these passwords, so the algorithm can never change.
"""

import hashlib
import hmac
import re

_CANDIDATE = re.compile(r"(?=([0-9a-f]{24})([0-9a-f]{8}))")


def derive(seed: str, label: str) -> str:
    """Return the password for a seed and a label.

    It ends in a checksum, so that it can be recognised without its seed or label.
    """
    body = hmac.new(seed.encode(), f"password/{label}".encode(), "sha256").hexdigest()[:24]
    return body + _checksum(body)


def find_derived(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each derived password in the text."""
    candidates = _CANDIDATE.finditer(text)
    return [(each.start(1), each.end(2)) for each in candidates if _checksum(each[1]) == each[2]]


def _checksum(body: str) -> str:
    return hashlib.sha256(f"kudo.dev/derived/{body}".encode()).hexdigest()[:8]
