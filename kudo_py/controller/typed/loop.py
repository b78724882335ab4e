"""The workers of the typed loop."""

import asyncio
import logging
from functools import partial

from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.typed import kinds, objects
from kudo_py.controller.typed.controller import KINDS, TypedController
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

log = logging.getLogger(__name__)

_PAUSE_PER_OBJECT = 0.0005


async def serve_forever(manager: Manager) -> None:
    controller = TypedController(manager)
    manager.instances.on_change, manager.operator_versions.on_change = (
        controller.on_instance,
        controller.on_version,
    )
    controller.wake_kinds()
    try:
        await controller.queue.serve_forever(partial(_work, controller))
    finally:
        controller.stop()


async def _work(controller: TypedController, key: Key) -> None:
    controller.dependents.forget(key)
    if await _attempt(controller, key):
        controller.queue.done(key)
    else:
        controller.queue.retry(key)


async def _attempt(controller: TypedController, key: Key) -> bool:
    try:
        if key == KINDS:
            is_done = await kinds.reconcile(controller)
            # That read every object, and would again at once for each of a flood of new ones.
            await asyncio.sleep(sum(map(len, controller.objects.values())) * _PAUSE_PER_OBJECT)
            return is_done
        crd, _, name = key[1].partition("/")
        logs.turn_to_instance(key[0], name)
        is_done = await objects.reconcile(controller, crd, (key[0], name), reader=key)
    except KudoError as error:
        is_race = isinstance(error, ApiError) and error.conflict
        log.log(logging.DEBUG if is_race else logging.WARNING, "%s", error)
        await _report(controller, key, error)
    except Exception as error:  # One object's fault is never another's.
        log.exception("The controller met a fault")
        await _report(controller, key, error)
    else:
        controller.errors.clear(key)
        return is_done
    return False


async def _report(controller: TypedController, key: Key, error: Exception) -> None:
    crd, _, name = key[1].partition("/")
    if crd in controller.objects:
        await controller.errors.report(key, controller.objects[crd].kind.path(key[0], name), error)
