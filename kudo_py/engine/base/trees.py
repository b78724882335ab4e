"""Reading and extending JSON that may have any shape."""

from collections.abc import Sequence
from typing import Any

from kudo_py.api.base import Json


def dig(value: Any, path: Sequence[str]) -> Any:
    """Return the value at a path of keys, or None if there is none."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def merged(body: Json, path: Sequence[str], entries: Json) -> Json:
    """Return a copy with entries added to the map at the path.

    Wrong shapes are left for the server to reject.
    """
    copy: Json = _merged(body, path, entries)
    return copy


def _merged(value: Any, path: Sequence[str], entries: Json) -> Any:
    if value is None:
        value = {}
    if not isinstance(value, dict):
        return value
    if not path:
        return value | entries
    return value | {path[0]: _merged(value.get(path[0]), path[1:], entries)}


def maps_in(items: Any) -> list[Json]:
    """Return the items of a list that are maps, or nothing if it is not a list."""
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
