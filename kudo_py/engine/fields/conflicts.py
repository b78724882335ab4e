"""Live fields that an apply would leave in place, and that must go."""

from collections.abc import Iterator
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.fields.placeholders import is_empty
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import (
    ManagedFields,
    Path,
    is_manual,
    is_within,
    paths_of,
)

# Those with a dot in their names, of which the rules below say anything.
_BUILT_IN_GROUPS = ("admissionregistration.k8s.io", "apiextensions.k8s.io", "networking.k8s.io")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
# By the name of the map, or of the list of maps, in which only one of these may be set.
_UNIONS = {
    "env": ("value", "valueFrom"),
    "volumeMounts": ("subPath", "subPathExpr"),
    "clientConfig": ("url", "service"),
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), _HANDLERS),
    **dict.fromkeys(("postStart", "preStop"), _HANDLERS),
}
# The values of the `type` beside it with which a field has a meaning.
_ONLY_FOR_TYPE = {
    "rollingUpdate": ("RollingUpdate",),
    "externalName": ("ExternalName",),
}


def to_remove(root: Field, managed: ManagedFields, *, is_edited: bool) -> set[Path]:
    """Return the paths of the live fields to remove.

    `is_edited` says that someone has changed or removed a field since we applied it.
    """
    is_built_in = not is_custom(root.wanted)
    found: set[Path] = set()
    for field in root.differing():
        if field.is_in_atomic_list or field.live is ABSENT:
            continue
        found.update(_dropped(field, managed))
        is_unwanted = is_built_in and field.is_extra and not managed.is_ours(field.path)
        if _is_nulled(field, managed) or (
            is_unwanted and (_is_other_union_member(field) or _is_stale_default(field, managed))
        ):
            found.add(field.path)
        elif isinstance(field.live, list):
            found.update(each.path for each in _displacing(field, managed, is_edited=is_edited))
    return found


def suspects(root: Field, managed: ManagedFields) -> Iterator[list[Path]]:
    """Yield ever wider sets of fields, of which one may be why the server rejected the object."""
    if group_kind(root.wanted) in (("", "ConfigMap"), ("", "Secret")):
        return  # Their keys exclude no others.
    extras = [
        field
        for field in root.differing()
        if field.is_extra
        and field.names[0] != "metadata"
        and not (field.is_in_atomic_list or managed.is_ours(field.path))
    ]
    owned = [each for each in extras if managed.other_owners(each.path)]
    near = [each for each in extras if each.parent and any(map(_changes, each.parent.children))]
    tiers = [
        [each for each in near if each in owned],
        near,
        [each for each in owned if all(map(is_manual, managed.other_owners(each.path)))],
        extras,
    ]
    for index, tier in enumerate(tiers):
        if tier and tier not in tiers[:index]:
            yield [each.path for each in tier]


def is_custom(body: Json) -> bool:
    group = group_kind(body)[0]
    return "." in group and group not in _BUILT_IN_GROUPS


def _changes(field: Field) -> bool:
    return not field.is_extra and not field.children and field.wanted != field.live


def _dropped(field: Field, managed: ManagedFields) -> Iterator[Path]:
    """Yield what the template no longer has, and would stay only since a person has set it too."""
    if not (field.is_extra and managed.is_ours(field.path)):
        return
    for path in managed.ours:
        if is_within(path, field.path) and path[-1] != f"f:{well_known.KEEP}":
            is_whole = path[-1].startswith("k:") or dig(managed.shape, path) == {}
            owners = managed.other_owners(path)
            if is_whole and owners and all(map(is_manual, owners)):
                yield path


def _is_nulled(field: Field, managed: ManagedFields) -> bool:
    """Return whether the template has null for a field that must be removed explicitly.

    To apply null leaves a map's entries, and for a custom resource it may be rejected.
    """
    if field.wanted is not None or is_empty(field.live):
        return False
    if not isinstance(field.live, dict | list):
        return bool(managed.other_owners(field.path))
    # If we have applied the null before, then what nobody owns is what the server makes of it.
    is_default = field.is_atomic and field.path in managed.ours
    return not is_default


def _is_other_union_member(field: Field) -> bool:
    """Return whether the field belongs to a union of which the template sets another member."""
    if field.parent is None or not isinstance(wanted := field.parent.wanted, dict):
        return False
    if field.name in _ONLY_FOR_TYPE:
        kind = field.parent.child("type")
        is_changing = kind is not None and not kind.is_extra and kind.wanted != kind.live
        return is_changing and wanted["type"] not in (*_ONLY_FOR_TYPE[field.name], None, "")
    if field.names[-2:-1] == ("volumes",):  # All but its name are sources, of which it has one.
        return any(value is not None for name, value in wanted.items() if name != "name")
    members = _UNIONS.get(field.names[-2], ()) if len(field.names) > 1 else ()
    return field.name in members and any(wanted.get(member) is not None for member in members)


def _is_stale_default(field: Field, managed: ManagedFields) -> bool:
    """Return whether the server derived it, once only, from a field that now changes."""
    if field.parent is None or managed.other_owners(field.path):
        return False
    if field.name == "serviceAccount":  # The old name, from which the server restores the new.
        account = field.parent.child("serviceAccountName")
        is_unset = account is not None and (account.is_extra or is_empty(account.wanted))
        return is_unset and account is not None and managed.is_ours(account.path)
    if field.names == ("spec", "policyTypes"):  # Without "Egress", its rules have no effect.
        return ("Egress" in field.live) != bool(field.parent.wanted.get("egress"))
    image = field.parent.child("image") if field.name == "imagePullPolicy" else None
    if image is None or not (isinstance(image.wanted, str) and isinstance(image.live, str)):
        return False
    is_pod = field.names[:2] != ("spec", "template") and field.names[:2] != ("spec", "jobTemplate")
    return not is_pod and _is_latest(image.wanted) != _is_latest(image.live)


def _is_latest(image: str) -> bool:
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return tag == "latest" or not (tag or digest)


def _displacing(items: Field, managed: ManagedFields, *, is_edited: bool) -> Iterator[Field]:
    """Yield the items that are ours with another key, which the server takes for someone else's."""
    if items.is_atomic:
        return
    foreign = [
        each
        for each in items.children
        if each.is_extra and isinstance(each.live, dict) and not managed.is_ours(each.path)
    ]
    for index, item in enumerate(items.children):
        if item.live is not ABSENT or not isinstance(item.wanted, dict):
            continue
        twins = [
            each
            for each in foreign
            if (items.name == "ports" and _has_same_name(item.wanted, each.live))
            or (is_edited and _is_same_but_for_key(item, each, items.live[index : index + 1]))
        ]
        if twins:
            twin = next((each for each in twins if [each.live] == items.live[index:][:1]), twins[0])
            foreign.remove(twin)
            yield twin


def _has_same_name(wanted: Any, live: Any) -> bool:
    return bool(wanted.get("name")) and wanted["name"] == live.get("name")


def _is_same_but_for_key(item: Field, other: Field, in_its_place: list[Any]) -> bool:
    rest = {name: value for name, value in item.wanted.items() if name not in item.keys}
    if not rest:  # Then only its place in the list tells.
        return in_its_place == [other.live]
    if _has_same_name(item.wanted, other.live) or _is_part_of(rest, other.live):
        return True
    # Such as a container that was given both another name and another image.
    values = {name: value for name, value in rest.items() if not is_empty(value)}
    same = [name for name, value in values.items() if _is_part_of(value, other.live.get(name))]
    return in_its_place == [other.live] and 2 * len(same) > len(values)


def _is_part_of(wanted: Any, live: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_is_part_of(value, live.get(name)) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(map(_is_part_of, wanted, live))
    return bool(wanted == live) or (is_empty(wanted) and live is None)


def edited_and_dropped(root: Field, last_applied: Json, managed: ManagedFields) -> set[Path]:
    """Return the live fields that a repair would have taken back, and that are no longer wanted.

    An apply removes only what we still own, so these are found from the object as we last applied
    it.
    """
    earlier = Field.root(last_applied, root.live, managed)
    taken = {*_overwritten(earlier), *to_remove(earlier, managed, is_edited=True)}
    theirs = {path for entry in managed.others for path in paths_of(entry)}
    leaves = theirs - {path[:end] for path in theirs for end in range(len(path))}
    found: set[Path] = set()
    for extra in root.differing():
        if not extra.is_extra or extra.is_in_atomic_list:
            continue
        inside = {path for path in taken if is_within(path, extra.path)}
        others = (path for path in leaves if is_within(path, extra.path))
        is_all = inside and all(any(is_within(path, top) for top in inside) for path in others)
        is_in_taken_item = any(is_within(extra.path, top) for top in taken)
        is_left = is_in_taken_item and managed.other_owners(extra.path)
        found |= {extra.path} if is_all or is_left else inside
    return found


def _overwritten(earlier: Field) -> Iterator[Path]:
    """Yield the applied values that have changed, but no placeholder or field left to others."""
    for field in earlier.differing():
        is_set = not (field.is_extra or field.live is ABSENT or is_empty(field.wanted))
        if is_set and field.unit is field and (field.is_atomic or not field.children):
            yield field.path
