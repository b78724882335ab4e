"""A few workers, shared so that no tenant can keep the others waiting."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from kudo_py.render.errors import WorkerError
from kudo_py.render.process import Worker

# One worker keeps up with ordinary templates. Another starts only when one is slow.
_GROW_AFTER_SECONDS = 0.1
_SLOW_SECONDS = 1.0
_SLOW_FOR_SECONDS = 600


class Pool:
    """Lends workers to tenants. Each has one place in the queue, and so at most one worker.

    The tenants that have lately been slow share all the workers but one, however many they are.
    """

    def __init__(self, size: int, wall_seconds: float) -> None:
        self._size = size
        self._wall_seconds = wall_seconds
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._tenant_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._queue = asyncio.Lock()
        self._slow_lane = asyncio.Semaphore(size - 1)
        self._slow_until: dict[str, float] = {}
        self._returned = asyncio.Event()
        self._closed = False

    @contextlib.asynccontextmanager
    async def lease(self, tenant: str) -> AsyncIterator[Worker]:
        """Lend a worker for the block. After an exception it may be in mid-reply, so it is stopped.

        After a TimeoutError the caller should ask again.
        """
        async with (
            self._tenant_locks.setdefault(tenant, asyncio.Lock()),
            contextlib.AsyncExitStack() as held,
        ):
            is_slow = self._slow_until.get(tenant, 0) > time.monotonic()
            if is_slow:
                await held.enter_async_context(self._slow_lane)
            async with self._queue:
                worker = await self._next_free()
            try:
                async with asyncio.timeout(self._wall_seconds) as deadline:
                    demotion = asyncio.create_task(self._demote(tenant, is_slow, held, deadline))
                    held.callback(demotion.cancel)
                    yield worker
            except BaseException:
                worker.stop()
                self._workers.discard(worker)
                raise
            else:
                self._idle.append(worker)
            finally:
                self._returned.set()

    def close(self) -> None:
        self._closed = True
        while self._workers:
            self._workers.pop().stop()

    async def _demote(
        self,
        tenant: str,
        was_slow: bool,
        held: contextlib.AsyncExitStack,
        deadline: asyncio.Timeout,
    ) -> None:
        """Move a lease that proves slow to the slow lane, or end it if that is full."""
        await asyncio.sleep(_SLOW_SECONDS)
        now = time.monotonic()
        self._slow_until = {each: at for each, at in self._slow_until.items() if at > now}
        self._slow_until[tenant] = now + _SLOW_FOR_SECONDS
        if was_slow or deadline.expired():
            return
        if self._slow_lane.locked():
            deadline.reschedule(0)
        else:
            await held.enter_async_context(self._slow_lane)

    async def _next_free(self) -> Worker:
        while not self._closed:
            if self._idle:
                return self._idle.pop()
            if self._workers and await self._one_returns_soon():
                continue
            if len(self._workers) < self._size and not self._idle:
                await self._grow()
        self.close()  # One may have been starting.
        raise WorkerError("Rendering has been shut down.")

    async def _one_returns_soon(self) -> bool:
        self._returned.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GROW_AFTER_SECONDS):
                await self._returned.wait()
        return self._returned.is_set()

    async def _grow(self) -> None:
        async with asyncio.timeout(self._wall_seconds):
            worker = await Worker.start()
        self._workers.add(worker)
        self._idle.append(worker)
