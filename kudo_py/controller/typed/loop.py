"""The workers of the typed loop."""

import asyncio
import logging
from contextvars import Context

from kudo_py.controller import logs
from kudo_py.controller.queue import Key
from kudo_py.controller.typed import kinds, objects
from kudo_py.controller.typed.desk import KINDS, WORKERS, Desk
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
        async with asyncio.TaskGroup() as workers:
            for _ in range(WORKERS):
                workers.create_task(_work(desk))
    finally:
        desk.stop()


async def _work(desk: Desk) -> None:
    while True:
        key = await desk.queue.take()
        desk.interests.forget(key)
        # In a new context, or a kind's log lines would be about the object that came before.
        if await asyncio.create_task(_attempt(desk, key), context=Context()):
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
        return await objects.tend(desk, crd, (key[0], name), reader=key)
    except KudoError as error:
        is_race = isinstance(error, ApiError) and error.conflict
        log.log(logging.DEBUG if is_race else logging.WARNING, "%s", error)
    except Exception:  # One object's fault is never another's.
        log.exception("The controller met a fault")
    return False
