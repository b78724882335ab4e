"""Keeps the inventory true between runs."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.runs import Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.objects.metadata import KEPT_KINDS
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import is_ownerless
from kudo_py.engine.runs import origins
from kudo_py.kube import Kind


async def sync(ctx: ReconcileContext) -> None:
    """Honour `kudo.dev/keep` on live objects, and forget those that have gone as expected."""
    ctx.state.update(origins.commit_pending)
    found = await ctx.observer.scan(ctx.state.inventory.values())
    for entry, kind, seen in found.present:
        # An earlier kudo-py recorded the claims of a KUDO package as not kept.
        is_kept = seen.ownership.keep or (
            entry.kind in KEPT_KINDS and not seen.ownership.disposable
        )
        if is_kept and not entry.keep:
            ctx.state.record_object(entry.replace(keep=True))
        is_owned = seen.ownership.owner_uid and seen.held_by is None
        if is_owned and (seen.ownership.keep or is_ownerless(entry)):
            await _disown(ctx, kind, ctx.state.inventory[entry.key], seen)
    if ctx.state.active_run is None:
        for entry in found.missing:
            # A rollback needs one that has an origin.
            is_needed = entry.origin or origins.is_in_use(ctx.state.status, entry)
            if (entry.optional or not entry.uid) and not is_needed:
                ctx.state.forget_object(entry)


async def _disown(ctx: ReconcileContext, kind: Kind, entry: InventoryEntry, seen: Observed) -> None:
    """Remove our owner reference, in such a way that this does not count as drift."""
    await ctx.cluster.disown(kind, entry.name, seen.ownership.owner_uid)
    after = await ctx.cluster.get_cached(kind, entry.name)
    if after and not seen.ownership.keep and entry.fields == seen.authorship.fields:
        ctx.state.record_object(entry.replace(fields=after.authorship.fields))


def mark_jobs_for_replacement(ctx: ReconcileContext, run: Run, position: Position) -> None:
    """Mark the step's failed or hung Jobs, so that its next try replaces them."""
    for entry in list(ctx.state.inventory.values()):
        origin = entry.pending
        if entry.one_off and not entry.finished and origin and origin.run == run.number:
            is_of_step = (origin.phase, origin.step) == position
            ctx.state.record_object(entry.replace(deleted=entry.deleted or is_of_step))
