"""What changed between two specs, field by field."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from kudo_py.api.base import Json
from kudo_py.discovery.provenance.history import HiddenSecret
from kudo_py.discovery.provenance.records import MAX_LEVELS
from kudo_py.engine.base.abridging import is_stand_in

MAX_DEPTH = 40
"""The depth below which a value is compared as a whole."""


def differences(before: Json, after: Json) -> list[Json]:
    """Return the changes, each with `field` and `change`, and with `from` and `to` if shown."""
    return list(_diff_maps(before, after, "{}", 0))


def naming_key(*lists: Sequence[Any]) -> str | None:
    """Return the field that identifies the maps in these lists: `name`, or one like `username`."""
    items = [item for each in lists for item in each]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    candidates = (key for key in items[0] if key.lower().endswith("name"))
    for key in sorted(candidates, key=len):
        is_text = all(isinstance(item.get(key), str) for item in items)
        if is_text and all(len({item[key] for item in each}) == len(each) for each in lists):
            return str(key)
    return None


def _diff_maps(before: Json, after: Json, form: str, depth: int, path: str = "") -> Iterator[Json]:
    for key in sorted(before.keys() | after.keys()):
        field = path + form.format(key)
        if key not in before:
            yield _change(field, "added", {"to": after[key]})
        elif key not in after:
            yield _change(field, "removed", {"from": before[key]})
        elif _text(before[key]) != _text(after[key]):
            inner = list(_diff_values(before[key], after[key], field, depth + 1))
            yield from inner or [_change(field, "changed", {"from": before[key], "to": after[key]})]


def _diff_values(before: Any, after: Any, path: str, depth: int) -> Iterator[Json]:
    """Yield the changes inside two values: none if they have no parts or differ only in order."""
    if depth > MAX_DEPTH or is_stand_in(before) or is_stand_in(after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        yield from _diff_maps(before, after, ".{}", depth, path)
    elif isinstance(before, list) and isinstance(after, list):
        if key := naming_key(before, after):
            old, new = ({item[key]: item for item in each} for each in (before, after))
            yield from _diff_maps(old, new, "[{}]", depth, path)
        else:
            yield from _diff_lists(before, after, path)


def _diff_lists(before: list[Any], after: list[Any], path: str) -> Iterator[Json]:
    """Yield the list items that were added or removed, unless items also repeat or have moved."""
    old, new = ({_text(item): index for index, item in enumerate(each)} for each in (before, after))
    has_repeats = (len(old), len(new)) != (len(before), len(after))
    if has_repeats or [each for each in old if each in new] != [
        each for each in new if each in old
    ]:
        return
    for index in (index for text, index in old.items() if text not in new):
        yield _change(f"{path}[{index}]", "removed", {"from": before[index]})
    for index in (index for text, index in new.items() if text not in old):
        yield _change(f"{path}[{index}]", "added", {"to": after[index]})


def _change(field: str, change: str, values: Json) -> Json:
    if any(isinstance(each, HiddenSecret) for each in values.values()):
        return {"field": field, "change": change, "secret": True}
    shown = {side: _shown(value) for side, value in values.items()}
    return {"field": field, "change": change, **shown}


def _shown(value: Any, depth: int = 0) -> Any:
    if isinstance(value, HiddenSecret):
        return "(secret)"
    if is_stand_in(value):
        return "(too large to keep)"
    if isinstance(value, dict) and depth <= MAX_LEVELS:
        return {key: _shown(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list) and depth <= MAX_LEVELS:
        return [_shown(each, depth + 1) for each in value]
    return value


def _text(value: Any) -> str:
    """Return JSON to compare by. Unlike `==`, this tells true from 1."""
    return json.dumps(value, sort_keys=True, default=repr)
