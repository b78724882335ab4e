"""Keeps asking one container on behalf of one probe.

Closing the connection does not end a command. So one that is overdue stays connected, which shows
when it does end, and further ones start ever more slowly until then.
"""

import asyncio
import logging
import math
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context

from kudo_py.controller.probes.attempt import Attempt
from kudo_py.controller.probes.pod_client import PodClient
from kudo_py.controller.runtime.queue import pause_after
from kudo_py.engine.probes.limits import MAX_HANGING, pause_while_hanging
from kudo_py.engine.probes.pods import Container
from kudo_py.engine.probes.rendered import Query
from kudo_py.engine.probes.results import NOT_ASKED, Reason, Result

log = logging.getLogger(__name__)

_MIN_GAP_SECONDS = 1
_STABLE_SECONDS = 10
_MAX_DOUBLINGS = 5
"""Of the back-off, which so ends at 8 seconds."""
_FORGET_ABANDONED_SECONDS = 3600
_NO_SERVER = Result(reason=Reason.NOT_ASKED, message="the API server does not answer")
_FAULT = Result(reason=Reason.DISCONNECTED, message="the controller met a fault; see its log")


class Prober:
    """Polls a container, or keeps a stream open to it, and holds the latest result."""

    def __init__(
        self,
        query: Query,
        container: Container,
        client: PodClient,
        result: Result,
        on_change: Callable[[], None],
        count: Callable[[Result], None],
    ) -> None:
        self.query = query
        self.container = container
        self.result = result
        self._client = client
        self._on_change = on_change
        self._count = count
        self._attempts: dict[Attempt, asyncio.Task[None]] = {}
        """The commands that are connected, oldest first. All but `_current` are overdue."""
        self._current: Attempt | None = None
        self._outdated: Attempt | None = None
        """A poll that was under way at `ask_again`."""
        self._abandoned: deque[float] = deque(maxlen=MAX_HANGING)
        """When it last hung up on commands, which may still be running."""
        self._due = 0.0
        self._last_start = self._timed_out_at = -math.inf
        self._failures = 0
        self._deadline: asyncio.TimerHandle | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._confirming: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()
        self._scheduler: asyncio.Task[None] | None = None

    @property
    def hanging(self) -> int:
        return len(self._attempts) - (self._current is not None)

    def start(self, wait_for_turn: Callable[[], Awaitable[None]]) -> None:
        # In a new context, which would otherwise keep the whole reconcile in memory.
        self._scheduler = asyncio.create_task(self._schedule(wait_for_turn), context=Context())

    def stop(self) -> None:
        timers = self._deadline, self._expiry
        for each in (*timers, self._scheduler, self._confirming, *self._attempts.values()):
            if each:
                each.cancel()

    def ask_soon(self) -> None:
        """Bring the next start forward, since the answer is likely to have changed."""
        if self._last_start > -math.inf:
            self._due = min(self._due, self._last_start + _MIN_GAP_SECONDS)
            self._changed.set()

    def ask_again(self) -> None:
        """Count as not asked until a newer result comes, unless none may come for long."""
        if self._current or not self._attempts:
            self.result = NOT_ASKED
            self._outdated = None if self.query.stream else self._current
            self.ask_soon()

    async def _schedule(self, wait_for_turn: Callable[[], Awaitable[None]]) -> None:
        await wait_for_turn()
        while True:
            self._changed.clear()
            wait = None if self._current else self._next_start() - time.monotonic()
            if wait is not None and wait <= 0:
                self._start_attempt()
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._changed.wait()

    def _next_start(self) -> float:
        if not self._attempts:
            return self._due
        since = time.monotonic() - _FORGET_ABANDONED_SECONDS
        suspects = len(self._attempts) + sum(each > since for each in self._abandoned)
        is_silent = self.query.stream and any(each.connected.is_set() for each in self._attempts)
        pause = pause_while_hanging(suspects, is_silent_stream=is_silent)
        return max(self._due, self._timed_out_at + pause)

    def _start_attempt(self) -> None:
        if len(self._attempts) >= MAX_HANGING:
            self._abandon(next(iter(self._attempts)))
        attempt = self._current = Attempt(self.query, self._on_result)
        self._attempts[attempt] = asyncio.create_task(self._follow(attempt))
        self._set_deadline()
        period = _MIN_GAP_SECONDS if self.query.stream else self.query.every
        if self._last_start == -math.inf:  # Those that start together must not stay in step.
            period = random.uniform(_MIN_GAP_SECONDS, period)
        self._last_start, self._due = attempt.started, attempt.started + period

    async def _follow(self, attempt: Attempt) -> None:
        try:
            result = await attempt.run(self._client.run, self.container.name)
        except Exception:
            log.exception("A probe met a fault")
            result = _FAULT
        del self._attempts[attempt]
        if attempt is self._current:
            self._current = None
            self._on_end(attempt, result)
        self._changed.set()

    def _on_end(self, attempt: Attempt, result: Result | None) -> None:
        now, reason = time.monotonic(), result.reason if result else None
        is_retried = self.query.stream or reason in (Reason.DISCONNECTED, Reason.NOT_ASKED)
        is_first_failure = not self._failures or now - attempt.started > _STABLE_SECONDS
        self._failures = (1 if is_first_failure else self._failures + 1) if is_retried else 0
        if is_retried:
            retry = now + pause_after(min(self._failures, _MAX_DOUBLINGS))
            self._due = retry if self.query.stream else min(self._due, retry)
        assert self._deadline
        self._deadline.cancel()
        if attempt is self._outdated:
            self._outdated = None
            return
        # One broken connection may be the API server's doing, and says nothing of the pod yet.
        is_first_break = is_first_failure or attempt.has_given_a_line
        if result and not (reason is Reason.DISCONNECTED and is_first_break):
            self._publish(result)
        elif not self._expiry:
            ended = result or Result(reason=Reason.FAILED, message="its stream has ended")
            loop = asyncio.get_running_loop()
            self._expiry = loop.call_at(self._deadline.when(), self._on_silence, ended)

    def _on_result(self, attempt: Attempt, result: Result) -> None:
        if self.query.stream:
            self._current = attempt  # An overdue stream that speaks again is as good as a new one.
            for other in [each for each in self._attempts if each is not attempt]:
                self._abandon(other)
            self._set_deadline()
        if attempt is self._current:
            self._publish(result)

    def _on_deadline(self) -> None:
        attempt, self._current = self._current, None
        assert attempt
        self._timed_out_at = time.monotonic()
        if self.result.reason in (None, Reason.NOT_ASKED):
            self.ask_soon()  # One hiccup must not stand for a whole period.
        if self.query.stream or not attempt.is_flooding:
            self._on_silence(self._timed_out(attempt))
        self._changed.set()

    def _on_silence(self, result: Result) -> None:
        if not self._confirming or self._confirming.done():
            self._confirming = asyncio.create_task(self._confirm(result))

    async def _confirm(self, result: Result) -> None:
        """Blame the pod only if the API server was not the silent one. A new result cancels it."""
        while (latency := await self._client.server_latency()) is None:
            self._set_result(_NO_SERVER)
            while await self._client.server_latency() is None:
                await asyncio.sleep(_MIN_GAP_SECONDS)
            self.ask_soon()
            await asyncio.sleep(_MIN_GAP_SECONDS + self.query.timeout)  # The pod gets its chance.
        # A stall that held up the read has also held up the result, which is then close behind.
        await asyncio.sleep(latency)
        self._confirming = None
        self._publish(result)

    def _timed_out(self, attempt: Attempt) -> Result:
        message = f"it gave no result for {self.query.timeout:g}s"
        if not attempt.connected.is_set():
            message += ", in which its node was not reached"
        elif self.hanging > 1:
            message += f". {self.hanging} of its commands hang in the pod, so it asks less often."
        return Result(reason=Reason.TIMED_OUT, message=message)

    def _set_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        loop = asyncio.get_running_loop()
        self._deadline = loop.call_later(self.query.timeout, self._on_deadline)

    def _abandon(self, attempt: Attempt) -> None:
        self._attempts.pop(attempt).cancel()
        if attempt.connected.is_set():
            self._abandoned.append(time.monotonic())

    def _publish(self, result: Result) -> None:
        for pending in (self._expiry, self._confirming):
            if pending:
                pending.cancel()
        self._expiry = self._confirming = None
        self._set_result(result)

    def _set_result(self, result: Result) -> None:
        self._count(result)
        earlier, self.result = self.result, result
        if result != earlier:
            self._on_change()
