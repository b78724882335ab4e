"""What a replica runs while it is the leader, and standing by while it is not."""

import asyncio
import logging

from kudo_py.controller.instance.controller import run_instance_controller
from kudo_py.controller.manager import Manager
from kudo_py.controller.process import shard_failover
from kudo_py.controller.typed.reconciler import run_typed_controller
from kudo_py.kube.lease import Elector

log = logging.getLogger(__name__)


async def run_controllers(manager: Manager) -> None:
    """Reconcile Instances and typed objects until cancelled."""
    async with asyncio.TaskGroup() as controllers:
        controllers.create_task(run_instance_controller(manager))
        if not (manager.tenancy.namespace or manager.shard):  # CRDs are cluster-wide.
            controllers.create_task(run_typed_controller(manager))


async def lead_when_elected(manager: Manager, elector: Elector) -> None:
    """Run the controllers while this replica holds the Lease, and stand by when it does not."""
    while True:
        manager.queue.close()
        log.info("Standing by for the Lease")
        await elector.acquire()
        log.info("Leading")
        async with asyncio.TaskGroup() as term:
            work = term.create_task(_lead(manager, elector.identity))
            await elector.hold()
            work.cancel()
        manager.caches.stop(keep_leases=True)
        log.warning("Lost the Lease, and stopped acting")


async def _lead(manager: Manager, identity: str) -> None:
    # A status from before the last leader's last write would repeat a step.
    await manager.caches.operator_versions.relist()
    await manager.caches.instances.relist(manager.client, manager.tenancy.namespace)
    manager.queue.reopen(manager.caches.instances)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(shard_failover.fail_over_forever(manager, identity))
        tasks.create_task(run_controllers(manager))
