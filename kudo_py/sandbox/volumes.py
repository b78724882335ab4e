"""Volumes that exist only as API objects. No I/O."""

from kudo_py.api.base import Json
from kudo_py.engine.objects.storage import volume_of
from kudo_py.sandbox.pods import STATE_ANNOTATION

PROVISIONER = "simulated.sandbox.kudo.dev"

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_WANTED_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_RESIZE_FIELDS = ("conditions", "allocatedResourceStatuses")
_UNFINISHED = {
    "hold": ("NodeResizePending", "FileSystemResizePending", "The resize is on hold."),
    "fail": ("ControllerResizeInfeasible", "ControllerResizeError", "The resize was told to fail."),
}

DEFAULT_CLASS: Json = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": "simulated",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": PROVISIONER,
    "volumeBindingMode": "WaitForFirstConsumer",
    "allowVolumeExpansion": True,
}


def awaits_volume(claim: Json) -> bool:
    """Return whether the claim needs a volume from our provisioner.

    Kubernetes names the provisioner on a claim only once the claim's class lets it bind.
    """
    metadata = claim["metadata"]
    return (
        metadata.get("annotations", {}).get(_WANTED_PROVISIONER) == PROVISIONER
        and "volumeName" not in claim["spec"]
        and "deletionTimestamp" not in metadata
    )


def volume_for(claim: Json, storage_class: Json) -> Json:
    metadata, spec = claim["metadata"], claim["spec"]
    name = f"pvc-{metadata['uid']}"
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {_PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            # Not hostPath, whose directories the controller manager would really delete.
            "csi": {"driver": PROVISIONER, "volumeHandle": name},
        },
    }


def awaits_resize(claim: Json) -> bool:
    annotations, volume = claim["metadata"].get("annotations", {}), volume_of(claim)
    is_ours = annotations.get(_WANTED_PROVISIONER) == PROVISIONER
    return is_ours and volume.is_bound and volume.capacity < volume.requested


def resized_status(claim: Json) -> Json:
    """Return the status as a driver leaves it: grown, unless the annotation holds or fails it."""
    state = claim["metadata"].get("annotations", {}).get(STATE_ANNOTATION)
    status = {key: value for key, value in claim["status"].items() if key not in _RESIZE_FIELDS}
    if state not in _UNFINISHED:
        return status | {"capacity": {"storage": claim["spec"]["resources"]["requests"]["storage"]}}
    stage, condition, message = _UNFINISHED[state]
    return status | {
        "allocatedResourceStatuses": {"storage": stage},
        "conditions": [{"type": condition, "status": "True", "message": message}],
    }


def has_status(claim: Json, status: Json) -> bool:
    """Compare what a driver sets. The server adds empty times to each condition."""
    keys = ("capacity", "allocatedResourceStatuses")
    return all(claim["status"].get(key) == status.get(key) for key in keys)


def awaits_deletion(volume: Json) -> bool:
    metadata = volume["metadata"]
    return (
        metadata.get("annotations", {}).get(_PROVISIONED_BY) == PROVISIONER
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        and "deletionTimestamp" not in metadata
    )
