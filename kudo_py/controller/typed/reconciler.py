"""Runs the typed controller, whose one queue has the kinds and their objects."""

import asyncio

from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.runtime.workers import Reconciler, run_workers
from kudo_py.controller.typed import kinds, objects
from kudo_py.controller.typed.controller import KINDS, TypedController
from kudo_py.engine.base.outcome import Done, Outcome, Retry
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

_PAUSE_PER_OBJECT = 0.0005


async def run_typed_controller(manager: Manager) -> None:
    """Reconcile typed kinds and their objects until cancelled."""
    controller = TypedController(manager)
    controller.start()
    try:
        await run_workers(controller.queue, _TypedReconciler(controller))
    finally:
        controller.stop()


class _TypedReconciler(Reconciler):
    def __init__(self, controller: TypedController) -> None:
        self._controller = controller

    async def reconcile(self, key: Key) -> Outcome:
        controller = self._controller
        controller.dependents.forget(key)
        if key == KINDS:
            is_done = await kinds.reconcile(controller)
            # That read every object, and would again at once for each of a flood of new ones.
            count = sum(len(each.store) for each in controller.objects.values())
            await asyncio.sleep(count * _PAUSE_PER_OBJECT)
        else:
            crd, _, name = key[1].partition("/")
            logs.set_instance(key[0], name)
            is_done = await objects.reconcile(controller, crd, (key[0], name), reader=key)
            controller.errors.clear(key)
        return Done() if is_done else Retry("")

    async def on_error(self, key: Key, error: Exception) -> Outcome:
        crd, _, name = key[1].partition("/")
        if informer := self._controller.objects.get(crd):
            await self._controller.errors.report(key, informer.kind.path(key[0], name), error)
        return Retry(str(error))

    def is_routine(self, error: KudoError) -> bool:
        return isinstance(error, ApiError) and error.conflict
