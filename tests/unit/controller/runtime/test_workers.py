"""How the workers share the event loop."""

import asyncio
from types import SimpleNamespace

from kudo_py.controller.instance import controller
from kudo_py.controller.runtime.queue import WorkQueue
from kudo_py.controller.runtime.workers import run_workers
from kudo_py.engine.base.outcome import Done


def test_reconciles_that_wait_for_nothing_leave_room_to_renew_the_lease(monkeypatch):
    """After a restart every reconcile is such a one, and 10,000 of them outlast the Lease."""

    async def read_caches(manager, key):
        return Done()

    def ignore(key):
        pass

    async def left_after_one_turn():
        queue = WorkQueue(max_per_namespace=1)
        queue.reopen(("fleet", str(number)) for number in range(100))
        idle = SimpleNamespace(sweep=ignore, forget_if_empty=ignore, clear=lambda key: False)
        manager = SimpleNamespace(queue=queue, commands=idle, errors=idle, memory=idle)
        worker = asyncio.create_task(run_workers(queue, controller.InstanceReconciler(manager)))
        for _ in range(2):
            await asyncio.sleep(0)
        worker.cancel()
        return len(queue)

    monkeypatch.setattr(controller, "reconcile", read_caches)
    assert asyncio.run(left_after_one_turn()) == 99
