"""Making the fields that KUDO wrote ours, so that an apply removes those that a template drops."""

from functools import reduce
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base.trees import merged
from kudo_py.engine.objects.managed_fields import (
    entries_of,
    fields_of,
    is_our_apply,
    new_entry,
    owns,
    path_to,
    select,
)

_KUDO = "manager"  # Many other operators go by this name too.
_RECORD = path_to("metadata", "annotations", well_known.LAST_APPLIED)


def migrated_entries(body: Json) -> list[Json] | None:
    """Return the object's `managedFields` with KUDO's share given to us, or None if it has none."""
    entries = entries_of(body["metadata"])
    kudos = [entry for entry in entries if _is_kudos(entry)]
    if not kudos or (written := _as_kudo_wrote_it(body)) is None:
        return None
    ours = list(filter(is_our_apply, entries))
    shares = [_within(fields_of(each), written) for each in kudos]
    fields = reduce(_union, [*shares, *map(fields_of, ours)])
    entry = new_entry(well_known.FIELD_MANAGER, "Apply", body["apiVersion"], fields)
    # The rest of KUDO's share is defaults. Left with an owner, one would keep its container alive.
    return [entry, *(each for each in entries if each not in kudos + ours)]


def _is_kudos(entry: Json) -> bool:
    """Return whether KUDO wrote these fields. After a restore they go by the backup tool's name."""
    is_update = entry["operation"] == "Update" and not entry.get("subresource")
    return is_update and (entry["manager"] == _KUDO or owns(entry, _RECORD))


def _as_kudo_wrote_it(body: Json) -> Json | None:
    try:
        written = decode(body["metadata"]["annotations"][well_known.LAST_APPLIED])
    except (KeyError, ValueError):
        return None
    record = {well_known.LAST_APPLIED: ""}
    return (
        merged(written, ("metadata", "annotations"), record) if isinstance(written, dict) else None
    )


def _within(fields: Json, value: Any) -> Json:
    """Return the part of a tree of fields that the value has."""
    kept: Json = {}
    for key, below in fields.items():
        for part in select(key, value, has_defaults=False)[:1]:
            kept[key] = _within(below, part)
    return kept


def _union(one: Json, other: Json) -> Json:
    return {key: _union(one.get(key, {}), other.get(key, {})) for key in one | other}
