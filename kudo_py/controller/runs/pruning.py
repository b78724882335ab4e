"""Deletes what the plans no longer render, and Jobs whose PlanRun has gone."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.runs import Run
from kudo_py.controller.context.inventory import PresentObject
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Outcome, worst
from kudo_py.engine.objects.finalizers import deletion_rank, may_clear_finalizers
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.deleting import delete_object
from kudo_py.tasks.leftovers import PlanError, find_leftovers, is_spared


async def mark_leftovers(ctx: ReconcileContext, target: DesiredState, run: Run) -> None:
    """Mark the objects that no plan renders any longer, when a spec completes.

    `Ready` then no longer needs them, whether or not they are pruned.
    """
    if ctx.state.status.completed is None and (ctx.state.metadata.generation > 1 or run.number > 1):
        _record_untracked(ctx)
    try:
        entries = await find_leftovers(
            ctx.renderings.of_plan, ctx.state.instance, target, run, ctx.cluster
        )
    except (RenderError, PlanError) as error:
        if target.parsed_version.prunes:
            ctx.events.warn("PruneSkipped", f"Nothing is pruned, since a plan has a fault. {error}")
        return
    for entry in entries:
        prunable = target.parsed_version.prunes and not entry.keep
        ctx.state.record_object(entry.replace(optional=True, obsolete=prunable))


def _record_untracked(ctx: ReconcileContext) -> None:
    """Record what the install made for an earlier spec, just before a crash or a lost reply."""
    for managed in ctx.manager.caches.objects.watched():
        if (kind := managed.kind).name == "Secret":  # It may be a Job's output, and the only copy.
            continue
        for name, seen in managed.owned_by(ctx.state.metadata.uid):
            entry = InventoryEntry(
                api_version=kind.api_version, kind=kind.name, name=name, uid=seen.uid, run=0
            )
            if seen.run and not seen.written_by_kudo and entry.key not in ctx.state.inventory:
                ctx.state.record_object(entry.replace(optional=True))


async def prune(ctx: ReconcileContext) -> Outcome:
    """Delete the obsolete objects.

    It runs before the status is written, so that `Ready` comes after. After a crash the run ends
    the same way.
    """
    plan_runs = {each.metadata.name for each in ctx.plan_runs}

    def is_prunable(entry: InventoryEntry) -> bool:
        return entry.obsolete or entry.plan_run not in ("", *plan_runs)

    found = await ctx.observer.scan(filter(is_prunable, ctx.state.inventory.values()))
    outcomes: list[Outcome] = []
    for entry, kind, seen in reversed(_next_to_delete(found.present)):
        if is_spared(entry, seen):
            continue
        cluster = ctx.cluster.within(entry.namespace)
        try:
            remaining = await delete_object(cluster, kind, entry.name, seen, "Background")
        except ApiError as error:
            outcomes.append(api_errors.retry_for(error, f"Pruning {entry}"))
            ctx.events.warn("PruneFailed", outcomes[-1].message)
            continue
        if not entry.one_off:
            message = f"Deleted {entry}, which no plan renders any longer."
            if remaining and remaining.held_by:
                message = f"No plan renders {entry} any longer, and {remaining.deletion_message}."
            ctx.events.inform("Pruned", message)
    return worst(outcomes)


def _next_to_delete(prunable: list[PresentObject]) -> list[PresentObject]:
    """Return what to delete now. If one is a workload, objects with finalizers go first."""
    going = [
        (each, deletion_rank(each.entry, each.seen))
        for each in prunable
        if each.entry.obsolete and (each.seen.held_by or not is_spared(each.entry, each.seen))
    ]
    first = min((rank for _, rank in going if rank is not None), default=None)
    if first is None or not any(may_clear_finalizers(each.entry) for each, _ in going):
        return prunable
    later = {each.entry.key for each, rank in going if rank != first}
    return [each for each in prunable if each.entry.key not in later]
