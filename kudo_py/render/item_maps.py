"""Lets templates look an item up in a map by item, whose keys JSON has turned into text."""

import json
from collections.abc import Mapping
from typing import Any


class ItemMap(dict[str, Any]):
    """A map in which `0` finds the key `"0"`, and a list or a map finds its JSON."""

    def __contains__(self, item: object) -> bool:
        return super().__contains__(_key_of(item))

    def __getitem__(self, item: Any) -> Any:
        return super().__getitem__(_key_of(item))

    def get(self, item: Any, default: Any = None, /) -> Any:
        return super().get(_key_of(item), default)


def with_item_maps(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values, with each that is a map as an `ItemMap`."""
    return {name: ItemMap(each) if type(each) is dict else each for name, each in values.items()}


def _key_of(item: Any) -> Any:
    if isinstance(item, int | float | list | dict):
        return json.dumps(item, sort_keys=True, separators=(",", ":"))
    return item
