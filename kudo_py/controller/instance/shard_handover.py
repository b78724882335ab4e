"""Hands an Instance over between two shards that are both running."""

from kudo_py.api.instance import Instance
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import OPERATOR_VERSIONS
from kudo_py.controller.context.reconcile_context import tenant_client
from kudo_py.controller.context.writer import InstanceWriter
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base import sharding
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status.events import Event
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import is_name

NOT_RUNNING = "ShardNotRunning"


async def before_reconcile(manager: Manager, key: Key) -> None:
    """Hand over an Instance that is leaving, or refresh the caches for one that has arrived.

    One with an active run is reconciled once more first, to record what only this shard saw.
    """
    if key in manager.caches.instances.leaving and (instance := manager.caches.instances.get(key)):
        if manager.memory[key].offered_version == instance.metadata.resource_version:
            await _offer(manager, key, instance)  # The answer was lost, so it may have left.
        elif key in manager.caches.instances.newcomers or not instance.status.active_runs:
            await _hand_over(manager, key)
    else:
        manager.memory[key].awaited_shard = None
    if key in manager.caches.instances.newcomers and (
        instance := manager.caches.instances.get(key)
    ):
        await _refresh_caches(manager, instance)
        manager.caches.instances.newcomers.discard(key)


async def after_reconcile(manager: Manager, key: Key) -> None:
    if key in manager.caches.instances.leaving:
        await _hand_over(manager, key)


def blocker_for(manager: Manager, instance: Instance) -> Blocker | None:
    """Block the install of an Instance that is meant for another shard.

    One that is already installed goes on being reconciled here.
    """
    wanted = sharding.assigned_shard(instance.metadata.labels)
    if wanted == manager.shard or _has_begun(instance):
        return None
    message = f"Waiting for {sharding.display_name(wanted)}, which is not running."
    return Blocker(NOT_RUNNING, f"{message} {sharding.missing_shard_advice(wanted)}", stalled=False)


async def _hand_over(manager: Manager, key: Key) -> None:
    """Hand the Instance over, unless only this shard can see how a one-time command ends."""
    manager.commands.sweep(key)
    instance = manager.caches.instances.get(key)
    if instance is None or not manager.commands.can_all_run_again(key):
        return
    wanted = sharding.assigned_shard(instance.metadata.labels)
    if await manager.caches.shards.is_running(wanted, key):
        await _offer(manager, key, instance)
    else:
        _warn_once(manager, key, instance)


async def _offer(manager: Manager, key: Key, instance: Instance) -> None:
    wanted = sharding.assigned_shard(instance.metadata.labels)
    manager.memory[key].offered_version = instance.metadata.resource_version
    await InstanceWriter(manager, instance).hand_over(wanted)
    manager.memory.forget(key)
    manager.commands.drop(key)
    if _has_begun(instance):
        message = (
            f"Moved from {sharding.display_name(manager.shard)} to {sharding.display_name(wanted)}"
        )
        manager.events.record(instance.metadata, Event("ShardChanged", message))


def _warn_once(manager: Manager, key: Key, instance: Instance) -> None:
    wanted = sharding.assigned_shard(instance.metadata.labels)
    if _has_begun(instance) and manager.memory[key].awaited_shard != wanted:
        manager.memory[key].awaited_shard = wanted
        here, there = sharding.display_name(manager.shard), sharding.display_name(wanted)
        message = f"It stays with {here}, since {there} is not running."
        event = Event(
            NOT_RUNNING, f"{message} {sharding.missing_shard_advice(wanted)}", warning=True
        )
        manager.events.record(instance.metadata, event)


def _has_begun(instance: Instance) -> bool:
    return bool(instance.status.run or instance.status.completed)


async def _refresh_caches(manager: Manager, instance: Instance) -> None:
    """Read again what a newly arrived Instance depends on.

    Its status may be ahead of this shard's other watches. A Job or a PlanRun would then seem
    deleted, and an old state of a workload would pass for health.
    """
    version = instance.operator_version_key
    is_readable = all(map(is_name, version)) and manager.tenancy.namespace in ("", version[0])
    if is_readable and (body := await manager.client.find(OPERATOR_VERSIONS.path(*version))):
        manager.caches.operator_versions.put(body)
    await _reread_plan_runs(manager, instance)
    cluster = tenant_client(manager, instance)
    for entry in instance.status.inventory:
        try:
            await cluster.within(entry.namespace).refresh_cache(entry)
        except ApiError as error:  # The reconcile that follows reports these.
            if not (error.forbidden or error.invalid):
                raise


async def _reread_plan_runs(manager: Manager, instance: Instance) -> None:
    await manager.caches.plan_runs.synced()
    key, runs = (instance.metadata.namespace, instance.metadata.name), instance.status.active_runs
    unended = [
        each.plan_run
        for each in manager.caches.plan_runs.for_instance(key)
        if not each.plan_run.has_ended
    ]
    names = {each.metadata.name for each in unended} | {run.plan_run for run in runs}
    for name in filter(None, names):
        if body := await manager.client.find(PLAN_RUNS.path(key[0], name)):
            manager.caches.plan_runs.put(body)
        for each in unended:
            if each.metadata.name == name and not body:
                manager.caches.plan_runs.discard(each)
