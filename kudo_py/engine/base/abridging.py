"""Replaces values that are too large for a history with digests, so that a change still shows."""

from collections.abc import Iterable
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical, digest_of

_MARK = "kudo.dev/too-large"


def stand_in(value: Any) -> Json:
    """Return the digest that is stored in place of a large value."""
    return {_MARK: digest_of(value)}


def is_stand_in(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {_MARK}


def abridged(values: Json, max_bytes: int) -> Json:
    """Replace the largest values with digests until the rest fits.

    Very many small values may still exceed the limit.
    """
    excess, result = len(canonical(values)) - max_bytes, dict(values)
    for name in sorted(values, key=lambda name: -len(canonical(values[name]))):
        saving = len(canonical(values[name])) - len(canonical(stand_in(None)))
        if excess <= 0 or saving <= 0:
            break
        result[name], excess = stand_in(values[name]), excess - saving
    return result


def restored(values: Json, others: Iterable[Json]) -> Json:
    """Replace each digest with its value, if another revision still has that."""
    lost = {name: value for name, value in values.items() if is_stand_in(value)}
    return values | {
        name: other[name]
        for other in others
        for name in lost.keys() & other.keys()
        if stand_in(other[name]) == lost[name]
    }
