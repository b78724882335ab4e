"""How the simulated node runs the workload's commands."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from kudo_py.kube.execution import EXIT_STATUS, PROTOCOL

COMMAND_SECONDS = 0.3


async def execute(request):
    """Each succeeds, after long enough for a fault to meet it."""
    socket = web.WebSocketResponse(protocols=[PROTOCOL])
    with suppress(ConnectionError):
        await socket.prepare(request)
        await asyncio.sleep(COMMAND_SECONDS)
        await socket.send_bytes(bytes([EXIT_STATUS]) + json.dumps({"status": "Success"}).encode())
        await socket.close()
    return socket
