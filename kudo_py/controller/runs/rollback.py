"""Returns the cluster to the last completed revision.

It runs none of the package's plans, and so no Job or command: it puts back each object as it was,
and removes those that are new.
"""

from dataclasses import replace

from kudo_py.api.progress import State
from kudo_py.api.runs import Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.replay import CANNOT_REPLAY, Replay
from kudo_py.controller.runs import earlier_runs
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, worst
from kudo_py.engine.objects import storage
from kudo_py.engine.runs import progress, rollback, transitions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.errors import listing
from kudo_py.tasks import outputs
from kudo_py.tasks.applier import deleting
from kudo_py.tasks.context import ApplyContext
from kudo_py.tasks.kinds.apply import object_outcome


async def advance(ctx: ReconcileContext, installed: DesiredState, run: Run) -> Outcome:
    """Take the rollback as far as it can go without waiting."""
    logs.set_run(run)
    await ctx.store.flush()
    applying = ctx.for_run(installed, run)
    for position, work in ((rollback.RESTORE, _restore), (rollback.REMOVE, _remove)):
        if (
            progress.step_at(ctx.state.status.plan_status[run.plan], position).status
            is State.COMPLETE
        ):
            continue
        outcome = await earlier_runs.await_leftover_work(ctx, run)
        if isinstance(outcome, Done):
            outcome = await work(ctx, applying)
        outcome = replace(outcome, message=ctx.redactor.redact(outcome.message))
        plan = progress.with_outcome(ctx.state.status.plan_status[run.plan], position, outcome)
        ctx.state.update(transitions.with_plan, plan)
        if isinstance(outcome, Failed):
            ctx.state.update(transitions.fail, run.uid, outcome, now())
        if not isinstance(outcome, Done):
            return outcome
    # A version that is only upgraded to needs no deploy plan.
    plans = installed.parsed_version.plans
    name = next(
        each for each in (DEPLOY, installed.parsed_version.upgrade_plan, *plans) if each in plans
    )
    if failure := await outputs.publish(
        ctx.state, ctx.renderings.of_plan(installed, name), settles=True
    ):
        ctx.events.warn(failure.reason, failure.message)
    ctx.state.update(rollback.complete, run.uid, installed, now())
    return Done()


async def _restore(ctx: ReconcileContext, applying: ApplyContext) -> Outcome:
    if not rollback.has_reapplied(ctx.state.status):
        if not isinstance(outcome := await _reapply(ctx), Done):
            return outcome
        ctx.state.update(rollback.with_reapplied, True)
    outcome = worst(
        [await object_outcome(applying, entry) for entry in rollback.to_restore(ctx.state.status)]
    )
    if isinstance(outcome, Retry):  # One has been deleted since.
        ctx.state.update(rollback.with_reapplied, False)
    elif isinstance(outcome, Done) and (left := rollback.unrestorable(ctx.state.status)):
        outcome = Done(f"Left as changed, for want of an earlier state: {listing(map(str, left))}.")
        ctx.events.warn("NotRolledBack", outcome.message)
    return outcome


async def _reapply(ctx: ReconcileContext) -> Outcome:
    """Apply the earlier state of each object. A failure of one does not stop the others."""
    replay, outcomes = Replay(ctx), []
    for entry in rollback.to_restore(ctx.state.status):
        is_touched = entry.pending is not None or entry.deleted
        if rollback.is_spared(entry):
            continue
        outcome = await replay.apply(entry)
        if entry.deleted and entry.key[:2] == storage.CLAIM and isinstance(outcome, Done):
            message = f"The failed plan deleted {entry}. It is made again, without its data."
            ctx.events.warn("NotRolledBack", message)
        if is_touched or not (isinstance(outcome, Failed) and outcome.reason == CANNOT_REPLAY):
            outcomes.append(outcome)
    return worst(outcomes)


async def _remove(ctx: ReconcileContext, applying: ApplyContext) -> Outcome:
    entries = list(filter(rollback.should_remove, ctx.state.inventory.values()))
    if not isinstance(outcome := await deleting.delete_first(applying.cluster, entries), Done):
        return outcome
    found = await ctx.observer.scan(entries)
    outcomes: list[Outcome] = [*found.unknown]
    for entry, kind, seen in reversed(found.present):
        if seen.ownership.keep:
            continue
        outcomes.append(await deleting.delete_entry(applying.cluster, entry, kind, seen))
    return worst(outcomes)
