"""Edits that copy, and that leave alone a value of a shape they do not expect."""

from collections.abc import Callable
from typing import Any

from kudo_py.api.base import Json


def without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}


def defaulted(value: Any, defaults: Json) -> Any:
    """Fill in the absent keys of a map. To the API server, a null is as good as absent."""
    if value is None:
        return defaults
    if not isinstance(value, dict):
        return value
    return value | {key: item for key, item in defaults.items() if value.get(key) is None}


def edited(value: Any, path: str, edit: Callable[[Json], Json]) -> Any:
    """Edit each map at a dotted path, in which `*` stands for the items of a list."""
    step, _, rest = path.partition(".")
    if step == "*":
        return [edited(item, rest, edit) for item in value] if isinstance(value, list) else value
    if not isinstance(value, dict):
        return value
    if not step:
        return edit(value)
    return value | {step: edited(value[step], rest, edit)} if step in value else value


def renamed(value: Json, old: str, new: str) -> Json:
    return {new if key == old else key: item for key, item in value.items()}
