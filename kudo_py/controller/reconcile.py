"""One look at one Instance. It is told which, never why."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kudo_py.api.status import Cause, InstanceStatus, Revision
from kudo_py.controller import (
    cancelling,
    helm_releases,
    logs,
    moving,
    plan_run_upkeep,
    pruning,
    repair,
    replacements,
    restoring,
    rollback,
    scheduling,
    stale_times,
    stragglers,
    takeover,
    teardown,
    upkeep,
    volumes,
)
from kudo_py.controller.clock import now
from kudo_py.controller.driver import Driver
from kudo_py.controller.journal import Journal
from kudo_py.controller.queue import Key
from kudo_py.controller.world import World
from kudo_py.engine import plan_runs, recovery, rotation, schedules
from kudo_py.engine.decide import Situation, decide, run_target
from kudo_py.engine.outcome import Done, Outcome, worst
from kudo_py.engine.plan_execution import has_new_request, request_is_spent
from kudo_py.engine.target import Obstacle, Target, resolve


async def reconcile(world: World, key: Key) -> Outcome:
    world.interests.forget(key)
    world.alarms.clear(key)
    started = now()
    await moving.before_look(world, key)
    try:
        outcome = await _look(world, key)
    except Exception:  # A fault that this shard keeps meeting must not keep the Instance here.
        await moving.after_look(world, key)
        raise
    await moving.after_look(world, key)
    if now() < started:  # The clock was put back meanwhile, so its alarm may be far too late.
        world.queue.add(key)
    return outcome


async def _look(world: World, key: Key) -> Outcome:
    await world.plan_runs.synced()
    instance = world.instances.get(key)
    if instance is None:
        world.forget(key)
        await plan_run_upkeep.without_instance(world, key)
        return Done()
    logs.turn_to_run(instance.status.run)
    blueprint = await world.blueprints.get(instance.operator_version_key, key)
    journal = Journal(world, instance, blueprint)
    await journal.unseal()
    await journal.gather_values(unless=await restoring.prepare(journal))
    await takeover.from_kudo(journal)
    await stale_times.correct(journal)
    if not journal.secrecy.is_locked_out:
        await replacements.finish(journal)
    if instance.deleting:
        outcome = await teardown.advance(journal)
        await plan_run_upkeep.mirror(world, journal.instance.but(status=journal.writer.stored))
        return worst([outcome, *journal.setbacks])

    desired = (
        moving.objection(world, journal.instance)
        or world.tenancy.objection(instance)
        or resolve(journal.instance, blueprint, journal.secrecy.supply)
    )
    if isinstance(desired, Obstacle):
        journal.obstacle = desired
    if journal.secrecy.is_locked_out:
        await journal.save()
        await plan_run_upkeep.mirror(world, journal.instance)
        return worst(journal.setbacks)
    await volumes.sync(journal)
    await scheduling.fire(journal, desired)
    outcomes = [await _run_plans(journal, desired)]
    scheduling.look_ahead(journal, desired)
    if not instance.spec.suspend:
        outcomes.append(await pruning.prune(journal))
        outcomes.append(await helm_releases.take_out(journal))
    await volumes.sync(journal)
    outcomes.append(await repair.tend(journal))
    await journal.save()
    await plan_run_upkeep.mirror(world, journal.instance)
    await plan_run_upkeep.delete_surplus(world, instance.metadata, schedules.limits(instance))
    if request_is_spent(journal.instance):
        await journal.writer.clear_request(instance.metadata.generation)
    if isinstance(desired, Target):
        await _consider_recovery(journal, desired)
    return worst([*outcomes, *journal.setbacks])


async def _run_plans(journal: Journal, desired: Target | Obstacle) -> Outcome:
    """One after another, until one has to wait or none is left."""
    while True:
        await upkeep.tidy(journal)
        await _record_ended_plan_runs(journal)
        situation = await _situation(journal, rotation.held_back(journal.status, desired))
        before = journal.status.run
        journal.status = await cancelling.decided(journal, partial(_decide, journal, situation))
        run, target = journal.status.active_run, run_target(journal.instance, situation)
        if run is None or target is None:
            if run is None and journal.status.run != before:  # It failed as it started.
                continue
            return await upkeep.clear_the_way(journal)
        if run.plan_run and (before is None or before.uid != run.uid):
            await journal.secure()
            await plan_run_upkeep.mirror(journal.world, journal.instance)
        if run.cause is Cause.ROLLBACK:
            outcome = await rollback.advance(journal, target, run)
        else:
            outcome = await Driver(journal, target, run).advance()
        if (active := journal.status.active_run) and active.uid == run.uid:
            return outcome
        await volumes.sync(journal)  # The claims that it has picked up say what must not run again.


def _decide(journal: Journal, situation: Situation, at_work: Sequence[str]) -> InstanceStatus:
    """A run that is stopped or paused first gets the credit for commands that have succeeded."""
    situation = replace(situation, at_work=at_work)
    before, status = journal.status.active_run, decide(journal.instance, situation, now())
    run = status.active_run
    halts = before and (run is None or run.uid != before.uid or run.paused_at)
    if halts and stragglers.record_successes(journal):
        return decide(journal.instance, situation, now())
    return status


async def _record_ended_plan_runs(journal: Journal) -> None:
    """Before another run can push one out of the history, or take its place in `planStatus`."""
    unended = (each for each in journal.plan_runs if not each.has_ended)
    runs = (plan_runs.run_of(each, journal.status) for each in unended)
    if any(run and run.status.terminal for run in runs):
        await journal.save()
        await plan_run_upkeep.mirror(journal.world, journal.instance)


async def _situation(journal: Journal, desired: Target | Obstacle) -> Situation:
    async def target_of(revision: Revision | None) -> Target | None:
        return await journal.world.snapshots.target_of(revision, journal.key) if revision else None

    status, line = journal.status, journal.plan_runs
    is_asked = has_new_request(journal.instance) or plan_runs.waiting(status, line)
    return Situation(
        desired,
        installed=await target_of(status.completed) if is_asked else None,
        pinned=await target_of(status.active_run.revision) if status.active_run else None,
        plan_runs=line,
    )


async def _consider_recovery(journal: Journal, target: Target) -> None:
    """From the status as just written, which says since when the Instance has been unhealthy."""
    if (due := recovery.due_at(journal.instance, target)) is None:
        return
    if due > now():
        journal.wake_at(due)
        return
    journal.status = recovery.act(journal.instance, target, now())
    await journal.save()
    journal.world.queue.add(journal.key)
