"""Backing up a namespace and restoring it, as Velero and as `kubectl get -o yaml` do."""

import copy

from kudo_py.kube import ApiError

VELERO, KUBECTL = "velero", "kubectl"
STYLES = (VELERO, KUBECTL)
KINDS = (
    *("OperatorVersion", "Secret", "ConfigMap", "PersistentVolumeClaim"),
    *("Deployment", "StatefulSet", "Instance", "PlanRun"),
)
_SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


def take(space, kinds=KINDS):
    """Return the namespace's objects of these kinds, without those that are being deleted."""
    return [
        {"apiVersion": space.api_version(kind), "kind": kind.rpartition("/")[2]} | body
        for kind in kinds
        for body in space.list(kind)
        if body["metadata"]["name"] != "kube-root-ca.crt"
        and "deletionTimestamp" not in body["metadata"]
    ]


def as_restored(body, namespace, style):
    """Return what the tool sends. Velero drops owners, and kubectl keeps the stale ones."""
    body = {key: value for key, value in copy.deepcopy(body).items() if key != "status"}
    metadata = body["metadata"]
    for key in (*_SERVER_SET, *(["ownerReferences"] if style == VELERO else [])):
        metadata.pop(key, None)
    metadata["namespace"] = namespace
    if body["kind"] == "PersistentVolumeClaim":  # Its data comes back on a new volume.
        body["spec"].pop("volumeName", None)
        notes = metadata.get("annotations", {})
        metadata["annotations"] = {k: v for k, v in notes.items() if "kubernetes.io/" not in k}
    return body


def restore(space, objects, style):
    """Create the objects in this order. Return those that were skipped because they exist."""
    skipped = []
    for body in objects:
        try:
            space.create(as_restored(body, space.name, style))
        except ApiError as error:
            if not error.conflict:
                raise
            skipped.append(f"{body['kind']}/{body['metadata']['name']}")
    return skipped


def shuffled(objects, random):
    """Return them in any order, except that no StatefulSet comes before a claim.

    Kubernetes itself would make the StatefulSet an empty claim, and the real one would be skipped.
    """
    order = random.sample(objects, len(objects))
    kinds = ("PersistentVolumeClaim", "StatefulSet")
    storage = (each for kind in kinds for each in order if each["kind"] == kind)
    return [next(storage) if each["kind"] in kinds else each for each in order]
