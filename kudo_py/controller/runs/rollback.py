"""Returning the cluster to the last completed revision. It runs none of the package's plans, and
so no Job or command: it puts back each object as it was, and removes those that are new."""

from dataclasses import replace

from kudo_py.api.progress import State
from kudo_py.api.status import Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.replay import CANNOT_REPLAY, Replay
from kudo_py.controller.runs import inventory_sync, outputs
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.objects import storage
from kudo_py.engine.runs import progress, transitions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.engine.triggers import remediation
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import finalizers
from kudo_py.tasks.kinds.apply import state_of
from kudo_py.tasks.protocol import ApplyContext


async def advance(journal: ReconcileContext, installed: DesiredState, run: Run) -> Outcome:
    logs.turn_to_run(run)
    await journal.secure()
    ctx = ApplyContext(journal.cluster, journal, installed, run)
    for position, work in ((remediation.RESTORE, _restore), (remediation.REMOVE, _remove)):
        if (
            progress.step_at(journal.status.plan_status[run.plan], position).status
            is State.COMPLETE
        ):
            continue
        outcome = await inventory_sync.clear_the_way(journal)
        if isinstance(outcome, Done):
            outcome = await work(journal, ctx)
        outcome = replace(outcome, message=journal.redact(outcome.message))
        plan = progress.with_outcome(journal.status.plan_status[run.plan], position, outcome)
        journal.status = transitions.with_plan(journal.status, plan)
        if isinstance(outcome, Failed):
            journal.status = transitions.fail(journal.status, outcome, now())
        if not isinstance(outcome, Done):
            return outcome
    # A version that is only upgraded to needs no deploy plan.
    plans = installed.parsed_version.plans
    name = next(
        each for each in (DEPLOY, installed.parsed_version.upgrade_plan, *plans) if each in plans
    )
    if failure := await outputs.publish(journal, journal.rendering(installed, name), settles=True):
        journal.warn(failure.reason, failure.message)
    journal.status = remediation.rolled_back(journal.status, installed, now())
    return Done()


async def _restore(journal: ReconcileContext, ctx: ApplyContext) -> Outcome:
    if not remediation.has_reapplied(journal.status):
        if not isinstance(outcome := await _reapply(journal), Done):
            return outcome
        journal.status = remediation.with_reapplied(journal.status, True)
    outcome = worst(
        [await state_of(ctx, entry) for entry in remediation.to_restore(journal.status)]
    )
    if isinstance(outcome, Retry):  # One has been deleted since.
        journal.status = remediation.with_reapplied(journal.status, False)
    elif isinstance(outcome, Done) and (left := remediation.beyond_restoring(journal.status)):
        outcome = Done(f"Left as changed, for want of an earlier state: {listing(map(str, left))}.")
        journal.warn("NotRolledBack", outcome.message)
    return outcome


async def _reapply(journal: ReconcileContext) -> Outcome:
    """One object that cannot be put back does not keep the others from it."""
    replay, outcomes = Replay(journal), []
    for entry in remediation.to_restore(journal.status):
        is_touched = entry.pending is not None or entry.deleted
        if remediation.is_spared(entry):
            continue
        outcome = await replay.apply(entry)
        if entry.deleted and entry.key[:2] == storage.CLAIM and isinstance(outcome, Done):
            message = f"The failed plan deleted {entry}. It is made again, without its data."
            journal.warn("NotRolledBack", message)
        if is_touched or not (isinstance(outcome, Failed) and outcome.reason == CANNOT_REPLAY):
            outcomes.append(outcome)
    return worst(outcomes)


async def _remove(journal: ReconcileContext, ctx: ApplyContext) -> Outcome:
    entries = list(filter(remediation.to_remove, journal.inventory.values()))
    if not isinstance(outcome := await finalizers.delete_first(ctx.cluster, entries), Done):
        return outcome
    found = await journal.survey(entries)
    outcomes: list[Outcome] = [*found.unknown]
    for entry, kind, seen in reversed(found.present):
        if seen.claim.keep:
            continue
        cluster = ctx.cluster.within(entry.namespace)
        try:
            if seen.held_by is None:
                await cluster.delete(kind, entry.name, seen, "Background")
        except ApiError as error:
            outcomes.append(api_errors.setback(error, str(entry)))
            continue
        if (after := await cluster.seen(kind, entry.name)) and not after.gone:
            outcomes.append(Waiting(f"{entry}: {after.lingering}"))
    return worst(outcomes)
