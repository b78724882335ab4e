"""KUDO's dependencies hash, which restarts pods when a ConfigMap or Secret they mount changes.

It must stay KUDO's to the byte: another hash would restart every workload at its next plan.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.decoding import decode
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS

NO_HASH = "00" * 16


def is_hashed(body: Json) -> bool:
    return group_kind(body) in (("", "ConfigMap"), ("", "Secret"))


def dependencies_of(workload: Json) -> list[ObjectRef]:
    """Return the ConfigMaps and Secrets that the hash covers, in KUDO's order."""
    path = POD_TEMPLATE_PATHS.get(group_kind(workload))
    if path is None:
        return []
    volumes = _items(dig(workload, (*path, "spec", "volumes")))
    pull_secrets = _items(dig(workload, (*path, "spec", "imagePullSecrets")))
    found = [
        *(("ConfigMap", dig(volume, ("configMap", "name"))) for volume in volumes),
        *(("Secret", dig(volume, ("secret", "secretName"))) for volume in volumes),
        *(("Secret", dig(secret, ("name",))) for secret in pull_secrets),
    ]
    named = sorted((kind, name) for kind, name in found if name and isinstance(name, str))
    return [ObjectRef(api_version="v1", kind=kind, name=name) for kind, name in named]


def content_hash(body: Json) -> str:
    """Hash a rendered ConfigMap or Secret as KUDO did."""
    if well_known.SKIP_HASH in (dig(body, ("metadata", "annotations")) or {}):
        return NO_HASH
    metadata = {
        "name": body["metadata"]["name"],
        "annotations": {},
        "deletionGracePeriodSeconds": 0,
        "finalizers": [],
        "managedFields": [],
        "ownerReferences": [],
        "remainingItemCount": 0,
    }
    if labels := body["metadata"].get("labels"):
        metadata["labels"] = labels
    content = {key: value for key, value in body.items() if value not in (None, {}, "")}
    content |= {"apiVersion": "", "kind": "", "metadata": metadata}
    return _md5(kyaml.dump({"object": content}).encode())


def live_content_hash(body: Json | None) -> str:
    """Hash a live ConfigMap or Secret, which no template of the run renders."""
    if body is None:
        return NO_HASH
    annotations = body["metadata"].get("annotations", {})
    if well_known.SKIP_HASH in annotations:
        return NO_HASH
    try:
        return content_hash(decode(annotations[well_known.LAST_APPLIED]))
    except (KeyError, TypeError, ValueError):
        return content_hash(body)


def with_dependencies_hash(workload: Json, hashes: Iterable[str]) -> Json:
    joined = bytes.fromhex("".join(hashes))
    return with_mounts_hash(workload, _md5(joined) if joined else "")


def with_mounts_hash(workload: Json, digest: str) -> Json:
    if not digest:
        return workload
    return merged(workload, _pod_annotations(workload), {well_known.DEPENDENCIES_HASH: digest})


def mounts_hash_of(body: Json) -> str:
    if group_kind(body) not in POD_TEMPLATE_PATHS:
        return ""
    return str(dig(body, (*_pod_annotations(body), well_known.DEPENDENCIES_HASH)) or "")


def _pod_annotations(workload: Json) -> tuple[str, ...]:
    return *POD_TEMPLATE_PATHS[group_kind(workload)], "metadata", "annotations"


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
