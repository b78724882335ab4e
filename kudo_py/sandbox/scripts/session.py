"""Answers one request to run a command, and follows the scripts for as long as it lasts."""

import asyncio
import json
import math
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from kudo_py.durations import parse_duration
from kudo_py.kube.execution import CLOSE, CLOSING_PROTOCOL, EXIT_STATUS, STDERR, STDIN, STDOUT
from kudo_py.sandbox.scripts.resource import Command, Rule
from kudo_py.sandbox.scripts.state import NamespaceState, Waiter

NOTICE = "This node is simulated: no container runs on it.\n"

_UNSCRIPTED = Rule(stderr=NOTICE)
_KILLED = 137
_CHUNK_BYTES = 32 * 1024
_KEPT_INPUT_BYTES = 2**20
_HANG_UP_CHECK_SECONDS = 1


async def is_reachable(request: web.Request, state: NamespaceState, command: Command) -> bool:
    """Return whether the command may start. While its pod is `silent`, wait."""
    current = None
    with state.waiter(command.pod) as waiter:
        while (answer := state.answers.find(command, current)) and answer.rule.unreachable:
            state.record_request(command)
            if answer.rule is not current:
                answer.use()
            current = answer.rule
            if current.unreachable == "refused":
                return False
            # Before the handshake, nothing tells a handler that its caller has gone.
            await _wait(waiter, _HANG_UP_CHECK_SECONDS)
            if waiter.pod_stopped or request.transport is None:
                return False
    return True


async def read_input(socket: web.WebSocketResponse) -> str:
    """Read the standard input to its end, which only the newer protocol can mark."""
    data = bytearray()
    if socket.ws_protocol == CLOSING_PROTOCOL:
        async for message in socket:
            if message.type is not WSMsgType.BINARY or not message.data:
                continue
            if message.data[0] == CLOSE:
                break
            if message.data[0] == STDIN:
                data += message.data[1 : 1 + _KEPT_INPUT_BYTES - len(data)]
    return data.decode(errors="replace")


async def run(socket: web.WebSocketResponse, state: NamespaceState, command: Command) -> None:
    """Act as the command until it ends or the caller hangs up."""

    async def listen() -> None:
        async for _ in socket:  # Reading also answers pings.
            pass

    with state.running(command), state.waiter(command.pod) as waiter, suppress(ConnectionError):
        acting = asyncio.create_task(_act(socket, state, command, waiter))
        listening = asyncio.create_task(listen())
        try:
            await asyncio.wait((acting, listening), return_when=asyncio.FIRST_COMPLETED)
        finally:
            acting.cancel()
            listening.cancel()
        if acting.done() and (code := acting.result()) is not None:
            if code == 0 and state.answers.record_success(command):
                state.wake()
            await socket.send_bytes(bytes([EXIT_STATUS]) + _exit_status(code))


async def _act(
    socket: web.WebSocketResponse, state: NamespaceState, command: Command, waiter: Waiter
) -> int | None:
    """Print what the scripts say. Return the exit code, or None if the connection is to break."""
    current: Rule | None = None
    due: float | None = None  # When `current` prints next.
    has_printed = False
    clock = asyncio.get_running_loop().time
    while not waiter.pod_stopped:
        now = clock()
        repeats = has_printed and due is not None and now >= due
        answer = state.answers.find(command, None if repeats else current)
        rule = answer.rule if answer else _UNSCRIPTED
        if answer and (repeats or rule != current):
            answer.use()
        if rule != current:
            due, has_printed = now + (_seconds(rule.delay) if rule.delay else 0), False
        current = rule
        if rule.unreachable == "refused":
            return None
        if due is not None and now >= due:
            await _print(socket, STDOUT, rule.stdout)
            await _print(socket, STDERR, rule.stderr)
            if not (rule.every or rule.hang or rule.unreachable):
                return rule.exit_code or 0
            due, has_printed = (now + _seconds(rule.every) if rule.every else None), True
        await _wait(waiter, None if due is None else due - clock())
    return _KILLED


async def _wait(waiter: Waiter, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await waiter.woken.wait()
    waiter.woken.clear()


async def _print(socket: web.WebSocketResponse, channel: int, value: Any) -> None:
    if value is None or value == "":
        return
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    data = (text.removesuffix("\n") + "\n").encode()
    for start in range(0, len(data), _CHUNK_BYTES):
        await socket.send_bytes(bytes([channel]) + data[start : start + _CHUNK_BYTES])


def _seconds(duration: str) -> float:
    length = parse_duration(duration)
    return length.total_seconds() if length else math.inf  # Over ten years.


def _exit_status(code: int) -> bytes:
    failure = {
        "status": "Failure",
        "reason": "NonZeroExitCode",
        "message": f"command terminated with exit code {code}",
        "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
    }
    return json.dumps(failure if code else {"status": "Success"}).encode()
