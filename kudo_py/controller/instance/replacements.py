"""Creates the successor of an object that was deleted to be replaced.

The run that deleted it may since have been cancelled or overtaken, or its controller may have
crashed. The object must be created all the same.
"""

from contextlib import suppress
from dataclasses import replace

from kudo_py.api.inventory import InventoryEntry, Replacement
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.replay import Replay, ReplayError
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Retry
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext


async def finish(ctx: ReconcileContext) -> None:
    """Finish the interrupted replacements. Call it before any plan.

    It makes no request unless a replacement is under way.
    """
    for entry in list(ctx.state.inventory.values()):
        if entry.replacement is None:
            continue
        try:
            outcome = await _finish(ctx, entry, entry.replacement)
        except ApiError as error:
            outcome = api_errors.outcome_for(error, str(entry))
        except ReplayError as error:
            outcome = Failed(api_errors.INVALID, f"It cannot be rendered again: {error}")
        if isinstance(outcome, Failed | Retry | Blocked):
            ctx.events.warn("ReplaceFailed", f"{entry} has no successor yet. {outcome.message}")
        if isinstance(outcome, Retry):
            ctx.findings.retries.append(outcome)
        elif isinstance(outcome, Failed):  # From here on it is missing like any other object.
            ctx.state.record_object(ctx.state.inventory[entry.key].replace(replacement=None))


async def _finish(
    ctx: ReconcileContext, entry: InventoryEntry, replacement: Replacement
) -> Outcome:
    cluster, kind = (
        ctx.cluster.within(entry.namespace),
        await ctx.cluster.kind_in_any_version(entry),
    )
    seen = await cluster.get_cached(kind, entry.name) if kind else None
    if kind and seen and not seen.gone and seen.held_by is None and seen.uid == replacement.uid:
        # The watch may not yet show a deletion whose answer was lost.
        seen = await cluster.get_uncached(kind, entry.name)
        if seen is None:
            return Retry(f"{entry} was deleted a moment ago.")
    if seen and not seen.gone and seen.held_by is not None:
        return Done()
    is_called_off = entry.deleted or (seen and not seen.gone and seen.uid == replacement.uid)
    if is_called_off:
        ctx.state.record_object(entry.replace(replacement=None))
        return Done()
    applying, prepared = await _rendered(ctx, entry)
    return await apply_object(
        applying, replace(prepared, entry=entry.replace(hash=prepared.entry.hash))
    )


async def _rendered(
    ctx: ReconcileContext, entry: InventoryEntry
) -> tuple[ApplyContext, PreparedObject]:
    """Render it as its run did or, failing that, as it was before."""
    replay = Replay(ctx)
    if entry.pending:
        with suppress(ReplayError):
            # The run was about to write new random values, so others will do as well.
            return await replay.prepare(
                entry.replace(origin=entry.pending.replace(unrepeatable=False))
            )
    return await replay.prepare(entry)
