"""Making the fields that KUDO wrote ours, so that an apply removes those that a template drops."""

import json
from functools import reduce
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, merged

_KUDO = "manager"  # Many other operators go by this name too.
_RECORD = ("f:metadata", "f:annotations", f"f:{well_known.LAST_APPLIED}")


def migrated_entries(body: Json, manager: str) -> list[Json] | None:
    """The object's `managedFields` with KUDO's share given to `manager`; None if it has none."""
    entries = body["metadata"].get("managedFields", [])
    kudos = [entry for entry in entries if _is_kudos(entry)]
    if not kudos or (written := _as_kudo_wrote_it(body)) is None:
        return None
    ours = [each for each in entries if (each["manager"], each["operation"]) == (manager, "Apply")]
    shares = [_within(each["fieldsV1"], written) for each in kudos]
    entry = {
        "manager": manager,
        "operation": "Apply",
        "apiVersion": body["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": reduce(_union, [*shares, *(each["fieldsV1"] for each in ours)]),
    }
    # The rest of KUDO's share is defaults. Left with an owner, one would keep its container alive.
    return [entry, *(each for each in entries if each not in kudos + ours)]


def _is_kudos(entry: Json) -> bool:
    """After a restore from a backup, KUDO's fields go by the name of the tool that restored."""
    is_update = entry["operation"] == "Update" and not entry.get("subresource")
    return is_update and (entry["manager"] == _KUDO or dig(entry["fieldsV1"], _RECORD) is not None)


def _as_kudo_wrote_it(body: Json) -> Json | None:
    try:
        written = json.loads(body["metadata"]["annotations"][well_known.LAST_APPLIED])
    except (KeyError, ValueError):
        return None
    record = {well_known.LAST_APPLIED: ""}
    return (
        merged(written, ("metadata", "annotations"), record) if isinstance(written, dict) else None
    )


def _within(fields: Json, value: Any) -> Json:
    """The part of a FieldsV1 tree that the value has."""
    kept: Json = {}
    for key, below in fields.items():
        for part in _parts(key, value)[:1]:
            kept[key] = _within(below, part)
    return kept


def _parts(key: str, value: Any) -> list[Any]:
    """What one step of the tree leads to: a field, an item by its keys, or an item by its value."""
    step, _, name = key.partition(":")
    items = value if isinstance(value, list) else []
    if step == "f":
        return [value[name]] if isinstance(value, dict) and name in value else []
    if step == "k":  # A key that the item lacks was defaulted, as a port's protocol is.
        keys = json.loads(name).items()
        maps = (item for item in items if isinstance(item, dict))
        return [item for item in maps if all(item.get(each, was) == was for each, was in keys)]
    return [item for item in items if item == json.loads(name)] if step == "v" else [value]


def _union(one: Json, other: Json) -> Json:
    return {key: _union(one.get(key, {}), other.get(key, {})) for key in one | other}
