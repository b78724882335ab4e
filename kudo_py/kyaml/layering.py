"""Merges maps as Helm merges values: key by key, while a list is replaced."""

from collections.abc import Sequence
from typing import Any


def overlaid(under: Any, over: Any) -> Any:
    """Merge `over` into `under`. A null is kept, so that Helm can remove the default with it."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: overlaid(under.get(key), value) for key, value in over.items()}


def patched(under: Any, over: Any) -> Any:
    """Merge `over` into `under`, and remove each key that it sets to null."""
    if not isinstance(over, dict):
        return over
    under = under if isinstance(under, dict) else {}
    return {
        key: patched(under.get(key), over[key]) if key in over else under[key]
        for key in sorted({*under, *over})
        if over.get(key, True) is not None
    }


def as_patch(under: Any, result: Any) -> Any:
    """Return what `patched` needs to give this result: it, with a null for each key it lacks."""
    if not (isinstance(under, dict) and isinstance(result, dict)):
        return result
    return dict.fromkeys(under) | {key: as_patch(under.get(key), result[key]) for key in result}


def nested(path: Sequence[str], value: Any) -> Any:
    """Return the value wrapped in one map for each key of the path."""
    return {path[0]: nested(path[1:], value)} if path else value


def changed_values(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Return the part of `over` that differs from `under`."""
    changes: dict[str, Any] = {}
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(key), dict):
            changes |= {key: inner} if (inner := changed_values(under[key], value)) else {}
        elif key not in under or not _is_same(under[key], value):
            changes[key] = value
    return changes


def _is_same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
