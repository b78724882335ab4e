"""Takes an object out of its Helm release, and spares an adopted release's pods a restart."""

from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.names import is_valid_name
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.adoption import pods, records
from kudo_py.engine.base.outcome import Blocked, Retry
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.objects.ownership import NOT_OWNED
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CONFIG_MAP, SECRET
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import ApplyContext, InstanceContext


async def remove_from_release(
    cluster: Cluster, kind: Kind, ref: ObjectRef, seen: Observed
) -> Observed | Blocked | Retry:
    """Take the object out of each stored revision of its Helm release, if it has one.

    Helm's annotations go last. Until then they say that this is still to do, and without them
    `helm upgrade` refuses to take the object back.
    """
    if seen.ownership.release is None:
        return seen
    namespace, release = seen.ownership.release
    if (live := await cluster.within(ref.namespace).read(kind, ref.name)) is None:
        return Retry(f"{ref} was deleted while it was being adopted.")
    try:
        problem = await _leave_release(cluster.within(namespace), release, live)
    except records.RecordError as error:
        problem = f"{error} Restore or delete that revision."
    except ApiError as error:
        if not (error.forbidden or error.invalid):
            raise
        problem = cluster.why_out_of_reach(namespace) or (
            f"Let the Instance list and patch the release's Secrets. {str(error).rstrip('.')}."
        )
    if problem:
        return Blocked(
            NOT_OWNED,
            f'{ref} cannot be taken out of the Helm release "{namespace}/{release}", so '
            f"`helm uninstall` would delete it. {problem} If the release is gone, remove the "
            f"object's annotation {well_known.HELM_NAME}.",
        )
    change = {
        "uid": seen.uid,
        "resourceVersion": live["metadata"]["resourceVersion"],
        "annotations": {well_known.HELM_NAME: None, well_known.HELM_NAMESPACE: None},
    }
    return observe(await cluster.within(ref.namespace).patch(kind, ref.name, {"metadata": change}))


async def _leave_release(cluster: Cluster, release: str, live: Json) -> str:
    """Remove the object from the release's records. Return what prevents that, if anything."""
    if not is_valid_name(release):
        return ""
    for kind in (SECRET, CONFIG_MAP):
        found = records.in_order(
            await cluster.select(kind, records.selector(release, records.HELM))
        )
        if found and records.is_busy(found[-1]):  # Helm would write its own copy over ours.
            return (
                f"The release is {records.label(found[-1], 'status')}. Wait for Helm to finish, "
                "or if it was interrupted, run `helm rollback`."
            )
        for record in found:
            before = records.release_in(record)
            if (after := records.without_object(before, live)) != before:
                await cluster.patch(
                    kind, record["metadata"]["name"], records.patch_for(record, after)
                )
        if found:
            break
    return ""


async def without_restart(ctx: ApplyContext, obj: PreparedObject) -> PreparedObject:
    """Leave out of an adopted release's workload what would only restart its pods."""
    if not _is_adopted_workload(ctx, obj.body):
        return obj
    if (live := await ctx.cluster.read(obj.kind, obj.ref.name)) is None:
        return obj
    return replace(obj, body=as_written(ctx, obj.body, live))


def as_written(ctx: InstanceContext, body: Json, live: Json) -> Json:
    """Return the body that `without_restart` would write over the live object."""
    if not _is_adopted_workload(ctx, body):
        return body
    is_first = ctx.state.status.completed is None and len(ctx.state.status.trials) <= 1
    return pods.without_restart(body, live, ctx.state.inventory.values(), is_adopted_spec=is_first)


def _is_adopted_workload(ctx: InstanceContext, body: Json) -> bool:
    return pods.is_workload(body) and AdoptedRelease.from_instance(ctx.state.metadata) is not None
