"""Protects the claims that the garbage collector would delete with a replaced object."""

from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Waiting
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.health import UNSEEN
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.replacement import policy, stateful_sets
from kudo_py.errors import listing
from kudo_py.kube.kinds import CLAIM, STATEFUL_SET
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext


async def why_not_deleted(ctx: ApplyContext, obj: PreparedObject, live: Json) -> str:
    """Return the advice for a custom resource that owns claims, itself or by a StatefulSet."""
    if "." not in obj.kind.group or obj.kind.group.endswith(".k8s.io"):
        return ""
    owners = {live["metadata"]["uid"]}
    sets = await ctx.cluster.select(STATEFUL_SET, "")
    owners |= {each["metadata"]["uid"] for each in sets if _is_owned(each, owners)}
    claims = await ctx.cluster.select(CLAIM, "")
    if not (names := [each["metadata"]["name"] for each in claims if _is_owned(each, owners)]):
        return ""
    return (
        f"It is not replaced, since PersistentVolumeClaim {listing(names, 3)} would be deleted "
        "with it. Undo the change, or give it another name and copy the data."
    )


async def release_claims(ctx: ApplyContext, obj: PreparedObject, live: Json) -> Waiting | None:
    """Take a StatefulSet's claims from it, if it is to be deleted together with its pods."""
    cluster, name, uid = ctx.cluster, obj.ref.name, live["metadata"]["uid"]
    if group_kind(live) != storage.STATEFUL_SET or policy.cascade_for(live, obj.body) == "Orphan":
        return None
    if stateful_sets.deletes_claims(live):
        retain = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}
        await cluster.patch(obj.kind, name, {"metadata": {"uid": uid}, "spec": retain})
    # Until its controller has seen that, it would take them back.
    seen = await cluster.get_cached(obj.kind, name)
    if seen and await ctx.check_health(cluster, obj.kind, name, seen, None) == UNSEEN:
        return Waiting(f"{obj.ref}: its claims are being released, so that they outlive it")
    for claim in await cluster.select(CLAIM, ""):
        if _is_owned(claim, {uid}):
            metadata = claim["metadata"]
            others = [each for each in metadata["ownerReferences"] if each["uid"] != uid]
            change = {"ownerReferences": others, "resourceVersion": metadata["resourceVersion"]}
            await cluster.patch(CLAIM, metadata["name"], {"metadata": change})
    return None


def _is_owned(body: Json, owners: set[str]) -> bool:
    return any(each["uid"] in owners for each in body["metadata"].get("ownerReferences", ()))
