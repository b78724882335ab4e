"""One run of a probe's command: reading its output within bounds, and what its end means."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from kudo_py.engine.probes import output
from kudo_py.engine.probes.limits import MAX_RESULT_BYTES, OutputBudget
from kudo_py.engine.probes.rendered import Query
from kudo_py.engine.probes.results import Reason, Result
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.execution import STDOUT, Command, OutcomeUnknownError, Streaming, Transcript

Run = Callable[[Command, Transcript], Awaitable[int | None]]
"""Runs a command in one pod, as the tenant."""

_KEPT_ERROR_BYTES = 1024
_MIN_HEARTBEAT_SECONDS = 4
_PROMPT_SECONDS = 5
_NODE_NOT_REACHED = "error dialing backend"
_CANNOT_START = "unable to start container process:"
_NOT_RUNNING = ("container not found", "container is in CONTAINER_", "in a stopped")
_NO_DECISION = (
    0,  # It could not be reached.
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.SERVICE_UNAVAILABLE,
)


class Attempt(Transcript):
    """A command that has been started. It reports each result that it gives before it ends."""

    def __init__(self, query: Query, on_result: Callable[["Attempt", Result], None]) -> None:
        super().__init__()
        self.started = time.monotonic()
        self.is_flooding = False
        self._query = query
        self._on_result = on_result
        self._budget = OutputBudget(self.started)
        self._pause = 0.0
        self._lines = output.LineSplitter()
        self._last: tuple[bytes, Result] | None = None

    async def run(self, run: Run, container: str) -> Result | None:
        """Return the result that its end gives, or None for a stream that ends with success."""
        query = self._query
        try:
            status = await run(_command(query, container), self)
        except KudoError as error:
            if self._has_met_no_server(error):
                return Result(reason=Reason.NOT_ASKED, message=str(error))
            return _result_of_error(error)
        if self.is_flooding and not query.stream:
            return output.TOO_LONG
        if status:
            return output.exited(status, bytes(self.errors))
        return None if query.stream else output.result_of(bytes(self.output), query.type)

    @property
    def has_given_a_line(self) -> bool:
        return self._last is not None

    def add(self, channel: int, data: bytes) -> None:
        self._pause = self._budget.spend(len(data), time.monotonic())
        if channel != STDOUT:
            self.errors += data
            del self.errors[:-_KEPT_ERROR_BYTES]
        if self._query.stream:
            self._add_to_stream(data if channel == STDOUT else b"")
        elif channel == STDOUT and not self.is_flooding:
            self.output += data
            if len(self.output) > MAX_RESULT_BYTES:
                self.is_flooding = True
                self._on_result(self, output.TOO_LONG)

    async def wait_for_room(self) -> None:
        """Slow down a command that floods. Hanging up would leave it running, and start another."""
        if self._pause:
            await asyncio.sleep(self._pause)

    def _has_met_no_server(self, error: KudoError) -> bool:
        """Return whether a load balancer dropped the request at once, for lack of an API server.

        One that is dropped later may have been waiting for a lost node.
        """
        is_dropped = isinstance(error, OutcomeUnknownError) and not self.connected.is_set()
        is_prompt = time.monotonic() - self.started < _PROMPT_SECONDS
        return is_dropped and is_prompt and _NODE_NOT_REACHED not in str(error)

    def _add_to_stream(self, data: bytes) -> None:
        line, self.is_flooding = self._lines.feed(data), self._budget.is_exceeded
        if self.is_flooding:  # What is read now may have been printed long ago.
            self._on_result(self, output.FLOODING)
        elif line is not None:
            if self._last is None or self._last[0] != line:
                self._last = line, output.result_of(line, self._query.type)
            self._on_result(self, self._last[1])


def _command(query: Query, container: str) -> Command:
    if not query.stream:
        return Command(container, query.command, query.stdin.encode())
    stdin = query.stdin.removesuffix("\n") + "\n" if query.every or query.stdin else ""
    streaming = Streaming(query.every, max(query.timeout, _MIN_HEARTBEAT_SECONDS))
    return Command(container, query.command, stdin.encode(), streaming)


def _result_of_error(error: KudoError) -> Result:
    message = str(error)
    if _CANNOT_START in message:
        cause = message.partition(_CANNOT_START)[2].removesuffix(": unknown").strip()
        cause = cause.removeprefix("exec: ")
        return Result(reason=Reason.CANNOT_START, message=f"{cause}. Check its `command`.")
    if any(sign in message for sign in _NOT_RUNNING):
        return Result(reason=Reason.NOT_RUNNING, message="its container is not running")
    if isinstance(error, OutcomeUnknownError) or _NODE_NOT_REACHED in message:
        return Result(reason=Reason.DISCONNECTED, message=message)
    return result_of_refusal(error)


def result_of_refusal(error: KudoError) -> Result:
    """Return what a request's failure means. An outage of the API server says nothing of a pod."""
    if not isinstance(error, ApiError) or error.code in _NO_DECISION:
        reason = Reason.NOT_ASKED
    elif error.forbidden:
        reason = Reason.FORBIDDEN
    elif error.not_found:
        reason = Reason.NOT_RUNNING
    else:
        reason = Reason.CANNOT_START if error.invalid else Reason.DISCONNECTED
    return Result(reason=reason, message=str(error))
