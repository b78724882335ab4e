"""One spelling of a JSON value, to compare it by and to take its digest."""

import hashlib
import json
from typing import Any

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells true from 1."""
    return canonical(one) == canonical(other)


def canonical(value: Any) -> str:
    return _CANONICAL.encode(value)


def digest_of(value: Any) -> str:
    """Stored in status, so changing this would run a plan on every Instance."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:16]
