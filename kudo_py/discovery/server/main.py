"""Starting and stopping the server."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack

from aiohttp import web

from kudo_py.discovery.provenance.recorder import record_forever
from kudo_py.discovery.routes import ROUTES
from kudo_py.discovery.server.answers import DEADLINE_SECONDS, Desk
from kudo_py.discovery.server.documents import GROUP, VERSION
from kudo_py.discovery.server.gate import Gate
from kudo_py.kube import Kind, connect
from kudo_py.serving.ports import Address, probe, serving
from kudo_py.serving.trust import Registration, Trust

log = logging.getLogger(__name__)

AGENT = "kudo-discovery"
_API_SERVICE = Registration(
    Kind("apiregistration.k8s.io/v1", "APIService", "apiservices", namespaced=False),
    f"{VERSION}.{GROUP}",
    "kudo-discovery-certificate",
    lambda body: {"/spec": body["spec"]},
)


async def run(kubeconfig: str | None, address: Address, http_address: Address | None) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests in progress."""
    stopping = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stopping.set)

    # Waiting out a Retry-After is left to the caller.
    async with connect(kubeconfig, agent=AGENT, retries=0) as client, AsyncExitStack() as ports:
        home, gate = client.credentials.namespace, Gate(client)
        trust = Trust(client, home, _API_SERVICE, gate.serve)
        if http_address:
            probes = [
                probe("/healthz", lambda: ""),
                probe("/readyz", lambda: trust.why_no_certificate() or gate.why_closed()),
            ]
            await ports.enter_async_context(serving(http_address, probes))
        desk = Desk(client, ROUTES, gate.admit, home=home)
        everything = web.route("*", "/{path:.*}", desk.answer)
        await ports.enter_async_context(
            serving(address, [everything], gate.tls, grace=DEADLINE_SECONDS)
        )
        log.info("Discovery is listening, for the cluster at %s", client.credentials.server)

        # If one fails the process does, rather than go on half alive.
        async with asyncio.TaskGroup() as group:
            chores = (trust.keep_forever(), gate.follow_forever(), record_forever(client, home))
            tasks = [group.create_task(chore) for chore in chores]
            await stopping.wait()
            log.info("Stopping, once the requests that have begun are answered")
            for task in tasks:
                task.cancel()
