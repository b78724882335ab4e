"""Decides whether an install starts from nothing, which templates read as `first_install`."""

from collections.abc import Iterator, Sequence

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.data.checkpoints import InstanceCheckpoint
from kudo_py.engine.data.retained_values import creator_of
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.ownership import ownership_of


def earlier_life(instance: Instance) -> str:
    """Return why the Instance itself shows that the application has existed before, if it does."""
    metadata, status = instance.metadata, instance.status
    if well_known.HELM_RELEASE in metadata.annotations:
        return "it takes over a Helm release"
    # Once it has a status, the checkpoint may be one that the controller has just written.
    is_copy = status.observed_generation < 0 and InstanceCheckpoint.own(metadata)
    if is_copy or status.restored_from or well_known.VELERO_RESTORE in metadata.labels:
        return "it was restored from a backup"
    return ""


def children_among(planned: Sequence[Json]) -> list[str]:
    """Return the names of the Instances among the objects that the install applies."""
    return [
        each["metadata"]["name"]
        for each in planned
        if (each["apiVersion"], each["kind"]) == (API_VERSION, Instance.KIND)
    ]


def makes_claims(body: Json) -> bool:
    return group_kind(body) == storage.CLAIM or any(_claim_stems(body))


def may_outlive_an_instance(body: Json) -> bool:
    """Return whether a planned object would hold state, if it were there already."""
    is_shared = body["kind"] in ("CustomResourceDefinition", "Namespace")
    is_kept = dig(body, ("metadata", "annotations", well_known.KEEP)) == "true"
    return group_kind(body) == storage.STATEFUL_SET or (is_kept and not is_shared)


def is_left_over(live: Json) -> bool:
    """Return whether a live object stays: it is not being deleted, nor about to be collected."""
    return "deletionTimestamp" not in live["metadata"] and not ownership_of(live).owner_uid


def is_earlier_secret(secret: Json, instance: Instance) -> bool:
    """Return whether a Secret of retained values is older than the Instance, or another's."""
    created = instance.metadata.creation_timestamp or ""
    is_older = secret["metadata"]["creationTimestamp"] < created
    return is_older or creator_of(secret) != instance.metadata.uid


def holds_earlier_data(claim: Json, instance: Instance, planned: Sequence[Json]) -> bool:
    """Return whether a claim is of this name or of a child's, or is one that the install uses."""
    metadata, home = claim["metadata"], instance.metadata.namespace
    if "deletionTimestamp" in metadata:
        return False
    namespace, owner = ownership_of(claim).instance or ("", "")
    # A child's own children are named after it, unless their task says otherwise.
    is_of_child = any(f"{owner}-".startswith(f"{child}-") for child in children_among(planned))
    if namespace == home and (owner == instance.metadata.name or is_of_child):
        return True
    stem, _, ordinal = metadata["name"].rpartition("-")
    return any(
        (group_kind(body) == storage.CLAIM and body["metadata"]["name"] == metadata["name"])
        or (ordinal.isdigit() and stem in _claim_stems(body))
        for body in planned
        if (ref_of(body).namespace or home) == metadata["namespace"]
    )


def _claim_stems(body: Json) -> Iterator[str]:
    """Yield the names of a StatefulSet's claims, without their ordinals."""
    if group_kind(body) == storage.STATEFUL_SET:
        for template in maps_in(dig(body, ("spec", "volumeClaimTemplates"))):
            yield f"{dig(template, ('metadata', 'name'))}-{body['metadata']['name']}"
