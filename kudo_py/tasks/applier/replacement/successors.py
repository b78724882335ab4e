"""Deletes an object and creates its successor, in such a way that a crash loses neither."""

from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry, Replacement
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.adoption import pods
from kudo_py.engine.base.outcome import Done, Outcome, Waiting
from kudo_py.engine.base.trees import merged
from kudo_py.engine.objects import metadata, storage
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.replacement import (
    allocations,
    bindings,
    carried,
    policy,
    records,
    rejections,
    stateful_sets,
)
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.tasks.applier import writing
from kudo_py.tasks.applier.deleting import delete_object
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import ApplyContext


async def rejection(ctx: ApplyContext, obj: PreparedObject, *predecessors: Json) -> ApiError | None:
    """Return why the server would not create the object once these are gone.

    It authorizes, validates and admits a new object before it finds that the name is taken.
    """
    body = metadata.in_namespace(
        metadata.without_string_data(obj.body),
        ctx.state.metadata.namespace,
        namespaced=obj.kind.namespaced,
        owner=obj.owner,
    )
    held = set[str]().union(*map(allocations.allocations_of, predecessors))
    try:
        await ctx.cluster.dry_run_create(obj.kind, allocations.without_allocations(body, held))
    except ApiError as error:
        if error.outage and not error.invalid:
            raise
        if not (error.conflict or rejections.is_for_predecessor(str(error), obj.ref)):
            return error
    return None


def in_progress(ctx: ApplyContext, obj: PreparedObject) -> Replacement | None:
    entry = ctx.state.inventory.get(obj.ref.key)
    return entry.replacement if entry else None


async def record(ctx: ApplyContext, obj: PreparedObject, replacement: Replacement) -> None:
    """Record in the status that the object must be created, before anything is deleted for it."""
    earlier = ctx.state.inventory.get(obj.ref.key)
    fields = earlier.fields if earlier else ""
    ctx.state.record_object(
        obj.entry.replace(uid=replacement.uid, fields=fields, replacement=replacement)
    )
    ctx.state.update(records.with_source, ctx.target.revision)
    await ctx.store.flush()


async def delete(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, live: Json, cause: str, added: Json
) -> Outcome:
    """Delete the object that `obj` replaces. It is done once that is gone."""
    cascade = policy.cascade_for(live, obj.body)
    fields = carried.replicas_of(live, obj.body)
    if subjects := bindings.own_subjects(live, ctx.state.instance):
        # Or the Instance might lose the right to create the binding that it deletes.
        old_rights = {"roleRef": live["roleRef"], "subjects": subjects}
        await _create_interim(ctx, obj, obj.body | old_rights)
    await probe_addresses(ctx, obj, live)
    spared = pods.baseline_of(obj.body)
    replacement = Replacement(uid=seen.uid, cause=cause, carried=fields, adopted_pods=spared)
    await record(ctx, obj, replacement.replace(additions=added))
    if remaining := await delete_object(ctx.cluster, obj.kind, obj.ref.name, seen, cascade):
        return Waiting(f"{obj.ref} is being replaced: {remaining.deletion_message}")
    return Done()


async def create(ctx: ApplyContext, obj: PreparedObject, replacement: Replacement) -> Outcome:
    """Create the successor. The record stays until all that follows is done too."""
    body = carried.successor_body(obj.body, replacement)
    if obj.entry.keep:  # It may have been annotated by hand.
        body = merged(body, ("metadata", "annotations"), {well_known.KEEP: "true"})
    entry = obj.entry.replace(replacement=replacement)
    await writing.create(ctx, replace(obj, body=body, entry=entry))
    return await finish(ctx, obj, replacement, is_applied=True)


async def finish(
    ctx: ApplyContext, obj: PreparedObject, replacement: Replacement, *, is_applied: bool = False
) -> Outcome:
    """Do what follows the creation of the successor, which ends as `obj` has it."""
    cluster, name = ctx.cluster, obj.ref.name
    live = (
        await cluster.read(obj.kind, name) if replacement.carried or replacement.additions else None
    )
    if live and "managedFields" in live["metadata"]:
        entries = carried.successor_entries(live, replacement)
        await cluster.patch(obj.kind, name, {"metadata": {"managedFields": entries}})
        is_applied = False
    if not is_applied and (seen := await cluster.get_cached(obj.kind, name)):
        entry = obj.entry.replace(replacement=replacement)
        await writing.update(ctx, replace(obj, entry=entry), seen)
    await _delete_interim(ctx, obj)
    ctx.state.record_object(ctx.state.inventory[obj.ref.key].replace(replacement=None))
    ctx.state.update(records.without_spent_sources)
    ctx.events.inform("Replaced", f"Replaced {obj.ref}, since {replacement.cause}.")
    return Done()


async def probe_addresses(ctx: ApplyContext, obj: PreparedObject, *predecessors: Json) -> None:
    """Raise if a Service asks for a new cluster IP that it cannot have, which no dry run tells."""
    if spec := allocations.probe_for(obj.body, predecessors):
        await _create_interim(ctx, obj, obj.body | {"spec": spec})
        await _delete_interim(ctx, obj)


def _interim_of(obj: PreparedObject) -> ObjectRef:
    name = obj.ref.name
    # A Service's name has at most 63 characters.
    return obj.ref.replace(name=f"{name[:50] if obj.kind.name == 'Service' else name}-kudo-interim")


async def _create_interim(ctx: ApplyContext, obj: PreparedObject, body: Json) -> None:
    """Create an object that lasts only as long as the replacement."""
    ref = _interim_of(obj)
    body = merged(body, ("metadata",), {"name": ref.name, "finalizers": []})
    entry = obj.entry.replace(
        name=ref.name, uid="", optional=True, origin=None, pending=None, replacement=None
    )
    interim = replace(obj, ref=ref, body=body, entry=entry)
    await _delete_interim(ctx, obj)
    ctx.state.record_object(entry)
    await ctx.store.flush()
    await writing.create(ctx, interim)


async def _delete_interim(ctx: ApplyContext, obj: PreparedObject) -> None:
    ref = _interim_of(obj)
    if ref.key not in ctx.state.inventory:
        return
    seen, owner = await ctx.cluster.get_cached(obj.kind, ref.name), ctx.state.metadata
    if seen and not seen.gone and seen.ownership.instance == (owner.namespace, owner.name):
        await ctx.cluster.delete(obj.kind, ref.name, seen, "Background")
    ctx.state.forget_object(ref)


async def delete_orphaned_pods(
    cluster: Cluster, entry: InventoryEntry, instance: tuple[str, str]
) -> None:
    """Delete the pods of a StatefulSet that was deleted to be replaced, and gets no successor.

    It makes no request unless a replacement is under way.
    """
    if entry.replacement is None or entry.key[:2] != storage.STATEFUL_SET:
        return
    cluster = cluster.within(entry.namespace)
    for pod in await cluster.select(POD, stateful_sets.POD_NAME_LABEL):
        seen = observe(pod)
        is_ours = seen.ownership.instance in (None, instance)
        if is_ours and stateful_sets.is_orphan(pod, entry.name, entry.replacement.uid):
            await cluster.delete(POD, pod["metadata"]["name"], seen, "Background")
