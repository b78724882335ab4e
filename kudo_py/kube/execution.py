"""Running a command in a container, over the API server's WebSocket protocol."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING

from kudo_py.kube.client import Client
from kudo_py.kube.connection import Query
from kudo_py.kube.errors import ApiError, UnreachableError

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

# The newest version that goes straight to the node. Each message starts with its channel.
PROTOCOL = "v4.channel.k8s.io"
# The oldest that can close a channel, and so end the input. The API server translates it.
CLOSING_PROTOCOL = "v5.channel.k8s.io"
STDIN, STDOUT, STDERR, EXIT_STATUS, CLOSE = 0, 1, 2, 3, 255

_KEPT_BYTES = 64 * 1024
_CHUNK_BYTES = 32 * 1024
_MAX_ERROR_BYTES = 1000
_TIMEOUT_SECONDS = 60
_PING_SECONDS = 20
# What the API server, the kubelet, containerd and runc say when the process never started.
_NEVER_STARTED = (
    "error dialing backend",
    "unable to upgrade connection",
    "container is in CONTAINER_",
    "failed to load task",
    "failed to create exec",
    "failed to start exec",
)
_LOST_BY_A_PROXY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


@dataclass(frozen=True)
class Streaming:
    """The settings of a command that is meant to keep running.

    Its standard input stays open until the connection ends, which nothing else would tell it.
    """

    repeat_seconds: float
    """How often to send the input again, or 0 for never."""
    heartbeat_seconds: float
    """How long it may be silent before the node must show that the connection is alive."""


@dataclass(frozen=True)
class Command:
    container: str
    arguments: Sequence[str]
    stdin: bytes = b""
    streaming: Streaming | None = None


@dataclass(eq=False)
class Transcript:
    """The output of a command so far. Only the end of each stream is kept."""

    kept_bytes: int = _KEPT_BYTES
    output: bytearray = field(default_factory=bytearray)
    errors: bytearray = field(default_factory=bytearray)
    output_bytes: int = 0
    connected: asyncio.Event = field(default_factory=asyncio.Event)

    def add(self, channel: int, data: bytes) -> None:
        stream = self.output if channel == STDOUT else self.errors
        stream += data
        del stream[: -self.kept_bytes]
        self.output_bytes += len(data) if channel == STDOUT else 0

    async def wait_for_room(self) -> None:
        """Return when more output may be read. A subclass may so slow the command down."""


class OutcomeUnknownError(UnreachableError):
    """The command may have started, and nothing says how it ended."""


@dataclass(frozen=True)
class Execution:
    """The result of a short command."""

    status: int | None
    """The exit status, or None if it was cut off for writing too much."""
    output: bytes
    errors: str
    """The end of what it wrote to standard error."""


async def execute(
    client: Client, pod_path: str, container: str, command: Sequence[str], max_bytes: int
) -> Execution:
    """Run a short command, and stop reading as soon as its output is longer than `max_bytes`."""
    transcript = Transcript(max_bytes + 1)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            status = await run(client, pod_path, Command(container, command), transcript, max_bytes)
    except TimeoutError:
        raise OutcomeUnknownError("The container did not answer in time.") from None
    errors = transcript.errors[-_MAX_ERROR_BYTES:].decode(errors="replace")
    return Execution(status, bytes(transcript.output), errors)


async def run(
    client: Client, pod_path: str, command: Command, transcript: Transcript, max_bytes: int = 0
) -> int | None:
    """Run a command with no time limit, and return its exit status, or None after `max_bytes`.

    After any error but `OutcomeUnknownError`, the command has certainly not started.
    """
    streaming = command.streaming
    channels = ["stdout", "stderr", *(["stdin"] if command.stdin or streaming else [])]
    query: Query = {
        "container": command.container,
        "command": list(command.arguments),
        **dict.fromkeys(channels, "1"),
    }
    protocol = CLOSING_PROTOCOL if command.stdin and not streaming else PROTOCOL
    heartbeat = streaming.heartbeat_seconds if streaming else None
    try:
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS) as deadline,
            client.socket(f"{pod_path}/exec", query, protocol, heartbeat) as socket,
        ):
            deadline.reschedule(None)
            transcript.connected.set()
            sending = asyncio.create_task(_send_input(socket, command))
            try:
                return await _receive_output(socket, transcript, max_bytes)
            finally:
                sending.cancel()
    except TimeoutError:
        silence = f"The pod's node, or the API server, did not answer for {_TIMEOUT_SECONDS}s."
        raise OutcomeUnknownError(silence) from None
    except ApiError as error:
        if _rules_out_a_start(error, connected=transcript.connected.is_set()):
            raise
        raise OutcomeUnknownError(str(error)) from error


async def _send_input(socket: "ClientWebSocketResponse", command: Command) -> None:
    import aiohttp

    stdin, streaming = command.stdin, command.streaming

    async def send() -> None:
        for start in range(0, len(stdin), _CHUNK_BYTES):
            await socket.send_bytes(bytes([STDIN]) + stdin[start : start + _CHUNK_BYTES])

    with suppress(ConnectionError, aiohttp.ClientError):  # The receiver will report how it ended.
        await send()
        while streaming and streaming.repeat_seconds:
            await asyncio.sleep(streaming.repeat_seconds)
            await send()
        if stdin and not streaming:
            await socket.send_bytes(bytes([CLOSE, STDIN]))
        # Keeps proxies from closing a quiet connection, and lets TCP find a dead one. No answer
        # is demanded, since none comes while input waits for the command to read it.
        while True:
            await asyncio.sleep(_PING_SECONDS)
            await socket.ping()


async def _receive_output(
    socket: "ClientWebSocketResponse", transcript: Transcript, max_bytes: int
) -> int | None:
    import aiohttp

    async for message in socket:
        if message.type is not aiohttp.WSMsgType.BINARY or len(message.data) < 2:
            continue
        channel, data = message.data[0], message.data[1:]
        if channel == EXIT_STATUS:
            return _exit_status(data)
        if channel in (STDOUT, STDERR):
            transcript.add(channel, data)
            await transcript.wait_for_room()
        if max_bytes and transcript.output_bytes > max_bytes:
            return None
    raise UnreachableError("The connection to the container ended before its command did.")


def _rules_out_a_start(error: ApiError, *, connected: bool) -> bool:
    import aiohttp

    if connected:
        return any(sign in str(error) for sign in _NEVER_STARTED)
    if isinstance(error, UnreachableError):
        return isinstance(error.__cause__, aiohttp.ClientConnectorError)
    return error.code not in _LOST_BY_A_PROXY


def _exit_status(ending: bytes) -> int:
    status = json.loads(ending)
    if status.get("status") == "Success":
        return 0
    for cause in status.get("details", {}).get("causes", ()):
        if cause.get("reason") == "ExitCode":
            return int(cause["message"])
    raise ApiError.from_status(status)
