"""What others have added to a StatefulSet, which its successor needs if no pod is to restart.

Additions are a partial object. Its `managedFields` say who owns each, and how its lists are keyed.
"""

from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.engine.fields.merging import in_order
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.objects.managed_fields import (
    ManagedFields,
    Path,
    is_within,
    paths_of,
    tree_of,
    with_fields,
)
from kudo_py.engine.replacement.stateful_sets import IMMUTABLE_FIELDS

_METADATA = ("labels", "annotations")


def of(body: Json, in_place: Json) -> Json:
    """`in_place` is what applying `body` would make of the live object, if the server let it."""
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


def added_to(body: Json, additions: Json) -> Json:
    if not additions:
        return body
    result: Json = _overlaid(Field.root(body, additions, ManagedFields(additions)))
    return result


def managed_fields(successor: Json, additions: Json) -> list[Json]:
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
    """Other items of a list are reduced to their keys, which is enough to keep the order."""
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
