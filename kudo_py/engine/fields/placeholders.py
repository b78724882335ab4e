"""Values that a template leaves empty, and that someone else has filled.

In a few fields an empty value is only ever a placeholder, and in a few it always means something.
Anywhere else it is a placeholder if a controller has filled it, and not a person.
"""

from collections.abc import Iterator
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import ManagedFields, is_manual

_CA_BUNDLE = "caBundle"
_NEWLINE = "Cg=="  # What kubebuilder's manifests have for a bundle, since an empty one was refused.
_ALWAYS_FILLED: dict[tuple[str, str], tuple[tuple[str, ...], ...]] = {
    ("", "ConfigMap"): (("data",), ("binaryData",)),
    ("", "Secret"): (("data",),),
    ("", "ServiceAccount"): (("secrets",), ("imagePullSecrets",)),
    ("", "Endpoints"): (("subsets",),),
    ("", "PersistentVolume"): (("spec", "claimRef"),),
    ("", "PersistentVolumeClaim"): (("spec", "volumeName"),),
    ("discovery.k8s.io", "EndpointSlice"): (("endpoints",), ("ports",)),
}
_POLICIES = ("NetworkPolicy", "AuthorizationPolicy", "PodDisruptionBudget")


def filled(root: Field, managed: ManagedFields, deployers: list[Json]) -> Iterator[Field]:
    """Yield the placeholders whose live values must stay.

    To keep one inside an atomic value we have to apply it, after which it looks like a value that
    the template has emptied. So an annotation has the digests of those that the last apply kept.
    """
    kind, recorded = group_kind(root.wanted), _recorded(root.live, managed)
    for field in root.differing():
        if not _is_left_empty(field) or field.live is ABSENT or is_empty(field.live):
            continue
        if field.children and not field.unit.is_atomic:
            continue  # An apply merges it with what is there.
        if digest(field) in recorded or _is_irreversible(kind, field):
            yield field
        elif not managed.is_ours(field.unit.path):
            owners = managed.other_owners(field.unit.path)
            by_controller = any(not is_manual(each) and each not in deployers for each in owners)
            if _is_only_a_placeholder(kind, field) or (
                by_controller and not _is_meaningful(kind, field)
            ):
                yield field
        elif field.wanted is None and field.shape:
            # A map that was ours when empty, and whose entries are not.
            owners = managed.other_owners(field.path)
            if _is_only_a_placeholder(kind, field) or not all(map(is_manual, owners)):
                yield field


def open_ended(root: Field) -> list[Field]:
    """Return the maps and lists, such as a Secret's `data`, that are there only to be filled."""
    kind = group_kind(root.wanted)
    return [
        each
        for each in root.children
        if is_empty(each.wanted) and _is_only_a_placeholder(kind, each)
    ]


def value_to_apply(field: Field, managed: ManagedFields) -> Any:
    """Return `ABSENT` to leave it to its owner, or its live value if that would remove it."""
    is_only_ours = field.is_atomic and not managed.other_owners(field.path)
    return field.live if is_copied(field) or is_only_ours else ABSENT


def is_copied(field: Field) -> bool:
    """Return whether it is inside an atomic value, so that its live value must be applied."""
    return field.unit is not field


def digest(field: Field) -> str:
    return digest_of(field.path)[:8]


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _recorded(live: Json, managed: ManagedFields) -> list[str]:
    if not managed.is_ours(("f:metadata", "f:annotations", f"f:{well_known.FILLED}")):
        return []
    return str(dig(live, ("metadata", "annotations", well_known.FILLED))).split(",")


def _is_left_empty(field: Field) -> bool:
    if field.name == _CA_BUNDLE and field.wanted in (ABSENT, _NEWLINE):
        # An atomic list would lose even a bundle that the template does not mention.
        return isinstance(field.live, str) and (field.is_in_atomic_list or not field.is_extra)
    return bool(field.name) and is_empty(field.wanted)


def _is_only_a_placeholder(kind: tuple[str, str], field: Field) -> bool:
    names = field.names
    return field.name == _CA_BUNDLE or any(
        names[: len(top)] == top for top in _ALWAYS_FILLED.get(kind, ())
    )


def _is_irreversible(kind: tuple[str, str], field: Field) -> bool:
    """Return whether the field cannot be unset.

    Admission gives a claim the default class without owning it, and it cannot be taken back.
    """
    is_class = kind == ("", "PersistentVolumeClaim") and field.name == "storageClassName"
    return is_class and field.wanted is None


def _is_meaningful(kind: tuple[str, str], field: Field) -> bool:
    """Return whether the empty value says "nobody", "everybody" or "none"."""
    is_policy = kind[0] == "rbac.authorization.k8s.io" or kind[1].endswith(_POLICIES)
    return field.name == "storageClassName" or (is_policy and field.names[0] != "metadata")
