"""Nulls in a custom resource, which the server rejects in an apply and drops in any other write."""

import re
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.fields.pairing import Field
from kudo_py.engine.objects.managed_fields import ManagedFields

_REFUSED = re.compile(r'(\S+) in body must be of type [\w,]+: "null"')


def rejected_nulls(message: str) -> set[str]:
    """Return the paths at which the server has found a null that its schema does not allow."""
    return set(_REFUSED.findall(message))


def without_nulls(value: Any, paths: set[str], here: str = "") -> Any:
    if isinstance(value, list):
        return [without_nulls(item, paths, f"{here}[{index}]") for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    below = ((name, f"{here}.{name}" if here else name) for name in value)
    return {
        name: without_nulls(value[name], paths, path)
        for name, path in below
        if value[name] is not None or path not in paths
    }


def with_emptied(result: Json, live: Json) -> Json:
    """Return the live object with the maps and lists emptied that are empty in `result`.

    An apply that removes the last entry of one leaves a null in its place.
    """
    managed = ManagedFields(live)
    emptied = {
        field.path: type(field.live)()
        for field in Field.root(result, live, managed).differing()
        if field.children and not field.unit.is_atomic and _has_nothing(field.wanted)
    }
    body: Json = Field.root(live, live, managed).rewritten(emptied)
    return live | body


def _has_nothing(value: Json | list[Any]) -> bool:
    return all(each is None for each in (value.values() if isinstance(value, dict) else value))
