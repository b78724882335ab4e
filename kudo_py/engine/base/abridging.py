"""Values too large for a history. A digest stands for each, so that a change still shows."""

from collections.abc import Iterable
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical, digest_of

_MARK = "kudo.dev/too-large"


def stand_in(value: Any) -> Json:
    return {_MARK: digest_of(value)}


def is_stand_in(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {_MARK}


def abridged(values: Json, max_bytes: int) -> Json:
    """The largest go first. Very many small ones may still be too much."""
    excess, result = len(canonical(values)) - max_bytes, dict(values)
    for name in sorted(values, key=lambda name: -len(canonical(values[name]))):
        saving = len(canonical(values[name])) - len(canonical(stand_in(None)))
        if excess <= 0 or saving <= 0:
            break
        result[name], excess = stand_in(values[name]), excess - saving
    return result


def restored(values: Json, others: Iterable[Json]) -> Json:
    """With each value that another revision still has."""
    lost = {name: value for name, value in values.items() if is_stand_in(value)}
    return values | {
        name: other[name]
        for other in others
        for name in lost.keys() & other.keys()
        if stand_in(other[name]) == lost[name]
    }
