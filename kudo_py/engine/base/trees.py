"""Reads, extends and compares JSON that may have any shape."""

from collections.abc import Iterator, Sequence
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import same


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


Path = tuple[str, ...]
"""The path to a field. A list's item goes by its `name`, and those that have none by `*`."""


def differing(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    """Yield the path of each place where two values differ."""
    if isinstance(one, dict | list) and type(one) is type(other):
        ours, theirs = parts_of(one), parts_of(other)
        if [key for key, _ in ours] == [key for key, _ in theirs]:
            for (key, part), (_, counterpart) in zip(ours, theirs, strict=True):
                yield from differing(part, counterpart, (*path, key))
            return
    if not same(one, other):
        yield path


def parts_of(value: Json | list[Any]) -> list[tuple[str, Any]]:
    """Return the entries of a map or a list, each with its step of a `Path`."""
    if isinstance(value, dict):
        return list(value.items())
    return [(str(each.get("name", "*")) if isinstance(each, dict) else "*", each) for each in value]


def deep_merged(body: Json, part: Json) -> Json:
    """Return a copy with the values of a partial object. Maps merge, and lists are replaced."""
    result = dict(body)
    for key, value in part.items():
        result[key] = deep_merged(body.get(key) or {}, value) if isinstance(value, dict) else value
    return result
