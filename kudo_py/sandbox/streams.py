"""The simulated node's HTTPS server, for requests for a container's logs or to run a command."""

import json
import ssl
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from kudo_py.api import well_known
from kudo_py.kube.execution import CLOSING_PROTOCOL, EXIT_STATUS, PROTOCOL, STDERR
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.flags import LOOPBACK

_NOTICE = "This node is simulated: no container runs on it.\n"


@asynccontextmanager
async def serving(execute: Handler) -> AsyncIterator[int]:
    """Run the server and yield its port. It has no data and runs nothing, so it needs no login."""
    application = web.Application()
    application.router.add_get("/containerLogs/{rest:.*}", _logs)
    application.router.add_get("/exec/{rest:.*}", execute)
    application.router.add_route("*", "/{rest:.*}", _refuse)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=_tls()).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with tempfile.TemporaryDirectory() as directory:
        pair = Authority(Path(directory)).server(LOOPBACK)
        context.load_cert_chain(pair.certificate, pair.key)
    return context


async def _logs(request: web.Request) -> web.Response:
    return web.Response(text=_NOTICE)


async def pretend_to_execute(request: web.Request) -> web.StreamResponse:
    """Report success with no output for a task's command, as for a Job. Reject any other."""
    socket = web.WebSocketResponse(protocols=[PROTOCOL, CLOSING_PROTOCOL])
    is_a_task = request.headers.get("User-Agent") == well_known.FIELD_MANAGER
    if not (is_a_task and socket.can_prepare(request).protocol):
        return await _refuse(request)
    await socket.prepare(request)
    await socket.send_bytes(bytes([STDERR]) + _NOTICE.encode())
    await socket.send_bytes(bytes([EXIT_STATUS]) + json.dumps({"status": "Success"}).encode())
    await socket.close()
    return socket


async def _refuse(request: web.Request) -> web.Response:
    code = web.HTTPNotImplemented.status_code
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code}
    return web.json_response(status | {"message": _NOTICE.strip()}, status=code)
