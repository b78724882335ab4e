"""Removes from their Helm release the objects that an Instance has already adopted."""

from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Blocked, Done, Outcome, Retry, worst
from kudo_py.engine.objects.observed import Observed
from kudo_py.tasks.applier.helm_adoption import remove_from_release


async def remove_adopted(ctx: ReconcileContext) -> Outcome:
    """Finish the adoptions in which an earlier controller left the Helm release as it was.

    It makes no request unless a watch shows Helm's annotations.
    """
    outcomes: list[Outcome] = [Done()]
    for entry, kind, seen in (await ctx.observer.scan(ctx.state.inventory.values())).present:
        if seen.ownership.release is None or seen.uid != entry.uid or seen.held_by is not None:
            continue
        after = await remove_from_release(ctx.cluster, kind, entry.ref, seen)
        if isinstance(after, Blocked):
            ctx.events.warn("StillInHelmRelease", after.message)
        if isinstance(after, Blocked | Retry):
            outcomes.append(after)
        if isinstance(after, Observed) and entry.fields == seen.authorship.fields:
            ctx.state.record_object(
                entry.replace(fields=after.authorship.fields)
            )  # It is no drift.
    return worst(outcomes)
