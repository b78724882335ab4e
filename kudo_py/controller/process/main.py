"""Starting and stopping the controller."""

import asyncio
import logging
import signal
import socket
import uuid
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kudo_py.api import well_known
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.instance.controller import WORKERS_PER_NAMESPACE
from kudo_py.controller.manager import Manager
from kudo_py.controller.metrics import Metrics
from kudo_py.controller.process import leader_election, requirements, webhook
from kudo_py.controller.process.kopf_adapter import host
from kudo_py.controller.process.requirements import HOME
from kudo_py.controller.process.uninstall_guard import UninstallGuard
from kudo_py.controller.process.webhook_trust import WebhookTrust
from kudo_py.controller.runtime.queue import WorkQueue
from kudo_py.engine.base import sharding
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.errors import KudoError
from kudo_py.kube import Client, connect
from kudo_py.kube.lease import Elector
from kudo_py.render import Renderer
from kudo_py.serving.ports import Address, probe, serving

log = logging.getLogger(__name__)

AGENT = well_known.FIELD_MANAGER
_EVENT_POSTERS = 4
_EVENT_FLUSH_SECONDS = 2


@dataclass(frozen=True)
class Settings:
    """The options of `kudo controller`."""

    kubeconfig: str | None
    tenancy: Tenancy
    leader_elect: bool
    http_address: Address | None
    webhook_address: Address | None
    shard: str


async def run(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM. Stopping at any moment is safe, so no plan is waited for."""
    metrics = Metrics()
    async with (
        # A throttled reconcile goes back to the queue, so that it does not hold a worker.
        connect(settings.kubeconfig, agent=AGENT, tally=metrics.count_request, retries=0) as client,
        Renderer() as renderer,
    ):
        await _Process(settings, client, renderer, metrics).run()


class _Process:
    """One replica: its manager, its ports and its background tasks."""

    def __init__(
        self, settings: Settings, client: Client, renderer: Renderer, metrics: Metrics
    ) -> None:
        home = settings.tenancy.namespace or client.credentials.namespace
        identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        lease = sharding.lease_of(settings.shard)
        elector = Elector(client, home, lease, identity) if settings.leader_elect else None
        acting = client.guarded(elector.check) if elector else client
        queue = WorkQueue(WORKERS_PER_NAMESPACE)
        self._settings = settings
        self._elector = elector
        self._shares_installed_leases = settings.leader_elect and home == HOME
        self._trust = WebhookTrust(client, home) if settings.webhook_address else None
        self._manager = Manager(
            acting, renderer, queue, settings.tenancy, metrics, shard=settings.shard, home=home
        )
        self._guard = UninstallGuard(
            client, self._manager.caches.instances, confined=bool(settings.tenancy.namespace)
        )
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping = asyncio.Event()
        self._broken = False
        self._ports = AsyncExitStack()
        metrics.observe(
            self._manager.caches.instances,
            self._manager.caches.shards,
            queue,
            lambda: elector is None or elector.is_leader,
        )

    async def run(self) -> None:
        async with self._ports:
            await self._listen()
            if not await self._may_start():
                return
            self._start()
            await host.run(self._manager, self._stopping, self._stop)
        if self._broken:
            raise KudoError("A part of the controller has failed; see the log above.")

    async def _listen(self) -> None:
        manager, trust = self._manager, self._trust
        if trust and (address := self._settings.webhook_address):
            await self._ports.enter_async_context(
                serving(address, webhook.routes(manager, trust.is_secret_path), trust.tls)
            )
        if address := self._settings.http_address:
            routes = _probes_and_metrics(manager, self._why_not_ready)
            await self._ports.enter_async_context(serving(address, routes))

    def _why_not_ready(self) -> str:
        if not self._tasks:
            return "It is waiting for the API server."
        return self._trust.why_not_ready() if self._trust else ""

    async def _may_start(self) -> bool:
        """Check the cluster; return False if a signal comes first.

        A replica waits out an outage, since nobody is there to retry.
        """
        client = self._manager.client
        checks = asyncio.create_task(
            requirements.outlast_outage(client, self._check) if self._elector else self._check()
        )

        def stop() -> None:
            self._stopping.set()
            checks.cancel()

        # Until kopf sets its own. A container's first process ignores a signal with no handler.
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, stop)
        with suppress(asyncio.CancelledError):
            await checks
        return not self._stopping.is_set()

    async def _check(self) -> None:
        manager = self._manager
        if await requirements.is_kudo_installed(manager.client):
            # Deleting our manifests again would take KUDO's CRDs, and its applications.
            with suppress(KudoError):
                await self._guard.install_if_needed()
            raise KudoError(requirements.BESIDE_KUDO)
        await requirements.check_cluster(
            manager.client, manager.discovery, manager.tenancy.namespace
        )
        if not self._shares_installed_leases:
            await requirements.refuse_beside_installed(manager.client)

    def _start(self) -> None:
        manager, elector = self._manager, self._elector
        self._work = self._spawn(
            leader_election.lead_when_elected(manager, elector)
            if elector
            else leader_election.run_controllers(manager)
        )
        self._spawn(self._guard.keep_forever())
        for _ in range(_EVENT_POSTERS):
            self._spawn(manager.events.post_forever())
        if elector:
            on_error = partial(manager.liveness.watch_broke, "the Lease")
            self._spawn(elector.watch.follow_forever(on_error))
        if self._settings.http_address:
            # A list, since a server that has lost its storage still tells its version.
            ask = partial(
                manager.client.get, INSTANCES.path(manager.tenancy.namespace), {"limit": "1"}
            )
            self._spawn(manager.liveness.detect_outages(ask))
        if self._trust:
            self._spawn(self._trust.keep_forever())

    async def _stop(self) -> None:
        self._stopping.set()  # Or kopf waits five seconds for its own task that watches it.
        self._work.cancel()
        await asyncio.wait([self._work])
        if self._elector:
            await self._elector.release()
        self._manager.caches.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(_EVENT_FLUSH_SECONDS):
                await self._manager.events.drained()
        for task in self._tasks:
            task.cancel()
        await self._ports.aclose()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start a task that never ends. If it does, so does the process."""

        def on_end(task: asyncio.Task[None]) -> None:
            if not task.cancelled():
                log.error("%r has ended", work, exc_info=task.exception())
                self._broken = True
                self._stopping.set()

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(on_end)
        return self._tasks[-1]


def _probes_and_metrics(manager: Manager, why_not_ready: Callable[[], str]) -> list[web.RouteDef]:
    """Return the routes that are served at --http-address."""

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(manager.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return [
        probe("/healthz", manager.liveness.problem),
        probe("/readyz", why_not_ready),
        web.get("/metrics", metrics),
    ]
