"""Creates the PlanRuns that an Instance's schedules call for."""

from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.scheduling import schedules
from kudo_py.engine.scheduling.schedules import Firing
from kudo_py.engine.spec.declarations.schedules import CheckedSchedule
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.kube import ApiError


async def fire(ctx: ReconcileContext, desired: DesiredState | Blocker) -> None:
    """Create a PlanRun for each schedule that is due.

    Call it before any plan: the write that starts a firing's run then records the firing too.
    """
    in_effect = await _update_schedules(ctx, desired)
    for firing in list(schedules.due(ctx.state.instance, in_effect, ctx.clock.now())):
        if why := schedules.why_skipped(firing, ctx.state.status, ctx.plan_runs, ctx.clock.now()):
            ctx.state.update(schedules.skipped, firing, why, ctx.clock.now())
        else:
            await _create(ctx, firing)


async def requeue_for_next(ctx: ReconcileContext, desired: DesiredState | Blocker) -> None:
    """Ask for a reconcile when the next schedule is due.

    Call it after the plans, since the install that schedules wait for may just have completed.
    """
    in_effect = await _update_schedules(ctx, desired)
    for firing in list(schedules.after_skips(ctx.state.instance, in_effect)):
        if not schedules.why_skipped(firing, ctx.state.status, ctx.plan_runs, ctx.clock.now()):
            ctx.state.update(schedules.unblocked, firing)
    if moment := schedules.next_due_at(ctx.state.instance):
        ctx.clock.requeue_at(moment)


async def _update_schedules(
    ctx: ReconcileContext, desired: DesiredState | Blocker
) -> list[CheckedSchedule]:
    """Bring the schedules' entries in the status up to date, and return the schedules."""
    completed = ctx.state.status.completed
    running = await ctx.renderings.target_of(completed) if completed else None
    valid = desired if isinstance(desired, DesiredState) else None
    in_effect = schedules.in_effect(ctx.state.instance, running, valid)
    ctx.state.update(schedules.with_entries, in_effect, ctx.plan_runs, ctx.clock.now())
    return in_effect


async def _create(ctx: ReconcileContext, firing: Firing) -> None:
    manager, collection = ctx.manager, PLAN_RUNS.path(ctx.state.metadata.namespace)
    try:
        manager.caches.plan_runs.put(await manager.client.create(collection, firing.manifest()))
    except ApiError as error:
        if not error.conflict:
            ctx.state.update(schedules.refused, firing, str(error))
            ctx.findings.retries.append(Retry(str(error), error.retry_after))
            return
    ctx.state.update(schedules.fired, firing, ctx.clock.now())
