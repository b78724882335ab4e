"""Which Instance owns an object, and whether an Instance may write to it."""

import sys
from dataclasses import dataclass
from enum import Enum, auto

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.objects.artifacts import is_artifact
from kudo_py.engine.objects.helm_release import release_of

NOT_OWNED = "ObjectNotOwned"
OUT_OF_REACH = "NamespaceOutOfReach"
AWAITING_RESTORE = "AwaitingRestore"
CLAIM_LOST, CLAIM_TERMINATING = "ClaimLost", "ClaimTerminating"
AWAITING_AN_OBJECT = (NOT_OWNED, OUT_OF_REACH, AWAITING_RESTORE, CLAIM_LOST, CLAIM_TERMINATING)
"""The reasons of a stalled Instance that resumes by itself, once someone has fixed an object."""
# The finalizers by which the garbage collector carries out `kubectl delete --cascade`.
FOREGROUND_DELETION = "foregroundDeletion"
ORPHAN = "orphan"


@dataclass(frozen=True, slots=True)
class InstanceOwnership:
    """What an object's metadata says of its owner."""

    instance: tuple[str, str] | None
    """The namespace and name of the Instance that its metadata names."""
    owner_uid: str
    """The UID of the Instance that is its controlling owner, or its parent."""
    adoptable: bool
    keep: bool
    disposable: bool
    """Whether it is explicitly annotated not to be kept."""
    operator: str
    release: tuple[str, str] | None = None
    """The namespace and name of the Helm release that its metadata names."""


class Relation(Enum):
    """Whose an object is, from the point of view of one Instance."""

    OURS = auto()
    DELETED_INSTANCE = auto()
    """Owned by a deleted Instance of the same name, so the garbage collector will delete it."""
    OTHER_INSTANCE = auto()
    UNOWNED = auto()


def ownership_of(body: Json) -> InstanceOwnership:
    metadata = body["metadata"]
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    namespace = instance_namespace(metadata)
    managed = labels.get(well_known.HERITAGE) == well_known.HERITAGE_VALUE
    name, owner_uid = labels.get(well_known.INSTANCE) if managed else None, ""
    for owner in metadata.get("ownerReferences", ()):
        decides = owner.get("controller") or (body["apiVersion"], body["kind"]) == _INSTANCE_TYPE
        if decides and (owner["apiVersion"], owner["kind"]) == _INSTANCE_TYPE:
            name, owner_uid = owner["name"], owner["uid"]
            namespace = metadata.get("namespace") or namespace
    return InstanceOwnership(
        instance=(namespace, name) if namespace and name else None,
        owner_uid=owner_uid,
        adoptable=annotations.get(well_known.ADOPT) == "true",
        keep=annotations.get(well_known.KEEP) == "true",
        disposable=annotations.get(well_known.KEEP) == "false",
        operator=sys.intern(labels.get(well_known.OPERATOR, "")),
        release=release_of(body),
    )


def instance_namespace(metadata: Json) -> str:
    """Return the namespace of the Instance that an object's label names.

    It is the object's own, unless an annotation says that the Instance is elsewhere.
    """
    annotated = metadata.get("annotations", {}).get(well_known.INSTANCE_NAMESPACE)
    return str(annotated or metadata.get("namespace", ""))


def left_by_another(claim: InstanceOwnership, operator: str) -> bool:
    """Return whether an object is labelled for another operator, and has not been handed over."""
    return claim.operator not in ("", operator) and not claim.adoptable


def relation_to(claim: InstanceOwnership, instance: Metadata, *, in_inventory: bool) -> Relation:
    if claim.instance is None:
        return Relation.OURS if in_inventory else Relation.UNOWNED
    if claim.instance != (instance.namespace, instance.name):
        return Relation.OTHER_INSTANCE
    return Relation.OURS if claim.owner_uid in ("", instance.uid) else Relation.DELETED_INSTANCE


def is_ownerless(entry: InventoryEntry) -> bool:
    """Return whether it has no owner reference, so that the controller deletes it.

    The garbage collector would delete a claim or a key that is restored from a backup, since its
    owner is stale.
    """
    return entry.is_outside or entry.kind == "PersistentVolumeClaim" or is_artifact(entry)


def owner_reference(instance: Metadata, *, controller: bool = True) -> Json:
    reference = {
        "apiVersion": API_VERSION,
        "kind": Instance.KIND,
        "name": instance.name,
        "uid": instance.uid,
    }
    return reference | ({"controller": True, "blockOwnerDeletion": True} if controller else {})


def instance_label(instance: Metadata) -> dict[str, str]:
    """Return the label by which an Instance's PlanRuns are found, if its name fits in one."""
    return {well_known.INSTANCE: instance.name} if len(instance.name) <= _MAX_LABEL_LENGTH else {}


_MAX_LABEL_LENGTH = 63
_INSTANCE_TYPE = (API_VERSION, Instance.KIND)
