"""Makes room for a renamed object, whose predecessor would be pruned only after the plan."""

from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry, Replacement
from kudo_py.api.runs import Cause
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.objects.ownership import Relation, relation_to
from kudo_py.engine.replacement import allocations, rejections
from kudo_py.engine.runs import rollback
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.deleting import delete_object
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.applier.replacement import successors
from kudo_py.tasks.context import ApplyContext

_HOW_TO_DELETE = "Delete that in an earlier step of the plan, or by hand and run the plan again."


class _Holder(NamedTuple):
    entry: InventoryEntry
    live: Json
    seen: Observed


def is_collision(error: ApiError) -> bool:
    return rejections.is_allocated(str(error))


async def make_room(
    ctx: ApplyContext, obj: PreparedObject, error: ApiError, seen: Observed | None
) -> Outcome:
    """Delete the Instance's outgoing Services that hold what this one asks for.

    It is done when the write can be tried again. If nothing of ours is in the way, it raises the
    error.
    """
    holders = await _holders(ctx, obj) if is_collision(error) else []
    if not holders:
        return await _name_predecessors(ctx, obj, error)
    outgoing = await _outgoing(ctx) if obj.entry.pending or _is_rollback(ctx) else []
    for holder in holders:
        if holder.seen.held_by is None and (reason := _why_it_stays(ctx, holder, outgoing)):
            held = allocations.allocations_of(holder.live) & allocations.allocations_of(obj.body)
            return Failed(
                api_errors.INVALID,
                f"{obj} asks for {listing(sorted(held))}, which this Instance's {holder.entry} "
                f"holds. {reason}",
            )
    own = await ctx.cluster.read(obj.kind, obj.ref.name) if seen else None
    lives = [*(each.live for each in holders), *filter(None, [own])]
    if rejection := await successors.rejection(ctx, obj, *lives):
        raise rejection
    await successors.probe_addresses(ctx, obj, *lives)
    for holder in holders:
        if not _is_rollback(ctx):
            ctx.state.record_object(holder.entry.replace(deleted=True, optional=True))
    if seen is None:
        cause = f"it takes over from {listing(str(each.entry) for each in holders)}"
        await successors.record(ctx, obj, Replacement(cause=cause))
    await ctx.store.flush()
    waits = []
    for entry, _, old in holders:
        if remaining := await delete_object(ctx.cluster, obj.kind, entry.name, old, "Background"):
            waits.append(Waiting(f"{obj.ref} waits for {entry}: {remaining.deletion_message}"))
        if old.held_by is None:
            ctx.events.inform("Pruned", f"Deleted {entry}, to make room for {obj.ref}.")
    return waits[0] if waits else Done()


def _is_rollback(ctx: ApplyContext) -> bool:
    run = ctx.state.active_run
    return run is not None and run.cause is Cause.ROLLBACK


async def _outgoing(ctx: ApplyContext) -> list[InventoryEntry]:
    """Return what would be removed once the run has succeeded."""
    if _is_rollback(ctx):
        return list(filter(rollback.should_remove, ctx.state.inventory.values()))
    if not ctx.run.cause.lifecycle:
        return []
    return await ctx.renderings.leftovers(ctx.target, ctx.run)


def _why_it_stays(ctx: ApplyContext, holder: _Holder, outgoing: list[InventoryEntry]) -> str:
    if all(each.key != holder.entry.key for each in outgoing):
        return "Choose another, or change that Service first."
    if holder.entry.keep or holder.seen.ownership.keep:
        return "That one is kept, so delete it yourself and run the plan again."
    if not (ctx.target.parsed_version.prunes or _is_rollback(ctx)):
        return _HOW_TO_DELETE
    return ""


async def _holders(ctx: ApplyContext, obj: PreparedObject) -> list[_Holder]:
    wanted, holders = allocations.allocations_of(obj.body), []
    for entry in list(ctx.state.inventory.values()):
        is_sibling = entry.key[:2] == allocations.SERVICE and entry.key != obj.ref.key
        if not is_sibling or entry.namespace != obj.ref.namespace:
            continue
        live = await ctx.cluster.read(obj.kind, entry.name)
        if live and wanted & allocations.allocations_of(live):
            seen, owner = observe(live), ctx.state.metadata
            if (
                relation_to(seen.ownership, owner, in_inventory=entry.uid == seen.uid)
                is Relation.OURS
            ):
                holders.append(_Holder(entry, live, seen))
    return holders


async def _name_predecessors(ctx: ApplyContext, obj: PreparedObject, error: ApiError) -> Outcome:
    """Report the old objects that a quota or a webhook may count against the new one.

    Only a guess links the two, so nothing is deleted.
    """
    is_refusal = (error.invalid or error.forbidden) and rejections.may_be_collision(str(error))
    if not (is_refusal and obj.entry.pending):
        raise error
    outgoing = await _outgoing(ctx)
    names = [str(each) for each in outgoing if each.key[:2] == obj.ref.key[:2] and each.uid]
    if not names:
        raise error
    advice = (
        f"This Instance's {listing(names, 3)}, which no plan renders any longer, may be in the "
        f"way. {_HOW_TO_DELETE}"
    )
    return api_errors.outcome_for(error, str(obj), advice)
