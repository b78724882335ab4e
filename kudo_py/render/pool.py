"""A few workers, shared so that no tenant can keep the others waiting."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from kudo_py.render.errors import WorkerError
from kudo_py.render.process import Worker

# One worker keeps up with honest templates. Another starts only when one is slow.
_PATIENCE_SECONDS = 0.1


class Pool:
    """A tenant has one place in the queue, and so at most one worker, however much it asks."""

    def __init__(self, size: int, wall_seconds: float) -> None:
        self._size = size
        self._wall_seconds = wall_seconds
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._queue = asyncio.Lock()
        self._returned = asyncio.Event()
        self._closed = False

    @contextlib.asynccontextmanager
    async def lease(self, tenant: str) -> AsyncIterator[Worker]:
        """After any exception the worker may be in mid-reply, so it is stopped."""
        async with self._turns.setdefault(tenant, asyncio.Lock()):
            async with self._queue:
                worker = await self._next_free()
            try:
                async with asyncio.timeout(self._wall_seconds):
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
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._returned.wait()
        return self._returned.is_set()

    async def _grow(self) -> None:
        async with asyncio.timeout(self._wall_seconds):
            worker = await Worker.start()
        self._workers.add(worker)
        self._idle.append(worker)
