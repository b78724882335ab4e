"""The workers of the typed loop."""

import asyncio
import logging
from functools import partial

from kudo_py.controller import logs
from kudo_py.controller.queue import Key
from kudo_py.controller.typed import kinds, objects
from kudo_py.controller.typed.desk import KINDS, Desk
from kudo_py.controller.world import World
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

log = logging.getLogger(__name__)

_PAUSE_PER_OBJECT = 0.0005


async def serve_forever(world: World) -> None:
    desk = Desk(world)
    world.instances.on_change, world.blueprints.on_change = desk.on_instance, desk.on_version
    desk.wake_kinds()
    try:
        await desk.queue.serve_forever(partial(_work, desk))
    finally:
        desk.stop()


async def _work(desk: Desk, key: Key) -> None:
    desk.interests.forget(key)
    if await _attempt(desk, key):
        desk.queue.done(key)
    else:
        desk.queue.retry(key)


async def _attempt(desk: Desk, key: Key) -> bool:
    try:
        if key == KINDS:
            is_done = await kinds.tend(desk)
            # That read every object, and would again at once for each of a flood of new ones.
            await asyncio.sleep(sum(map(len, desk.objects.values())) * _PAUSE_PER_OBJECT)
            return is_done
        crd, _, name = key[1].partition("/")
        logs.turn_to_instance(key[0], name)
        is_done = await objects.tend(desk, crd, (key[0], name), reader=key)
    except KudoError as error:
        is_race = isinstance(error, ApiError) and error.conflict
        log.log(logging.DEBUG if is_race else logging.WARNING, "%s", error)
        await _report(desk, key, error)
    except Exception as error:  # One object's fault is never another's.
        log.exception("The controller met a fault")
        await _report(desk, key, error)
    else:
        desk.errors.clear(key)
        return is_done
    return False


async def _report(desk: Desk, key: Key, error: Exception) -> None:
    crd, _, name = key[1].partition("/")
    if crd in desk.objects:
        await desk.errors.report(key, desk.objects[crd].kind.path(key[0], name), error)
