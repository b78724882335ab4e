"""Volumes that exist only as API objects. No I/O."""

from kudo_py.api.base import Json

PROVISIONER = "simulated.sandbox.kudo.dev"

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"

DEFAULT_CLASS: Json = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": "simulated",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": PROVISIONER,
    "volumeBindingMode": "WaitForFirstConsumer",
}


def awaits_volume(claim: Json) -> bool:
    """Kubernetes names the provisioner on a claim only once the claim's class lets it bind."""
    metadata = claim["metadata"]
    return (
        metadata.get("annotations", {}).get("volume.kubernetes.io/storage-provisioner")
        == PROVISIONER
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


def awaits_deletion(volume: Json) -> bool:
    metadata = volume["metadata"]
    return (
        metadata.get("annotations", {}).get(_PROVISIONED_BY) == PROVISIONER
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        and "deletionTimestamp" not in metadata
    )
