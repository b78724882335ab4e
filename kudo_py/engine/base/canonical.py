"""Canonical JSON, by which values are compared and hashed."""

import hashlib
import json
from typing import Any

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def same(one: Any, other: Any) -> bool:
    """Return whether two values are equal as JSON. Unlike `==`, this tells true from 1."""
    return canonical(one) == canonical(other)


def canonical(value: Any) -> str:
    return _CANONICAL.encode(value)


def digest_of(value: Any) -> str:
    """Return a short hash of the value.

    It is stored in status, so changing this function would run a plan on every Instance.
    """
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:16]
