"""The workers that run plans, and the turns that replicas take at having them."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from functools import partial

from kudo_py.api.base import Json
from kudo_py.controller import logs, rescue
from kudo_py.controller.queue import Key
from kudo_py.controller.reconcile import reconcile
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS, refresh
from kudo_py.controller.typed.loop import serve_forever
from kudo_py.controller.world import World
from kudo_py.controller.writer import OutdatedError
from kudo_py.engine import sharding
from kudo_py.engine.outcome import Blocked, Done, Outcome, Retry
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.lease import Elector
from kudo_py.tasks import faults

log = logging.getLogger(__name__)

WORKERS_PER_NAMESPACE = 16


async def work_forever(world: World) -> None:
    async with AsyncExitStack() as afterwards, asyncio.TaskGroup() as workers:
        afterwards.callback(world.commands.drop_all)
        afterwards.callback(world.errors.clear_all)
        workers.create_task(world.alarms.ring_forever())
        workers.create_task(world.snapshots.sweep_forever())
        workers.create_task(world.missing_kinds.poll_forever())
        workers.create_task(_find_plan_runs(world))
        if not (world.tenancy.namespace or world.shard):  # CRDs are cluster-wide.
            workers.create_task(serve_forever(world))
        workers.create_task(world.queue.serve_forever(partial(_work, world)))


async def lead_when_elected(world: World, elector: Elector) -> None:
    """A leader that loses the Lease stands by again."""
    while True:
        world.queue.close()
        log.info("Standing by for the Lease")
        await elector.acquire()
        log.info("Leading")
        async with asyncio.TaskGroup() as term:
            work = term.create_task(_take_over(world, elector.identity))
            await elector.hold()
            work.cancel()
        world.stop_leaders_watches()
        log.warning("Lost the Lease, and stopped acting")


async def _take_over(world: World, identity: str) -> None:
    # A status from before the last leader's last write would repeat a step.
    await refresh(world.blueprints, world.client, OPERATOR_VERSIONS, world.tenancy.namespace)
    held = sharding.held_by(world.shard)
    await refresh(world.instances, world.client, INSTANCES, world.tenancy.namespace, held)
    world.queue.reopen(world.instances)
    async with asyncio.TaskGroup() as duties:
        duties.create_task(rescue.fetch_forever(world, identity))
        duties.create_task(work_forever(world))


async def _find_plan_runs(world: World) -> None:
    """Some may name no Instance, and so be on nobody's mind."""
    with suppress(KudoError):  # The first look at any Instance tries again.
        await world.plan_runs.synced()
    for key in world.plan_runs.instances():
        world.queue.add(key)


async def _work(world: World, key: Key) -> None:
    outcome = await _attempt(world, key)
    world.commands.sweep(key)
    if isinstance(outcome, Retry | Blocked):
        world.queue.retry(key, outcome.after if isinstance(outcome, Retry) else 0)
    else:
        world.queue.done(key)


async def _attempt(world: World, key: Key) -> Outcome:
    logs.turn_to_instance(*key)
    try:
        outcome = await reconcile(world, key)
    except OutdatedError:
        return Done()
    except KudoError as error:
        log.warning("%s", error)
        await _report(world, key, error)
        return faults.setback(error) if isinstance(error, ApiError) else Retry(str(error))
    except Exception as error:  # One Instance's fault is never another's.
        log.exception("The controller met a fault")
        await _report(world, key, error)
        return Retry(repr(error))
    if world.errors.clear(key):  # The status still shows it.
        world.queue.add(key)
        # The back-off stays, in case it is only the showing that has kept the error away.
        return outcome if isinstance(outcome, Retry) else Retry("")
    return outcome


async def _report(world: World, key: Key, error: Exception) -> None:
    def is_held(body: Json) -> bool:
        return sharding.holder_of(body["metadata"].get("labels", {})) == world.shard

    if world.instances.directives(key) is None:  # Only PlanRuns name it, or it has left.
        return
    if written := await world.errors.report(key, INSTANCES.path(*key), error, is_held):
        world.instances.put(written)
