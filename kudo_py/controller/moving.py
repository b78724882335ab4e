"""An Instance's move between two shards that are both running."""

from kudo_py.api.instance import Instance
from kudo_py.controller.access import Access
from kudo_py.controller.plan_run_store import PLAN_RUNS
from kudo_py.controller.queue import Key
from kudo_py.controller.stores import OPERATOR_VERSIONS
from kudo_py.controller.world import World
from kudo_py.controller.writer import Writer
from kudo_py.engine import sharding
from kudo_py.engine.events import Event
from kudo_py.engine.target import Obstacle
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import is_name

NOT_RUNNING = "ShardNotRunning"


async def before_look(world: World, key: Key) -> None:
    """A run under way gets a last look before it leaves, to record what only this shard saw."""
    if key in world.instances.leaving and (instance := world.instances.get(key)):
        if world.offered.get(key) == instance.metadata.resource_version:
            await _offer(world, key, instance)  # The answer was lost, so it may have left.
        elif key in world.instances.newcomers or not instance.status.active_run:
            await _hand_over(world, key)
    else:
        world.stranded.pop(key, None)
    if key in world.instances.newcomers and (instance := world.instances.get(key)):
        await _catch_up(world, instance)
        world.instances.newcomers.discard(key)


async def after_look(world: World, key: Key) -> None:
    if key in world.instances.leaving:
        await _hand_over(world, key)


def objection(world: World, instance: Instance) -> Obstacle | None:
    """No shard installs what is meant for another. What is installed is never left unattended."""
    wanted = sharding.meant_for(instance.metadata.labels)
    if wanted == world.shard or _has_begun(instance):
        return None
    message = f"Waiting for {sharding.title(wanted)}, which is not running."
    return Obstacle(NOT_RUNNING, f"{message} {sharding.how_to_reach(wanted)}", stalled=False)


async def _hand_over(world: World, key: Key) -> None:
    """Not while it has a command: how that ends can be heard only on this shard's connection."""
    world.commands.sweep(key)
    if key in world.commands or (instance := world.instances.get(key)) is None:
        return
    wanted = sharding.meant_for(instance.metadata.labels)
    if await world.shards.is_running(wanted, key):
        await _offer(world, key, instance)
    else:
        _warn_once(world, key, instance)


async def _offer(world: World, key: Key, instance: Instance) -> None:
    wanted = sharding.meant_for(instance.metadata.labels)
    world.offered[key] = instance.metadata.resource_version
    await Writer(world, instance).hand_over(wanted)
    world.forget(key)
    if _has_begun(instance):
        message = f"Moved from {sharding.title(world.shard)} to {sharding.title(wanted)}"
        world.events.record(instance.metadata, Event("ShardChanged", message))


def _warn_once(world: World, key: Key, instance: Instance) -> None:
    wanted = sharding.meant_for(instance.metadata.labels)
    if _has_begun(instance) and world.stranded.get(key) != wanted:
        world.stranded[key] = wanted
        here, there = sharding.title(world.shard), sharding.title(wanted)
        message = f"It stays with {here}, since {there} is not running."
        event = Event(NOT_RUNNING, f"{message} {sharding.how_to_reach(wanted)}", warning=True)
        world.events.record(instance.metadata, event)


def _has_begun(instance: Instance) -> bool:
    return bool(instance.status.run or instance.status.completed)


async def _catch_up(world: World, instance: Instance) -> None:
    """Its status may tell of what this shard's other watches have yet to show. A Job or a PlanRun
    would then seem deleted, and an old state of a workload would pass for health."""
    version = instance.operator_version_key
    is_readable = all(map(is_name, version)) and world.tenancy.namespace in ("", version[0])
    if is_readable and (body := await world.client.find(OPERATOR_VERSIONS.path(*version))):
        world.blueprints.put(body)
    await _reread_plan_runs(world, instance)
    cluster = Access(world, instance)
    for entry in instance.status.inventory:
        try:
            await cluster.within(entry.namespace).reread(entry)
        except ApiError as error:  # The look that follows reports these.
            if not (error.forbidden or error.invalid):
                raise


async def _reread_plan_runs(world: World, instance: Instance) -> None:
    await world.plan_runs.synced()
    key, run = (instance.metadata.namespace, instance.metadata.name), instance.status.active_run
    unended = [each.plan_run for each in world.plan_runs.of(key) if not each.plan_run.has_ended]
    names = {each.metadata.name for each in unended} | {run.plan_run if run else ""}
    for name in filter(None, names):
        if body := await world.client.find(PLAN_RUNS.path(key[0], name)):
            world.plan_runs.put(body)
        for each in unended:
            if each.metadata.name == name and not body:
                world.plan_runs.discard(each)
