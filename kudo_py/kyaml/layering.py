"""Maps laid over one another, as Helm does with values: key by key, while a list is replaced."""

from collections.abc import Sequence
from typing import Any


def overlaid(under: Any, over: Any) -> Any:
    """A null stays, since it is Helm that takes it to remove a default."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: overlaid(under.get(key), value) for key, value in over.items()}


def nested(path: Sequence[str], value: Any) -> Any:
    return {path[0]: nested(path[1:], value)} if path else value


def departures(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """The part of `over` that changes something."""
    changes: dict[str, Any] = {}
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(key), dict):
            changes |= {key: inner} if (inner := departures(under[key], value)) else {}
        elif key not in under or not _is_same(under[key], value):
            changes[key] = value
    return changes


def _is_same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
