"""Runs the plans that an Instance needs, one after another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kudo_py.api.status import Cause, InstanceStatus, Revision
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance import (
    volumes,
)
from kudo_py.controller.runs import cancelling, earlier_runs, in_flight, inventory_sync, rollback
from kudo_py.controller.runs.driver import RunDriver
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Outcome
from kudo_py.engine.runs import rotation
from kudo_py.engine.runs.plan_execution import has_new_request
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.triggers import plan_runs, recovery
from kudo_py.engine.triggers.decide import DecisionInputs, decide, desired_state_of_run


async def run(ctx: ReconcileContext, desired: DesiredState | Blocker) -> Outcome:
    """Choose a run and advance it, until one has to wait or none is left."""
    while True:
        await inventory_sync.sync(ctx)
        await _record_ended_plan_runs(ctx)
        decision_inputs = await _decision_inputs(
            ctx, rotation.defer_secret_changes(ctx.state.status, desired)
        )
        before = ctx.state.status.run
        await cancelling.apply_decision(ctx, partial(_decide, ctx, decision_inputs))
        run, target = (
            ctx.state.status.active_run,
            desired_state_of_run(ctx.state.instance, decision_inputs),
        )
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
        if (active := ctx.state.status.active_run) and active.uid == run.uid:
            return outcome
        await volumes.sync(ctx)  # The claims that it has picked up say what must not run again.


def _decide(
    ctx: ReconcileContext, decision_inputs: DecisionInputs, at_work: Sequence[str]
) -> InstanceStatus:
    """A run that is stopped or paused first gets the credit for commands that have succeeded."""
    decision_inputs = replace(decision_inputs, at_work=at_work)
    before, status = ctx.state.status.active_run, decide(ctx.state.instance, decision_inputs, now())
    run = status.active_run
    halts = before and (run is None or run.uid != before.uid or run.paused_at)
    if halts and in_flight.record_successes(ctx):
        return decide(ctx.state.instance, decision_inputs, now())
    return status


async def _record_ended_plan_runs(ctx: ReconcileContext) -> None:
    """Before another run can push one out of the history, or take its place in `planStatus`."""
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

    status, line = ctx.state.status, ctx.plan_runs
    is_asked = has_new_request(ctx.state.instance) or plan_runs.waiting(status, line)
    return DecisionInputs(
        desired,
        installed=await target_of(status.completed) if is_asked else None,
        pinned=await target_of(status.active_run.revision) if status.active_run else None,
        plan_runs=line,
    )


async def consider_recovery(ctx: ReconcileContext, target: DesiredState) -> None:
    """From the status as just written, which says since when the Instance has been unhealthy."""
    if (due := recovery.due_at(ctx.state.instance, target)) is None:
        return
    if due > now():
        ctx.clock.requeue_at(due)
        return
    ctx.state.update_from_instance(recovery.act, target, now())
    await ctx.store.save()
    ctx.manager.queue.add(ctx.key)
