"""The fields in which two objects differ."""

from collections.abc import Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import same

Path = tuple[str, ...]
"""Leads to a field. A list's item goes by its `name`, and those that have none by `*`."""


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
