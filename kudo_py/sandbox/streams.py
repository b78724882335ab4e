"""The simulated node's HTTPS server, for requests for a container's logs or to run a command."""

import shlex
import ssl
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from kudo_py.api import well_known
from kudo_py.kube.execution import CLOSING_PROTOCOL, PROTOCOL
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.flags import LOOPBACK
from kudo_py.sandbox.scripts import session
from kudo_py.sandbox.scripts.resource import Command
from kudo_py.sandbox.scripts.session import NOTICE
from kudo_py.sandbox.scripts.state import NodeState

_STATE = web.AppKey("state", NodeState)
_MAX_REQUEST_LINE = 2**20  # It holds the command.


@asynccontextmanager
async def serving(execute: Handler, state: NodeState, authorities: bytes) -> AsyncIterator[int]:
    """Run the server and yield its port.

    Commands may hold secrets, so callers need a certificate from one of `authorities`, in DER.
    """
    application = web.Application()
    application[_STATE] = state
    application.router.add_get("/containerLogs/{rest:.*}", _logs)
    application.router.add_get("/exec/{rest:.*}", execute)
    application.router.add_route("*", "/{rest:.*}", _refuse)
    runner = web.AppRunner(
        application, access_log=None, shutdown_timeout=1, max_line_size=_MAX_REQUEST_LINE
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=_tls(authorities)).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _tls(authorities: bytes) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=authorities)
    context.verify_mode = ssl.CERT_REQUIRED
    with tempfile.TemporaryDirectory() as directory:
        pair = Authority(Path(directory)).server(LOOPBACK)
        context.load_cert_chain(pair.certificate, pair.key)
    return context


async def _logs(request: web.Request) -> web.Response:
    """Respond with the notice, and the commands that have run in the container."""
    namespace, pod, container = request.match_info["rest"].split("/")
    lines = [
        f"{each.count} x {shlex.join(each.command.arguments)}\n"
        for each in request.app[_STATE].report(namespace).calls
        if each.count and (each.command.pod, each.command.container) == (pod, container)
    ]
    return web.Response(text="".join([NOTICE, *lines]))


async def pretend_to_execute(request: web.Request) -> web.StreamResponse:
    """Answer a command as the scripts say.

    With no rule, the controller's command succeeds with no output, as a Job does, and anyone
    else's is rejected.
    """
    namespace, pod, container = request.match_info["rest"].split("/")
    state = request.app[_STATE].namespaces[namespace]
    arguments = tuple(request.query.getall("command", ()))
    command = Command(pod=pod, container=container, arguments=arguments)
    socket = web.WebSocketResponse(protocols=[PROTOCOL, CLOSING_PROTOCOL])
    if not await session.is_reachable(request, state, command):
        message = "error dialing backend: a CommandScript says that the pod is unreachable"
        return _failure(web.HTTPInternalServerError.status_code, message)
    is_the_controller = request.headers.get("User-Agent") == well_known.FIELD_MANAGER
    if not (
        (is_the_controller or state.answers.may_answer(command))
        and socket.can_prepare(request).protocol
    ):
        return await _refuse(request)
    with suppress(ConnectionError):
        await socket.prepare(request)
        if "input" in request.query:
            command = command.replace(stdin=await session.read_input(socket))
        await session.run(socket, state, command)
        await socket.close()
    return socket


async def _refuse(request: web.Request) -> web.Response:
    return _failure(web.HTTPNotImplemented.status_code, NOTICE.strip())


def _failure(code: int, message: str) -> web.Response:
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code}
    return web.json_response(status | {"message": message}, status=code)
