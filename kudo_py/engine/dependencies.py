"""KUDO's dependencies hash, which restarts pods when a ConfigMap or Secret they mount changes.

It must stay KUDO's to the byte: another hash would restart every workload at its next plan.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from kudo_py import kyaml
from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.health import group_kind
from kudo_py.engine.stamping import POD_TEMPLATE_PATHS, dig, merged

NO_HASH = "00" * 16


def is_hashed(body: Json) -> bool:
    return group_kind(body) in (("", "ConfigMap"), ("", "Secret"))


def dependencies_of(workload: Json) -> list[ObjectRef]:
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
    if marks.SKIP_HASH in (dig(body, ("metadata", "annotations")) or {}):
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
    """For an object that no template of the run gives."""
    if body is None:
        return NO_HASH
    annotations = body["metadata"].get("annotations", {})
    if marks.SKIP_HASH in annotations:
        return NO_HASH
    try:
        return content_hash(json.loads(annotations[marks.LAST_APPLIED]))
    except (KeyError, TypeError, ValueError):
        return content_hash(body)


def with_dependencies_hash(workload: Json, hashes: Iterable[str]) -> Json:
    joined = bytes.fromhex("".join(hashes))
    if not joined:
        return workload
    path = (*POD_TEMPLATE_PATHS[group_kind(workload)], "metadata", "annotations")
    return merged(workload, path, {marks.DEPENDENCIES_HASH: _md5(joined)})


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
