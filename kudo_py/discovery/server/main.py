"""Starting and stopping the server."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack

from aiohttp import web

from kudo_py.discovery.provenance.recorder import record_forever
from kudo_py.discovery.routes import ROUTES
from kudo_py.discovery.server.api_documents import GROUP, VERSION
from kudo_py.discovery.server.authentication import ProxyAuthenticator
from kudo_py.discovery.server.handler import DEADLINE_SECONDS, RequestHandler
from kudo_py.kube import Kind, connect
from kudo_py.serving.certificate_manager import CertificateManager, Registration
from kudo_py.serving.ports import Address, probe, serving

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
        server_namespace, authenticator = client.credentials.namespace, ProxyAuthenticator(client)
        certificates = CertificateManager(
            client, server_namespace, _API_SERVICE, authenticator.serve
        )
        if http_address:
            probes = [
                probe("/healthz", lambda: ""),
                probe(
                    "/readyz",
                    lambda: certificates.why_no_certificate() or authenticator.why_not_ready(),
                ),
            ]
            await ports.enter_async_context(serving(http_address, probes))
        handler = RequestHandler(
            client, ROUTES, authenticator.authenticate, server_namespace=server_namespace
        )
        everything = web.route("*", "/{path:.*}", handler.handle)
        await ports.enter_async_context(
            serving(address, [everything], authenticator.tls, grace=DEADLINE_SECONDS)
        )
        log.info("Discovery is listening, for the cluster at %s", client.credentials.server)

        # If one fails the process does, rather than go on half alive.
        async with asyncio.TaskGroup() as group:
            loops = (
                certificates.keep_forever(),
                authenticator.follow_forever(),
                record_forever(client, server_namespace),
            )
            tasks = [group.create_task(loop) for loop in loops]
            await stopping.wait()
            log.info("Stopping, once the requests that have begun are answered")
            for task in tasks:
                task.cancel()
