"""The ports that the controller opens when it is asked to."""

import ssl
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kudo_py.controller.settings import Address
from kudo_py.controller.world import World
from kudo_py.errors import KudoError

_LARGEST_REQUEST = 8 * 2**20  # An admission review holds an object twice.


@asynccontextmanager
async def serving(
    address: Address, routes: Iterable[web.RouteDef], tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    application = web.Application(client_max_size=_LARGEST_REQUEST)
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    host, port = address
    try:
        try:
            await web.TCPSite(runner, host or None, port, ssl_context=tls).start()
        except OSError as error:
            raise KudoError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Choose another address."
            ) from error
        yield
    finally:
        await runner.cleanup()


def probes_and_metrics(world: World, why_not_ready: Callable[[], str]) -> list[web.RouteDef]:
    """They are answered by the loop that does the work, so a stuck loop fails every probe."""

    async def liveness(_: web.Request) -> web.Response:
        return _verdict(world.vitals.problem())

    async def readiness(_: web.Request) -> web.Response:
        return _verdict(why_not_ready())

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(world.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return [
        web.get("/healthz", liveness),
        web.get("/readyz", readiness),
        web.get("/metrics", metrics),
    ]


def _verdict(problem: str) -> web.Response:
    status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
    return web.Response(status=status, text=f"{problem or 'ok'}\n")
