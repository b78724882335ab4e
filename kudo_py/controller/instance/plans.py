"""Runs the plans that an Instance needs, one after another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance import volumes
from kudo_py.controller.runs import cancelling, earlier_runs, in_flight, inventory_sync, rollback
from kudo_py.controller.runs.driver import RunDriver
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Outcome
from kudo_py.engine.runs import rotation
from kudo_py.engine.runs.plan_execution import has_new_request
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.triggers import plan_runs
from kudo_py.engine.triggers.decide import decide, desired_state_of_run, next_due_at
from kudo_py.engine.triggers.proposals import DecisionInputs


async def run(ctx: ReconcileContext, desired: DesiredState | Blocker) -> Outcome:
    """Choose a run and advance it, until one has to wait or none is left."""
    while True:
        await inventory_sync.sync(ctx)
        await _record_ended_plan_runs(ctx)
        inputs = await _decision_inputs(ctx, desired)
        before = ctx.state.status.run
        await cancelling.apply_decision(ctx, partial(_decide, ctx, inputs))
        run, target = ctx.state.active_run, desired_state_of_run(ctx.state.instance, inputs)
        if run is None or target is None:
            if run is None and ctx.state.status.run != before:  # It failed as it started.
                continue
            return await earlier_runs.await_leftover_work(ctx)
        if run.plan_run and (before is None or before.uid != run.uid):
            await ctx.store.flush()
            await plan_run_sync.mirror(ctx.manager, ctx.state.instance)
        if run.cause is Cause.ROLLBACK:
            outcome = await rollback.advance(ctx, target, run)
        else:
            outcome = await RunDriver(ctx, target, run).advance()
        if (active := ctx.state.active_run) and active.uid == run.uid:
            return outcome
        await volumes.sync(ctx)  # The claims that it has picked up say what must not run again.


async def decide_when_due(ctx: ReconcileContext, desired: DesiredState) -> None:
    """Set the timer for the next run that waits for its time, or start it if that has come.

    Call it after the status is written, which says since when the Instance has been unhealthy.
    """
    if (due := next_due_at(ctx.state.instance, desired)) is None:
        return
    if due > now():
        ctx.clock.requeue_at(due)
        return
    inputs = replace(await _decision_inputs(ctx, desired), health_is_current=True)
    ctx.state.update_from_instance(decide, inputs, now())
    await ctx.store.save()
    await plan_run_sync.mirror(ctx.manager, ctx.state.instance)  # One may have come meanwhile.
    ctx.manager.queue.add(ctx.key)


def _decide(
    ctx: ReconcileContext, inputs: DecisionInputs, still_running: Sequence[str]
) -> InstanceStatus:
    """Decide. Before a run is stopped or paused, record the commands that have succeeded."""
    inputs = replace(inputs, still_running=still_running)
    before, status = ctx.state.active_run, decide(ctx.state.instance, inputs, now())
    run = status.active_run
    halts = before and (run is None or run.uid != before.uid or run.paused_at)
    if halts and in_flight.record_successes(ctx):
        return decide(ctx.state.instance, inputs, now())
    return status


async def _record_ended_plan_runs(ctx: ReconcileContext) -> None:
    """Give ended runs' results to their PlanRuns, before another run overwrites them."""
    unended = (each for each in ctx.plan_runs if not each.has_ended)
    runs = (plan_runs.run_of(each, ctx.state.status) for each in unended)
    if any(run and run.status.terminal for run in runs):
        await ctx.store.save()
        await plan_run_sync.mirror(ctx.manager, ctx.state.instance)


async def _decision_inputs(
    ctx: ReconcileContext, desired: DesiredState | Blocker
) -> DecisionInputs:
    async def target_of(revision: Revision | None) -> DesiredState | None:
        return await ctx.manager.caches.snapshots.target_of(revision, ctx.key) if revision else None

    status, queue = ctx.state.status, ctx.plan_runs
    is_asked = has_new_request(ctx.state.instance) or plan_runs.waiting(status, queue)
    return DecisionInputs(
        rotation.defer_secret_changes(status, desired),
        installed=await target_of(status.completed) if is_asked else None,
        pinned=await target_of(status.active_run.revision) if status.active_run else None,
        plan_runs=queue,
    )
