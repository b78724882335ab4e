"""How a rendered StatefulSet differs from the live one, in the fields that cannot change."""

import re
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, maps_in, merged
from kudo_py.engine.objects import metadata, storage

POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name"
_TEMPLATES = "volumeClaimTemplates"
_DEFAULTS = {"selector": None, "serviceName": None, "podManagementPolicy": "OrderedReady"}
IMMUTABLE_FIELDS = (*_DEFAULTS, _TEMPLATES)


def immutable_fields_changed(live: Json, body: Json) -> list[str]:
    """Return the paths of the immutable fields that differ.

    The sizes of claim templates do not count.
    """
    changed = [key for key in _DEFAULTS if _field(live, key) != _field(body, key)]
    if _shapes(live) != _shapes(body):
        changed.append(_TEMPLATES)
    return [f"spec.{key}" for key in changed]


def is_only_resized(live: Json, body: Json) -> bool:
    is_resized = storage.template_sizes(live) != storage.template_sizes(body)
    return is_resized and not immutable_fields_changed(live, body)


def can_adopt_pods(live: Json, body: Json) -> bool:
    """Return whether the pods fit the new StatefulSet.

    It cannot change their labels, their subdomain or their claims.
    """
    if any(_field(live, key) != _field(body, key) for key in ("selector", "serviceName")):
        return False
    return dict(storage.template_sizes(live)).keys() == dict(storage.template_sizes(body)).keys()


def holds_pods_back(live: Json, applied: Json) -> bool:
    """Return whether, once `live` is `applied`, a partition keeps pods at an earlier revision.

    Only the status names that revision, and a successor starts without one.
    """
    if not dig(applied, ("spec", "updateStrategy", "rollingUpdate", "partition")):
        return False
    status = live.get("status", {})
    is_rolling = status.get("currentRevision") != status.get("updateRevision")
    return bool(is_rolling or applied["spec"]["template"] != live["spec"]["template"])


def deletes_claims(stateful_set: Json) -> bool:
    policy = dig(stateful_set, ("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"))
    return bool(policy == "Delete")


def template_of(claim: str, stateful_set: str) -> str:
    """Return the name of the template that would make this claim, at any ordinal."""
    found = re.fullmatch(rf"(.+)-{re.escape(stateful_set)}-(?:0|[1-9][0-9]*)", claim)
    return found[1] if found else ""


def is_orphan(pod: Json, stateful_set: str, uid: str) -> bool:
    """Return whether the pod is left over from the StatefulSet of this name and UID."""
    metadata = pod["metadata"]
    is_free = all(each["uid"] == uid for each in metadata.get("ownerReferences", ()))
    return is_free and bool(re.fullmatch(rf"{re.escape(stateful_set)}-[0-9]+", metadata["name"]))


def _field(stateful_set: Json, key: str) -> Any:
    return _pruned(dig(stateful_set, ("spec", key))) or _DEFAULTS[key]


def _shapes(stateful_set: Json) -> list[Json]:
    """Return the claim templates without their sizes, our labels and the server's defaults."""
    shapes = []
    for claim in maps_in(dig(metadata.without_claim_labels(stateful_set), ("spec", _TEMPLATES))):
        spec = merged(claim, storage.REQUEST[:-1], {"storage": None})["spec"]
        shape = _pruned({"metadata": claim["metadata"], "spec": spec})
        limit = storage.size_of(dig(spec, ("resources", "limits", "storage")))
        shape = merged(shape, ("spec", "resources", "limits"), {"storage": limit})
        defaults = {
            "volumeMode": spec.get("volumeMode") or "Filesystem",
            "storageClassName": spec.get("storageClassName"),  # Empty is not the same as absent.
        }
        shapes.append(merged(shape, ("spec",), defaults))
    return shapes


def _pruned(value: Any) -> Any:
    """Leave out what the server does not store."""
    if not isinstance(value, dict):
        return value
    parts = ((key, _pruned(part)) for key, part in value.items())
    return {key: part for key, part in parts if part not in (None, {}, [])}
