"""Making room for a renamed object, whose predecessor would be pruned only after the plan."""

from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry, Replacement
from kudo_py.api.status import Cause
from kudo_py.engine import recourse
from kudo_py.engine.observed import Observed, observe
from kudo_py.engine.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.ownership import Standing, standing
from kudo_py.engine.replacement import allocations, rejections
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import faults
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.replacement import successors
from kudo_py.tasks.scope import Site

_HOW_TO_DELETE = "Delete that in an earlier step of the plan, or by hand and run the plan again."


class _Holder(NamedTuple):
    entry: InventoryEntry
    live: Json
    seen: Observed


def is_collision(error: ApiError) -> bool:
    return rejections.is_allocated(str(error))


async def make_room(site: Site, item: Placement, error: ApiError, seen: Observed | None) -> Outcome:
    """Delete the Instance's outgoing Services that hold what this one asks for.

    It is done when the write can be tried again. If nothing of ours is in the way, it raises the
    error.
    """
    holders = await _holders(site, item) if is_collision(error) else []
    if not holders:
        return await _name_predecessors(site, item, error)
    outgoing = await _outgoing(site) if item.entry.pending or _is_rollback(site) else []
    for holder in holders:
        if holder.seen.held_by is None and (reason := _why_it_stays(site, holder, outgoing)):
            held = allocations.allocations_of(holder.live) & allocations.allocations_of(item.body)
            return Failed(
                faults.INVALID,
                f"{item} asks for {listing(sorted(held))}, which this Instance's {holder.entry} "
                f"holds. {reason}",
            )
    own = await site.cluster.read(item.kind, item.ref.name) if seen else None
    lives = [*(each.live for each in holders), *filter(None, [own])]
    if rejection := await successors.rejection(site, item, *lives):
        raise rejection
    await successors.probe_addresses(site, item, *lives)
    for holder in holders:
        if not _is_rollback(site):
            site.journal.note(holder.entry.but(deleted=True, optional=True))
    if seen is None:
        cause = f"it takes over from {listing(str(each.entry) for each in holders)}"
        await successors.record(site, item, Replacement(cause=cause))
    await site.journal.secure()
    for holder in holders:
        if holder.seen.held_by is None:
            await site.cluster.delete(item.kind, holder.entry.name, holder.seen, "Background")
            site.journal.inform("Pruned", f"Deleted {holder.entry}, to make room for {item.ref}.")
    for holder in holders:
        if (after := await site.cluster.seen(item.kind, holder.entry.name)) and not after.gone:
            return Waiting(f"{item.ref} waits for {holder.entry}: {after.lingering}")
    return Done()


def _is_rollback(site: Site) -> bool:
    run = site.journal.status.active_run
    return run is not None and run.cause is Cause.ROLLBACK


async def _outgoing(site: Site) -> list[InventoryEntry]:
    """Return what would be removed once the run has succeeded."""
    if _is_rollback(site):
        return list(filter(recourse.to_remove, site.journal.inventory.values()))
    if not site.run.cause.lifecycle:
        return []
    return await site.journal.leftovers(site.target, site.run)


def _why_it_stays(site: Site, holder: _Holder, outgoing: list[InventoryEntry]) -> str:
    if all(each.key != holder.entry.key for each in outgoing):
        return "Choose another, or change that Service first."
    if holder.entry.keep or holder.seen.claim.keep:
        return "That one is kept, so delete it yourself and run the plan again."
    if not (site.target.blueprint.prunes or _is_rollback(site)):
        return _HOW_TO_DELETE
    return ""


async def _holders(site: Site, item: Placement) -> list[_Holder]:
    wanted, holders = allocations.allocations_of(item.body), []
    for entry in list(site.journal.inventory.values()):
        is_sibling = entry.key[:2] == allocations.SERVICE and entry.key != item.ref.key
        if not is_sibling or entry.namespace != item.ref.namespace:
            continue
        live = await site.cluster.read(item.kind, entry.name)
        if live and wanted & allocations.allocations_of(live):
            seen, owner = observe(live), site.journal.metadata
            if standing(seen.claim, owner, in_inventory=entry.uid == seen.uid) is Standing.OURS:
                holders.append(_Holder(entry, live, seen))
    return holders


async def _name_predecessors(site: Site, item: Placement, error: ApiError) -> Outcome:
    """A quota or a webhook may count the old object against the new. Only a guess links the two,
    so nothing is deleted."""
    is_refusal = (error.invalid or error.forbidden) and rejections.may_be_collision(str(error))
    if not (is_refusal and item.entry.pending):
        raise error
    outgoing = await _outgoing(site)
    names = [str(each) for each in outgoing if each.key[:2] == item.ref.key[:2] and each.uid]
    if not names:
        raise error
    advice = (
        f"This Instance's {listing(names, 3)}, which no plan renders any longer, may be in the "
        f"way. {_HOW_TO_DELETE}"
    )
    return faults.refusal(error, str(item), advice)
