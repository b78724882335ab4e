"""One look at one Instance. It is told which, never why."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kudo_py.api.status import Cause, InstanceStatus, Revision
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance import (
    drift_correction,
    helm_releases,
    kudo_migration,
    replacements,
    restoring,
    scheduling,
    shard_handover,
    stale_times,
    teardown,
    volumes,
)
from kudo_py.controller.manager import Manager
from kudo_py.controller.runs import cancelling, in_flight, inventory_sync, pruning, rollback
from kudo_py.controller.runs.driver import Driver
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base.outcome import Done, Outcome, worst
from kudo_py.engine.runs import rotation
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.triggers import plan_runs, recovery, schedules
from kudo_py.engine.triggers.decide import DecisionInputs, decide, state_of_run
from kudo_py.engine.triggers.plan_execution import has_new_request, request_is_spent


async def reconcile(manager: Manager, key: Key) -> Outcome:
    manager.dependents.forget(key)
    manager.timers.clear(key)
    started = now()
    await shard_handover.before_reconcile(manager, key)
    try:
        outcome = await _look(manager, key)
    except Exception:  # A fault that this shard keeps meeting must not keep the Instance here.
        await shard_handover.after_reconcile(manager, key)
        raise
    await shard_handover.after_reconcile(manager, key)
    if now() < started:  # The clock was put back meanwhile, so its alarm may be far too late.
        manager.queue.add(key)
    return outcome


async def _look(manager: Manager, key: Key) -> Outcome:
    await manager.plan_runs.synced()
    instance = manager.instances.get(key)
    if instance is None:
        manager.forget(key)
        await plan_run_sync.without_instance(manager, key)
        return Done()
    logs.turn_to_run(instance.status.run)
    parsed_version = await manager.operator_versions.get(instance.operator_version_key, key)
    journal = ReconcileContext(manager, instance, parsed_version)
    await journal.unseal()
    await journal.gather_values(unless=await restoring.prepare(journal))
    await kudo_migration.from_kudo(journal)
    await stale_times.correct(journal)
    if not journal.values.is_locked_out:
        await replacements.finish(journal)
    if instance.deleting:
        outcome = await teardown.advance(journal)
        await plan_run_sync.mirror(manager, journal.instance.replace(status=journal.writer.stored))
        return worst([outcome, *journal.setbacks])

    desired = (
        shard_handover.objection(manager, journal.instance)
        or manager.tenancy.objection(instance)
        or resolve(journal.instance, parsed_version, journal.values.external_values)
    )
    if isinstance(desired, Blocker):
        journal.blocker = desired
    if journal.values.is_locked_out:
        await journal.save()
        await plan_run_sync.mirror(manager, journal.instance)
        return worst(journal.setbacks)
    await volumes.sync(journal)
    await scheduling.fire(journal, desired)
    outcomes = [await _run_plans(journal, desired)]
    scheduling.look_ahead(journal, desired)
    if not instance.spec.suspend:
        outcomes.append(await pruning.prune(journal))
        outcomes.append(await helm_releases.take_out(journal))
    await volumes.sync(journal)
    outcomes.append(await drift_correction.correct(journal))
    await journal.save()
    await plan_run_sync.mirror(manager, journal.instance)
    await plan_run_sync.delete_surplus(manager, instance.metadata, schedules.limits(instance))
    if request_is_spent(journal.instance):
        await journal.writer.clear_request(instance.metadata.generation)
    if isinstance(desired, DesiredState):
        await _consider_recovery(journal, desired)
    return worst([*outcomes, *journal.setbacks])


async def _run_plans(journal: ReconcileContext, desired: DesiredState | Blocker) -> Outcome:
    """One after another, until one has to wait or none is left."""
    while True:
        await inventory_sync.tidy(journal)
        await _record_ended_plan_runs(journal)
        decision_inputs = await _decision_inputs(
            journal, rotation.held_back(journal.status, desired)
        )
        before = journal.status.run
        journal.status = await cancelling.decided(
            journal, partial(_decide, journal, decision_inputs)
        )
        run, target = journal.status.active_run, state_of_run(journal.instance, decision_inputs)
        if run is None or target is None:
            if run is None and journal.status.run != before:  # It failed as it started.
                continue
            return await inventory_sync.clear_the_way(journal)
        if run.plan_run and (before is None or before.uid != run.uid):
            await journal.secure()
            await plan_run_sync.mirror(journal.manager, journal.instance)
        if run.cause is Cause.ROLLBACK:
            outcome = await rollback.advance(journal, target, run)
        else:
            outcome = await Driver(journal, target, run).advance()
        if (active := journal.status.active_run) and active.uid == run.uid:
            return outcome
        await volumes.sync(journal)  # The claims that it has picked up say what must not run again.


def _decide(
    journal: ReconcileContext, decision_inputs: DecisionInputs, at_work: Sequence[str]
) -> InstanceStatus:
    """A run that is stopped or paused first gets the credit for commands that have succeeded."""
    decision_inputs = replace(decision_inputs, at_work=at_work)
    before, status = journal.status.active_run, decide(journal.instance, decision_inputs, now())
    run = status.active_run
    halts = before and (run is None or run.uid != before.uid or run.paused_at)
    if halts and in_flight.record_successes(journal):
        return decide(journal.instance, decision_inputs, now())
    return status


async def _record_ended_plan_runs(journal: ReconcileContext) -> None:
    """Before another run can push one out of the history, or take its place in `planStatus`."""
    unended = (each for each in journal.plan_runs if not each.has_ended)
    runs = (plan_runs.run_of(each, journal.status) for each in unended)
    if any(run and run.status.terminal for run in runs):
        await journal.save()
        await plan_run_sync.mirror(journal.manager, journal.instance)


async def _decision_inputs(
    journal: ReconcileContext, desired: DesiredState | Blocker
) -> DecisionInputs:
    async def target_of(revision: Revision | None) -> DesiredState | None:
        return (
            await journal.manager.snapshots.target_of(revision, journal.key) if revision else None
        )

    status, line = journal.status, journal.plan_runs
    is_asked = has_new_request(journal.instance) or plan_runs.waiting(status, line)
    return DecisionInputs(
        desired,
        installed=await target_of(status.completed) if is_asked else None,
        pinned=await target_of(status.active_run.revision) if status.active_run else None,
        plan_runs=line,
    )


async def _consider_recovery(journal: ReconcileContext, target: DesiredState) -> None:
    """From the status as just written, which says since when the Instance has been unhealthy."""
    if (due := recovery.due_at(journal.instance, target)) is None:
        return
    if due > now():
        journal.wake_at(due)
        return
    journal.status = recovery.act(journal.instance, target, now())
    await journal.save()
    journal.manager.queue.add(journal.key)
