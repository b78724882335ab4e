"""Listening on a port, and answering the kubelet's probes."""

import ssl
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web

from kudo_py.errors import KudoError

Address = tuple[str, int]
"""A host and a port. An empty host means every address."""

_MAX_REQUEST = 8 * 2**20  # An admission review holds an object twice.
_MAX_HEADERS = 4096  # The front proxy sends one for each of the caller's groups.
_MAX_URL_LENGTH = 2**20 + 4096  # As the API server's, so that whatever it passes on is answered.


@asynccontextmanager
async def serving(
    address: Address,
    routes: Iterable[web.RouteDef],
    tls: ssl.SSLContext | None = None,
    *,
    grace: float = 1,
) -> AsyncIterator[None]:
    """Serve the routes during the block.

    Requests in progress then get `grace` seconds to finish.
    """
    application = web.Application(client_max_size=_MAX_REQUEST)
    application.add_routes(routes)
    runner = web.AppRunner(
        application,
        access_log=None,
        shutdown_timeout=grace,
        max_headers=_MAX_HEADERS,
        max_line_size=_MAX_URL_LENGTH,
    )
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


def probe(path: str, problem: Callable[[], str]) -> web.RouteDef:
    """Return a route that fails while `problem` returns a text.

    It runs on the event loop that does the work, so a stuck loop fails every probe.
    """

    async def answer(_: web.Request) -> web.Response:
        text = problem()
        status = HTTPStatus.SERVICE_UNAVAILABLE if text else HTTPStatus.OK
        return web.Response(status=status, text=f"{text or 'ok'}\n")

    return web.get(path, answer)
