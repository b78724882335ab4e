"""One look at one Instance. It is told which, never why."""

from kudo_py.controller import logs, takeover, teardown, upkeep
from kudo_py.controller.clock import now
from kudo_py.controller.driver import Driver
from kudo_py.controller.journal import Journal
from kudo_py.controller.queue import Key
from kudo_py.controller.world import World
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.decide import decide, request_is_spent, run_target
from kudo_py.engine.outcome import Done, Outcome, worst
from kudo_py.engine.target import Obstacle, resolve


async def reconcile(world: World, key: Key) -> Outcome:
    world.interests.forget(key)
    instance = world.instances.get(key)
    if instance is None:
        return Done()
    logs.turn_to_run(instance.status.run)
    blueprint = await world.blueprints.get(instance.operator_version_key, key)
    journal = Journal(world, instance, blueprint)
    await takeover.from_kudo(journal)
    if instance.deleting:
        return await teardown.advance(journal)

    outcome = await _run_plans(journal)
    await journal.save()
    if request_is_spent(journal.instance):
        await journal.writer.clear_request(instance.metadata.generation)
    return worst([outcome, *journal.setbacks])


async def _run_plans(journal: Journal) -> Outcome:
    """One after another, until one has to wait or none is left."""
    instance = journal.instance
    desired = journal.world.tenancy.objection(instance) or resolve(instance, journal.blueprint)
    if isinstance(desired, Obstacle):
        journal.obstacle = desired
    while True:
        await upkeep.tidy(journal)
        source = await _source_of_request(journal)
        journal.status = decide(journal.instance, desired, source, now())
        run, target = journal.status.active_run, run_target(journal.status, desired, source)
        if run is None or target is None:
            return await upkeep.stop_abandoned(journal)
        outcome = await Driver(journal, target, run).advance()
        if journal.status.active_run:
            return outcome


async def _source_of_request(journal: Journal) -> Blueprint | None:
    run = journal.status.active_run
    if run is None or run.revision is None:
        return None
    return await journal.world.blueprints.get(run.revision.operator_version_key, journal.key)
