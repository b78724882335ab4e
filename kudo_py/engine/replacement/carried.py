"""The live fields that a replaced object's successor carries over, which no template has.

There are two parts, each a partial object in the status. The replicas keep any workload from being
scaled. The additions are what others have put in a StatefulSet, which its successor needs if no pod
is to restart. Their `managedFields` say who owns each, and how their lists are keyed.
"""

from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.inventory import Replacement
from kudo_py.engine.base.trees import deep_merged, dig
from kudo_py.engine.fields.merging import in_order
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import (
    ManagedFields,
    Path,
    is_within,
    managers_of,
    new_entry,
    path_to,
    paths_of,
    tree_of,
    with_fields,
)
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.replacement.stateful_sets import IMMUTABLE_FIELDS

_MANAGER = "kudo-replacement"
"""Owns the carried replicas too, or our next apply would remove them."""
_METADATA = ("labels", "annotations")


def replicas_of(live: Json, body: Json) -> Json:
    """Return the live count of replicas as a partial object, if the successor must keep it."""
    if group_kind(live) not in POD_TEMPLATE_PATHS:
        return {}
    replicas, wanted = dig(live, ("spec", "replicas")), dig(body, ("spec", "replicas"))
    is_open = wanted is None or is_set_by_another(live, ("spec", "replicas"))
    if is_open and replicas not in (None, 1 if wanted is None else wanted):
        return {"spec": {"replicas": replicas}}
    return {}


def is_set_by_another(live: Json, path: tuple[str, ...]) -> bool:
    return bool(managers_of(live["metadata"], path_to(*path)) - {well_known.FIELD_MANAGER})


def additions_of(body: Json, in_place: Json) -> Json:
    """Return what others have added to a StatefulSet.

    `in_place` is what applying `body` would make of the live object, if the server let it.
    """
    managed = ManagedFields(in_place)
    root = Field.root(body, in_place, managed)
    tops = {each.path for each in root.differing() if _is_addition(each, managed)}
    if not tops:
        return {}
    entries = [
        with_fields(entry, tree_of(paths))
        for entry in managed.others
        if (paths := {path for path in paths_of(entry) if _is_in_any(path, tops)})
    ]
    partial: Json = _extracted(root, tops)
    metadata = partial.get("metadata", {}) | {"managedFields": entries}
    return partial | {"apiVersion": body["apiVersion"], "metadata": metadata}


def with_additions(body: Json, additions: Json) -> Json:
    if not additions:
        return body
    result: Json = _overlaid(Field.root(body, additions, ManagedFields(additions)))
    return result


def successor_body(body: Json, replacement: Replacement) -> Json:
    """Return the rendered object with all that it carries over."""
    return with_additions(deep_merged(body, replacement.carried), replacement.additions)


def successor_entries(successor: Json, replacement: Replacement) -> list[Json]:
    """Return the new object's `managedFields`, with other owners for what it carries over."""
    entries = _with_additions_returned(successor, replacement.additions)
    if not replacement.carried:
        return entries
    holder = new_entry(_MANAGER, "Update", successor["apiVersion"], _field_set(replacement.carried))
    return [*(each for each in entries if each["manager"] != _MANAGER), holder]


def _with_additions_returned(successor: Json, additions: Json) -> list[Json]:
    """Return the successor's `managedFields`, with the additions given back to their owners."""
    managed = ManagedFields(successor)
    if not additions:
        return managed.entries
    owners = ManagedFields(additions)
    ours = [each for each in managed.entries if each not in managed.others]
    kept = tree_of(managed.ours - owners.all_paths)
    present = set(map(_identity, managed.others))  # An earlier attempt may have given them back.
    absent = [each for each in owners.entries if _identity(each) not in present]
    return [*(with_fields(each, kept) for each in ours), *managed.others, *absent]


def _identity(entry: Json) -> tuple[str, str, str]:
    return entry["manager"], entry["operation"], entry.get("subresource", "")


def _is_addition(field: Field, managed: ManagedFields) -> bool:
    if field.live in (ABSENT, None) or field.unit is not field or not _may_be_added(field.names):
        return False
    is_whole = field.is_atomic or not field.children
    return is_whole and bool(managed.other_owners(field.path))


def _may_be_added(names: tuple[str, ...]) -> bool:
    if len(names) == 3 and names[0] == "metadata" and names[1] in _METADATA:
        return names[2] != well_known.KUBECTL_LAST_APPLIED and not names[2].startswith(f"{GROUP}/")
    return len(names) > 1 and names[0] == "spec" and names[1] not in (*IMMUTABLE_FIELDS, "replicas")


def _is_in_any(path: Path, tops: set[Path]) -> bool:
    return any(is_within(path, top) for top in tops)


def _extracted(field: Field, tops: set[Path]) -> Any:
    """Return the parts at these paths. A list's other items keep only their keys, for order."""
    if field.path in tops:
        return field.live
    keys = field.keys if field.path and field.live is not ABSENT else {}
    if not any(is_within(top, field.path) for top in tops):
        return keys or ABSENT
    children = in_order(field)
    value = field.assembled([(child, _extracted(child, tops)) for child in children])
    return keys | value if keys else value


def _overlaid(field: Field) -> Any:
    if field.live is ABSENT or field.shape is None:
        return field.wanted
    if field.is_atomic or not field.children:
        return field.live
    return field.assembled([(child, _overlaid(child)) for child in in_order(field)])


def _field_set(fields: Json) -> Json:
    return {
        f"f:{key}": _field_set(value) if isinstance(value, dict) else {}
        for key, value in fields.items()
    }
