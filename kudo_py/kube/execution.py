"""Running a command in a container, over the API server's WebSocket protocol."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

from kudo_py.kube.client import Client
from kudo_py.kube.connection import Query
from kudo_py.kube.errors import ApiError, UnreachableError

# The newest version that goes straight to the node. Each message starts with its channel.
PROTOCOL = "v4.channel.k8s.io"
STDOUT, STDERR, ENDING = 1, 2, 3

_MOST_ERROR_BYTES = 1000
_SECONDS = 60


@dataclass(frozen=True)
class Execution:
    status: int | None
    """The exit status, or None if it was cut off for writing too much."""
    output: bytes
    errors: str
    """The end of what it wrote to standard error."""


async def execute(
    client: Client, pod_path: str, container: str, command: Sequence[str], most_bytes: int
) -> Execution:
    """Stops reading as soon as the output is longer than `most_bytes`."""
    import aiohttp

    query: Query = {"container": container, "command": list(command), "stdout": "1", "stderr": "1"}
    output, errors = bytearray(), b""
    async with (
        client.socket(f"{pod_path}/exec", query, PROTOCOL) as socket,
        asyncio.timeout(_SECONDS),
    ):
        async for message in socket:
            if message.type is not aiohttp.WSMsgType.BINARY or len(message.data) < 2:
                continue
            channel, data = message.data[0], message.data[1:]
            if channel == STDOUT:
                output += data
            elif channel == STDERR:
                errors = (errors + data)[-_MOST_ERROR_BYTES:]
            if channel == ENDING or len(output) > most_bytes:
                status = _exit_status(data) if channel == ENDING else None
                return Execution(status, bytes(output), errors.decode(errors="replace"))
    raise UnreachableError("The connection to the container ended before its command did.")


def _exit_status(ending: bytes) -> int:
    status = json.loads(ending)
    if status.get("status") == "Success":
        return 0
    for cause in status.get("details", {}).get("causes", ()):
        if cause.get("reason") == "ExitCode":
            return int(cause["message"])
    raise ApiError.from_status(status)
