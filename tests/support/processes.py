"""Lets the simulated node really run commands: as local processes, in a test's own folder."""

import asyncio
import json
import os
import signal
from contextlib import contextmanager, suppress

from aiohttp import web

from kudo_py.kube.execution import CLOSE, CLOSING_PROTOCOL, EXIT_STATUS, PROTOCOL, STDERR, STDOUT
from kudo_py.sandbox.streams import pretend_to_execute

BREAK = 99
"""The exit status at which the connection breaks instead."""
REFUSE = "refuse-once"
"""The file that makes the node turn the next command away."""

_places = {}


@contextmanager
def running_in(folder, namespace):
    """A command finds where it is in $POD and $CONTAINER. As in a pod, it outlives its caller."""
    _places[namespace] = folder, (started := [])
    try:
        yield
    finally:
        del _places[namespace]
        for process in started:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


async def execute(request):
    namespace, pod, container = request.match_info["rest"].split("/")
    if namespace not in _places:
        return await pretend_to_execute(request)
    folder, started = _places[namespace]
    if (folder / REFUSE).exists():
        (folder / REFUSE).unlink()
        return web.Response(status=500, text="container not found")
    socket = web.WebSocketResponse(protocols=[PROTOCOL, CLOSING_PROTOCOL])
    await socket.prepare(request)
    process = await asyncio.create_subprocess_exec(
        *request.query.getall("command"),
        cwd=folder,
        env={"PATH": os.environ["PATH"], "POD": pod, "CONTAINER": container},
        stdin=asyncio.subprocess.PIPE if "input" in request.query else asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    started.append(process)
    feeding = asyncio.create_task(_feed(socket, process, folder))
    with suppress(ConnectionError):
        await asyncio.gather(
            _relay(process.stdout, socket, STDOUT), _relay(process.stderr, socket, STDERR)
        )
        if (status := await process.wait()) != BREAK:
            causes = [{"reason": "ExitCode", "message": str(status)}]
            ending = {"status": "Failure" if status else "Success", "details": {"causes": causes}}
            await socket.send_bytes(bytes([EXIT_STATUS]) + json.dumps(ending).encode())
    feeding.cancel()
    await socket.close()
    return socket


async def _feed(socket, process, folder):
    async for message in socket:
        if message.data[0] == CLOSE:
            process.stdin.close()
        else:
            process.stdin.write(message.data[1:])
    if process.returncode is None:
        (folder / "hung-up").touch()


async def _relay(stream, socket, channel):
    while data := await stream.read(4096):
        await socket.send_bytes(bytes([channel]) + data)
