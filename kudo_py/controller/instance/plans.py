"""Has `decide` choose the runs of an Instance, and advances each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance import volumes
from kudo_py.controller.runs import cancelling, earlier_runs, in_flight, inventory_sync, rollback
from kudo_py.controller.runs.driver import RunDriver
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Outcome, worst
from kudo_py.engine.runs import records, rotation
from kudo_py.engine.runs.plan_execution import has_new_request
from kudo_py.engine.scheduling import active_runs, follow_ups, plan_runs
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import Blocker, DesiredState


async def run(ctx: ReconcileContext, desired: DesiredState | Blocker) -> Outcome:
    """Start and advance runs, until each has to wait or none is left."""
    waits: dict[int, Outcome] = {}
    while True:
        await inventory_sync.sync(ctx)
        await _record_ended_plan_runs(ctx)
        inputs = await _decision_inputs(ctx, desired)
        number = records.next_number(ctx.state.status)
        await cancelling.apply_decision(ctx, partial(_decide, ctx, inputs))
        has_started = records.next_number(ctx.state.status) != number
        if has_started:
            await _record_start(ctx)
        runnable = active_runs.to_advance(ctx.state.instance, inputs)
        if due := next(((run, to) for run, to in runnable if run.number not in waits), None):
            run, target = due
            waits[run.number] = await _advance(ctx, run, target)
            if not records.is_active(ctx.state.status, run.uid):
                waits.clear()  # Another run may have waited for something of this one's.
                await volumes.sync(ctx)  # The claims that it picked up say what must not run again.
            elif _is_alone(ctx):
                break
        elif not has_started:
            break
    status = ctx.state.status
    if moment := active_runs.next_review_at(status, now()):
        ctx.clock.requeue_at(moment)
    outcomes = [waits[run.number] for run in status.active_runs if run.number in waits]
    if not outcomes or any(run.cancelled_at for run in status.active_runs):
        outcomes.append(await earlier_runs.stop_leftover_work(ctx))
    return worst(outcomes)


async def _advance(ctx: ReconcileContext, run: Run, target: DesiredState) -> Outcome:
    if run.cause is Cause.ROLLBACK:
        return await rollback.advance(ctx, target, run)
    return await RunDriver(ctx, target, run).advance()


def _is_alone(ctx: ReconcileContext) -> bool:
    """Return whether a lifecycle run is all that there is, so that nothing is left to decide."""
    instance, status = ctx.state.instance, ctx.state.status
    is_asked = has_new_request(instance) or plan_runs.waiting(status, ctx.plan_runs)
    only_lifecycle = all(run.cause.lifecycle for run in status.active_runs)
    return only_lifecycle and not (is_asked or follow_ups.owing(status))


def _decide(
    ctx: ReconcileContext, inputs: DecisionInputs, still_running: Mapping[str, Sequence[str]]
) -> InstanceStatus:
    """Decide. Before a run is stopped or paused, record the commands that have succeeded."""
    inputs = replace(inputs, still_running=still_running)
    status = decide(ctx.state.instance, inputs, now())
    going_on = {run.uid for run in status.active_runs if not run.paused_at}
    halted = [run.uid for run in ctx.state.status.active_runs if run.uid not in going_on]
    recorded = [uid for uid in halted if in_flight.record_successes(ctx, uid)]
    return decide(ctx.state.instance, inputs, now()) if recorded else status


async def _record_start(ctx: ReconcileContext) -> None:
    """Write the start of a PlanRun's run before it does anything, so that it runs only once."""
    run = ctx.state.status.runs[0]
    if run.plan_run and not run.status.terminal:
        await ctx.store.flush()
        await plan_run_sync.mirror(ctx.manager, ctx.state.instance)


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

    status = ctx.state.status
    pinned = [await target_of(run.revision) for run in status.active_runs]
    return DecisionInputs(
        rotation.defer_secret_changes(status, desired),
        installed=await target_of(status.completed),
        pinned=list(filter(None, pinned)),
        plan_runs=ctx.plan_runs,
        confirmed=ctx.findings.confirmed,
    )
