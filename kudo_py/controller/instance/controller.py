"""Runs the Instance reconciler: its workers, and the background tasks that queue Instances."""

import asyncio
from contextlib import AsyncExitStack, suppress

from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.instance.reconcile import reconcile
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.runtime.workers import Reconciler, run_workers
from kudo_py.engine.base import sharding
from kudo_py.engine.base.outcome import Done, Outcome, Retry
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors

WORKERS_PER_NAMESPACE = 16


async def run_instance_controller(manager: Manager) -> None:
    """Reconcile Instances until cancelled."""
    async with AsyncExitStack() as afterwards, asyncio.TaskGroup() as tasks:
        afterwards.callback(manager.commands.drop_all)
        afterwards.callback(manager.probes.stop_all)
        afterwards.callback(manager.errors.clear_all)
        afterwards.callback(manager.memory.forget_observations)
        tasks.create_task(manager.timers.run_forever())
        tasks.create_task(manager.caches.snapshots.sweep_forever())
        tasks.create_task(manager.caches.missing_kinds.poll_forever())
        tasks.create_task(_queue_for_plan_runs(manager))
        tasks.create_task(run_workers(manager.queue, InstanceReconciler(manager)))


async def _queue_for_plan_runs(manager: Manager) -> None:
    """Queue every Instance that a PlanRun names. Nothing else queues one that does not exist."""
    with suppress(KudoError):  # The first reconcile of any Instance tries again.
        await manager.caches.plan_runs.synced()
    for key in manager.caches.plan_runs.instances():
        manager.queue.add(key)


class InstanceReconciler(Reconciler):
    """Calls `reconcile`, and shows the errors that escape it in the Instance's status."""

    def __init__(self, manager: Manager) -> None:
        self._manager = manager

    async def reconcile(self, key: Key) -> Outcome:
        logs.set_instance(*key)
        try:
            outcome = await reconcile(self._manager, key)
        except OutdatedError:
            return Done()
        if self._manager.errors.clear(key):  # The status still shows it.
            self._manager.queue.add(key)
            # The back-off stays, in case it is only the showing that has kept the error away.
            return outcome if isinstance(outcome, Retry) else Retry("")
        return outcome

    async def on_error(self, key: Key, error: Exception) -> Outcome:
        manager = self._manager

        def is_held(body: Json) -> bool:
            return sharding.holder_of(body["metadata"].get("labels", {})) == manager.shard

        # Otherwise only PlanRuns name it, or it has moved to another shard.
        if key in manager.caches.instances.store and (
            written := await manager.errors.report(key, INSTANCES.path(*key), error, is_held)
        ):
            manager.caches.instances.put(written)
        return api_errors.retry_for(error) if isinstance(error, ApiError) else Retry(str(error))

    def after_reconcile(self, key: Key) -> None:
        self._manager.commands.sweep(key)
        self._manager.probes.sweep(key)
        self._manager.memory.forget_if_empty(key)
