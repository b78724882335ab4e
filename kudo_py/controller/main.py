"""Starting and stopping the controller."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import kopf

from kudo_py.controller import hosting
from kudo_py.controller.queue import WorkQueue
from kudo_py.controller.reconcile import reconcile
from kudo_py.controller.requirements import check_cluster
from kudo_py.controller.world import World
from kudo_py.controller.writer import OutdatedError
from kudo_py.engine.outcome import Blocked, Done, Outcome, Retry
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, connect
from kudo_py.render import Renderer
from kudo_py.tasks import faults

log = logging.getLogger(__name__)

AGENT = "kudo-controller"
_WORKERS, _WORKERS_PER_NAMESPACE = 48, 16
_EVENT_POSTERS = 4
_FAREWELL_SECONDS = 2


async def run(kubeconfig: str | None) -> None:
    """Until SIGINT or SIGTERM. Stopping at any moment is safe, so nothing is waited for."""
    async with connect(kubeconfig, agent=AGENT) as client, Renderer() as renderer:
        world = World(client, renderer, WorkQueue(_WORKERS_PER_NAMESPACE))
        await check_cluster(client, world.discovery)
        registry = hosting.registry_for(world)
        workers = [asyncio.create_task(_work(world)) for _ in range(_WORKERS)]
        posters = [asyncio.create_task(world.events.post_forever()) for _ in range(_EVENT_POSTERS)]

        @kopf.on.startup(registry=registry)
        async def announce(**_: Any) -> None:
            log.info("Controller is ready, for the cluster at %s", client.credentials.server)

        @kopf.on.cleanup(registry=registry)
        async def wind_down(**_: Any) -> None:
            for worker in workers:
                worker.cancel()
            world.stop_watching()
            with suppress(TimeoutError):
                await asyncio.wait_for(world.events.drained(), _FAREWELL_SECONDS)
            for poster in posters:
                poster.cancel()

        try:
            await kopf.operator(
                registry=registry, settings=hosting.settings(), clusterwide=True, standalone=True
            )
        except Exception as error:
            raise KudoError(f"The watch of Instances has stopped: {error!r}") from error


async def _work(world: World) -> None:
    while True:
        key = await world.queue.take()
        outcome: Outcome
        try:
            outcome = await reconcile(world, key)
        except OutdatedError:
            outcome = Done()
        except KudoError as error:
            log.warning("%s/%s: %s", *key, error)
            outcome = faults.setback(error) if isinstance(error, ApiError) else Retry(str(error))
        except Exception as error:  # One Instance's fault is never another's.
            log.exception("%s/%s: the controller met a fault", *key)
            outcome = Retry(repr(error))
        if isinstance(outcome, Retry | Blocked):
            world.queue.retry(key, outcome.after if isinstance(outcome, Retry) else 0)
        else:
            world.queue.done(key)
