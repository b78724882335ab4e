"""The workers that run plans, and the turns that replicas take at having them."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from functools import partial

from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS, refresh
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.instance.reconcile import reconcile
from kudo_py.controller.manager import Manager
from kudo_py.controller.process import shard_failover
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.typed.loop import serve_forever
from kudo_py.engine.base import sharding
from kudo_py.engine.base.outcome import Blocked, Done, Outcome, Retry
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.lease import Elector
from kudo_py.tasks import api_errors

log = logging.getLogger(__name__)

WORKERS_PER_NAMESPACE = 16


async def work_forever(manager: Manager) -> None:
    async with AsyncExitStack() as afterwards, asyncio.TaskGroup() as workers:
        afterwards.callback(manager.commands.drop_all)
        afterwards.callback(manager.errors.clear_all)
        workers.create_task(manager.timers.ring_forever())
        workers.create_task(manager.snapshots.sweep_forever())
        workers.create_task(manager.missing_kinds.poll_forever())
        workers.create_task(_find_plan_runs(manager))
        if not (manager.tenancy.namespace or manager.shard):  # CRDs are cluster-wide.
            workers.create_task(serve_forever(manager))
        workers.create_task(manager.queue.serve_forever(partial(_work, manager)))


async def lead_when_elected(manager: Manager, elector: Elector) -> None:
    """A leader that loses the Lease stands by again."""
    while True:
        manager.queue.close()
        log.info("Standing by for the Lease")
        await elector.acquire()
        log.info("Leading")
        async with asyncio.TaskGroup() as term:
            work = term.create_task(_take_over(manager, elector.identity))
            await elector.hold()
            work.cancel()
        manager.stop_leaders_watches()
        log.warning("Lost the Lease, and stopped acting")


async def _take_over(manager: Manager, identity: str) -> None:
    # A status from before the last leader's last write would repeat a step.
    await refresh(
        manager.operator_versions, manager.client, OPERATOR_VERSIONS, manager.tenancy.namespace
    )
    held = sharding.held_by(manager.shard)
    await refresh(manager.instances, manager.client, INSTANCES, manager.tenancy.namespace, held)
    manager.queue.reopen(manager.instances)
    async with asyncio.TaskGroup() as duties:
        duties.create_task(shard_failover.fetch_forever(manager, identity))
        duties.create_task(work_forever(manager))


async def _find_plan_runs(manager: Manager) -> None:
    """Some may name no Instance, and so be on nobody's mind."""
    with suppress(KudoError):  # The first look at any Instance tries again.
        await manager.plan_runs.synced()
    for key in manager.plan_runs.instances():
        manager.queue.add(key)


async def _work(manager: Manager, key: Key) -> None:
    outcome = await _attempt(manager, key)
    manager.commands.sweep(key)
    if isinstance(outcome, Retry | Blocked):
        manager.queue.retry(key, outcome.after if isinstance(outcome, Retry) else 0)
    else:
        manager.queue.done(key)


async def _attempt(manager: Manager, key: Key) -> Outcome:
    logs.turn_to_instance(*key)
    try:
        outcome = await reconcile(manager, key)
    except OutdatedError:
        return Done()
    except KudoError as error:
        log.warning("%s", error)
        await _report(manager, key, error)
        return api_errors.setback(error) if isinstance(error, ApiError) else Retry(str(error))
    except Exception as error:  # One Instance's fault is never another's.
        log.exception("The controller met a fault")
        await _report(manager, key, error)
        return Retry(repr(error))
    if manager.errors.clear(key):  # The status still shows it.
        manager.queue.add(key)
        # The back-off stays, in case it is only the showing that has kept the error away.
        return outcome if isinstance(outcome, Retry) else Retry("")
    return outcome


async def _report(manager: Manager, key: Key, error: Exception) -> None:
    def is_held(body: Json) -> bool:
        return sharding.holder_of(body["metadata"].get("labels", {})) == manager.shard

    if manager.instances.directives(key) is None:  # Only PlanRuns name it, or it has left.
        return
    if written := await manager.errors.report(key, INSTANCES.path(*key), error, is_held):
        manager.instances.put(written)
