"""Finds the revision that first had a field, or a value in it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.discovery.provenance.differences import MAX_DEPTH, naming_key
from kudo_py.discovery.provenance.history import HiddenSecret, SpecRevision
from kudo_py.discovery.provenance.instance_history import COMPLETED
from kudo_py.discovery.query import RouteError
from kudo_py.engine.base.abridging import is_stand_in
from kudo_py.engine.base.canonical import same
from kudo_py.errors import suggest

_MAX_FIELD_LENGTH, _MAX_VALUE_LENGTH = 500, 10_000


def search(entries: Sequence[SpecRevision], field: str, value: str) -> Json:
    """Report when `field` first had `value`, or with no value when the field first appeared."""
    if len(field) > _MAX_FIELD_LENGTH or len(value) > _MAX_VALUE_LENGTH:
        message = f'"field" takes {_MAX_FIELD_LENGTH} characters, and "value" {_MAX_VALUE_LENGTH}.'
        raise RouteError(HTTPStatus.BAD_REQUEST, message)
    found = _found_in_each(entries, field)
    if any(isinstance(each, HiddenSecret) for values in found for each in values):
        message = f'"{field}" is secret. Leave out "field" to see in which revisions it changed.'
        raise RouteError(HTTPStatus.FORBIDDEN, message)
    wanted_values = _interpretations(value)
    had = [any(not value or _contains(each, wanted_values) for each in values) for values in found]
    first = had.index(True) if any(had) else None
    remarks = list(_summary(entries, had))
    if any(is_stand_in(each) for entry in entries for each in _descendants(entry.content)):
        remarks.append("Values that were too large to keep were not searched.")
    return {
        "field": field,
        "value": value or None,
        "first": None if first is None else entries[first].label,
        "orEarlier": first is not None and entries[first].after_gap,
        "present": had[-1],
        "answer": " ".join(remarks),
    }


def _summary(entries: Sequence[SpecRevision], had: list[bool]) -> Iterator[str]:
    if not any(had):
        is_whole = not any(each.after_gap for each in entries)
        yield "No revision has had it." if is_whole else "No revision that is kept has it."
        return
    start = had.index(True)
    first = entries[start]
    if not first.after_gap:
        yield f"It first appeared in {first}."
    elif start == 0:
        yield f"It was already so in the oldest that is kept, {first}."
    else:
        yield f"It appeared after revision {entries[start - 1].label}, and by {first}."
        yield "What came between is not kept."
    if any(each.after_gap for each in entries[:start]):
        yield "It may also have been so in an earlier one that is not kept."
    having = (each for each, has in zip(entries, had, strict=True) if has)
    completed = next((each for each in having if each.outcome == COMPLETED), None)
    if completed and completed is not first:
        yield f"The first to complete with it was {completed}."
    for entry, has, before in list(zip(entries[1:], had[1:], had, strict=False))[start:]:
        if has != before:
            yield f"It was {'back' if has else 'gone'} in {entry}."


def _found_in_each(entries: Sequence[SpecRevision], field: str) -> list[list[Any]]:
    """Return the field's values in each revision.

    A path may leave out its start. It then means the matching fields nearest to the top.
    """
    path = "." + field.strip().removeprefix(".")
    levels: list[list[Any]] = [[entry.content] for entry in entries]
    for _ in range(MAX_DEPTH):
        found = [_values_at(level, path) for level in levels]
        if any(found):
            return found
        levels = [[each for node in level for each in _children(node)] for level in levels]
    maps = (each for entry in entries for each in _descendants(entry.content))
    known = {key for each in maps if isinstance(each, dict) for key in each}
    hint = suggest(field.rpartition(".")[2], known)
    raise RouteError(HTTPStatus.NOT_FOUND, f'No revision that is kept has "{field}". {hint}')


def _values_at(starts: list[Any], path: str) -> list[Any]:
    """Return the values at a path.

    Keys are tried against the path, rather than the path split, since a key may hold dots.
    """
    found, waiting = [], [(node, path) for node in starts]
    visited = set()  # An item may be reached by its name, by its index, and by neither.
    while waiting:
        node, rest = waiting.pop()
        if not rest or isinstance(node, HiddenSecret):
            found.append(node)
        elif (id(node), rest) not in visited:
            visited.add((id(node), rest))
            waiting += _steps(node, rest)
    return found


def _steps(node: Any, path: str) -> Iterator[tuple[Any, str]]:
    for key, inner in _members(node):
        for step in (f".{key}", f"[{key}]"):
            rest = path.removeprefix(step)
            if rest != path and rest[:1] in ("", ".", "["):
                yield inner, rest
    if isinstance(node, list):  # `users.role` is the role of any user.
        yield from ((item, path) for item in node if isinstance(item, dict))


def _members(node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        yield from node.items()
    elif isinstance(node, list):
        yield from ((str(index), item) for index, item in enumerate(node))
        if key := naming_key(node):
            yield from ((item[key], item) for item in node)


def _children(node: Any) -> list[Any]:
    """Return the nested maps and lists. A secret is left out, or every path would match it."""
    inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [each for each in inner if isinstance(each, dict | list)]


def _descendants(content: Json) -> Iterator[Any]:
    level = [content]
    while level:
        yield from level
        level = [each for node in level for each in _children(node)]


def _interpretations(text: str) -> list[Any]:
    """Return the text itself, and the number, boolean, list or map that it spells."""
    with suppress(kyaml.YamlError):
        read = kyaml.load(text, source="the value")
        if not (read is None or isinstance(read, str)):
            return [text, int(read) if isinstance(read, float) and read.is_integer() else read]
    return [text]


def _contains(node: Any, wanted_values: list[Any]) -> bool:
    return any(_equals(each, wanted) for each in (node, *_parts(node)) for wanted in wanted_values)


def _parts(node: Any) -> Iterator[Any]:
    """Yield a map's keys, or a list's members and their names. KUDO packages have lists as text."""
    if isinstance(node, dict):
        yield from node
    elif isinstance(node, str):
        yield from map(str.strip, re.split("[,\n]", node))
    elif isinstance(node, list):
        yield from node
        for item in (each for each in node if isinstance(each, dict)):
            names = [value for key, value in item.items() if key.lower() in ("name", "username")]
            yield from names or item.values()


def _equals(value: Any, wanted: Any) -> bool:
    """Compare exactly. `==` goes first, to keep a map that holds a secret away from `same`."""
    return value == wanted and same(value, wanted)
