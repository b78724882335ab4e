"""Where to find an object's children, for our own kinds and Kubernetes' built-in ones."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.plan_run import PlanRun
from kudo_py.engine.base.trees import dig
from kudo_py.engine.data.checkpoints import instance_uid_of
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.objects.ownership import Relation, ownership_of, relation_to
from kudo_py.kube import Kind
from kudo_py.kube.kinds import CLAIM, JOB, POD, REPLICA_SET, SECRET, STATEFUL_SET

INSTANCE, PLAN_RUN = Kind.of(Instance), Kind.of(PlanRun)

# Unlike a template's other labels, these stay the same from one version to the next.
_STABLE_LABELS = (well_known.INSTANCE, "app.kubernetes.io/instance")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)
_MAX_LABEL_VALUES = 100
_POD_COUNTS = {
    "DaemonSet": ("updatedNumberScheduled", "currentNumberScheduled"),
    "Deployment": ("updatedReplicas", "replicas"),
    "StatefulSet": ("updatedReplicas", "replicas"),
}


class ReadOrder(IntEnum):
    """The order in which children are read.

    A kind is listed only once, so a list with a selector waits for every read that may widen it.
    """

    AT_ONCE = 0
    BEFORE_PODS = 1
    PODS = 2


@dataclass(frozen=True)
class ChildByName:
    """One child, which is read by its name."""

    api_version: str
    kind: str
    name: str
    belongs: Callable[[Json], bool] = lambda body: True
    expected: bool = True
    """Whether it is shown as missing if it is not there."""
    order: ReadOrder = ReadOrder.AT_ONCE
    namespace: str = ""
    """The child's namespace, if it is not the query's. Such a child is shown but not read."""


@dataclass(frozen=True)
class ChildrenByOwner:
    """The objects of a kind that have `owner_key` among their `owner_keys`."""

    kind: Kind
    owner_key: str
    labels: Mapping[str, str] = field(default_factory=dict)
    """The labels that every one of them is known to have."""
    order: ReadOrder = ReadOrder.AT_ONCE


ChildRef = ChildByName | ChildrenByOwner


def owner_keys(body: Json) -> set[str]:
    """Return the UIDs of its owners, and substitute keys for objects that outlive their creator."""
    metadata = body["metadata"]
    keys = {owner["uid"] for owner in metadata.get("ownerReferences", ())}
    if body["kind"] == SECRET.name and (
        instance := dig(metadata, ("labels", well_known.SECRETS_OF))
    ):
        keys.add(f"secrets of {instance}")
    if body["kind"] == PLAN_RUN.name:
        keys |= {instance_uid_of(Metadata.model_validate(metadata))} - {""}
    stem, _, ordinal = metadata["name"].rpartition("-")
    if body["kind"] == CLAIM.name and ordinal.isdigit():
        keys.add(f"claims of {stem}")
    return keys


def selector_for(refs: Sequence[ChildrenByOwner]) -> str:
    """Return the narrowest label selector that matches the children of every reference."""
    shared = set.intersection(*(set(ref.labels) for ref in refs))
    values = {key: sorted({ref.labels[key] for ref in refs}) for key in sorted(shared)}
    return ",".join(
        f"{key} in ({','.join(options)})"
        for key, options in values.items()
        if len(options) <= _MAX_LABEL_VALUES and all(map(_LABEL_VALUE.fullmatch, options))
    )


def child_refs(body: Json) -> list[ChildRef] | None:
    """Return references to an object's children, or None if we have no rule for its kind."""
    group, _ = kind = group_kind(body)
    if group == TYPED_GROUP:
        name = body["metadata"]["name"]
        return [ChildByName(INSTANCE.api_version, INSTANCE.name, name, partial(owns, body), False)]
    # One that KUDO itself runs has no inventory.
    if kind == (INSTANCE.group, INSTANCE.name) and _is_run_by_us(body):
        return list(_instance_children(body))
    if kind == (POD.group, POD.name):
        return list(_pod_children(body))
    return list(_workload_children(body)) if kind in POD_TEMPLATE_PATHS else None


def plan_run_child_refs(plan_run: Json, instance: Json) -> list[ChildRef]:
    """Return references to the objects that a PlanRun created.

    Its Instance owns them, and only the inventory records which run created each.
    """
    name, number = plan_run["metadata"]["name"], dig(plan_run, ("status", "run"))
    made = (
        entry
        for entry in _inventory(instance)
        if entry.requested and (entry.plan_run == name or entry.run == number)
    )
    return list(_inventory_children(instance, made)) if owns(instance, plan_run) else []


def owns(owner: Json, body: Json) -> bool:
    return owner["metadata"]["uid"] in owner_keys(body)


def _is_run_by_us(instance: Json) -> bool:
    return (dig(instance, ("status", "observedGeneration")) or 0) > 0


def _inventory(instance: Json) -> Iterator[InventoryEntry]:
    return map(InventoryEntry.model_validate, dig(instance, ("status", "inventory")) or ())


def _instance_children(body: Json) -> Iterator[ChildRef]:
    name, uid = body["metadata"]["name"], body["metadata"]["uid"]
    yield from _inventory_children(body, _inventory(body))
    yield ChildrenByOwner(
        SECRET, f"secrets of {name}", {well_known.SECRETS_OF: name}, ReadOrder.BEFORE_PODS
    )
    yield ChildrenByOwner(PLAN_RUN, uid, {well_known.INSTANCE: name}, ReadOrder.BEFORE_PODS)


def _inventory_children(instance: Json, entries: Iterable[InventoryEntry]) -> Iterator[ChildByName]:
    metadata = Metadata.model_validate(instance["metadata"])

    def belongs(entry: InventoryEntry, body: Json) -> bool:
        is_same = body["metadata"].get("uid") == entry.uid
        return (
            is_same
            or relation_to(ownership_of(body), metadata, in_inventory=False) is Relation.OURS
        )

    for entry in entries:
        if not entry.deleted:
            expected = bool(entry.uid) and not (entry.one_off or entry.obsolete)
            yield ChildByName(
                entry.api_version,
                entry.kind,
                entry.name,
                partial(belongs, entry),
                expected,
                namespace=entry.namespace,
            )


def _pod_children(body: Json) -> Iterator[ChildByName]:
    for volume in body["spec"].get("volumes", ()):
        if name := dig(volume, ("persistentVolumeClaim", "claimName")):
            yield ChildByName(CLAIM.api_version, CLAIM.name, name)
        elif "ephemeral" in volume:
            name = f"{body['metadata']['name']}-{volume['name']}"
            yield ChildByName(CLAIM.api_version, CLAIM.name, name, partial(owns, body), False)


def _workload_children(body: Json) -> Iterator[ChildrenByOwner]:
    name, uid, spec = body["metadata"]["name"], body["metadata"]["uid"], body["spec"]
    template = dig(body, (*POD_TEMPLATE_PATHS[group_kind(body)], "metadata", "labels"))
    if body["kind"] == "CronJob":  # A Job with no labels of its own is given its pods'.
        own = dig(spec, ("jobTemplate", "metadata", "labels"))
        yield ChildrenByOwner(JOB, uid, _stable_labels(own or template), ReadOrder.BEFORE_PODS)
        return
    selected = dig(spec, ("selector", "matchLabels")) or {}
    labels = selected if _is_rolling(body) else _stable_labels(template) | selected
    if body["kind"] == "Deployment":
        yield ChildrenByOwner(REPLICA_SET, uid, labels, ReadOrder.BEFORE_PODS)
    else:
        yield ChildrenByOwner(POD, uid, labels, ReadOrder.PODS)
    if body["kind"] == STATEFUL_SET.name:  # Its claims stay when it is scaled down.
        for claim in spec.get("volumeClaimTemplates", ()):
            stem = f"{dig(claim, ('metadata', 'name'))}-{name}"
            labels = _stable_labels(dig(claim, ("metadata", "labels"))) | selected
            yield ChildrenByOwner(CLAIM, f"claims of {stem}", labels, ReadOrder.BEFORE_PODS)


def _stable_labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    return {key: value for key, value in (labels or {}).items() if key in _STABLE_LABELS}


def _is_rolling(body: Json) -> bool:
    """Return whether a rollout is under way, in which older pods may lack our labels."""
    if body["kind"] not in _POD_COUNTS:
        return False
    updated, present = (dig(body, ("status", count)) or 0 for count in _POD_COUNTS[body["kind"]])
    return updated < present
