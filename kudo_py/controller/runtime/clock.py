"""The wall clock, and timers that queue an Instance at a given time."""

import asyncio
import heapq
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kudo_py.controller.runtime.queue import Key, WorkQueue

# The wall clock can jump, and the loop's timers would not know.
_MAX_SLEEP_SECONDS = 1.0


def seconds() -> float:
    return time.time()


def now() -> datetime:
    return datetime.fromtimestamp(seconds(), UTC)


async def sleep(length: timedelta) -> None:
    """Sleep by the wall clock. If that is put back, start again and do not wait for it."""
    start = now()
    while (present := now()) < start + length:
        start = min(start, present)
        await asyncio.sleep(_MAX_SLEEP_SECONDS)


class RequeueTimers:
    """The timers that requeue Instances. Each has at most one, which each reconcile sets again."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._times: dict[Key, float] = {}
        self._heap: list[tuple[float, Key]] = []
        self._changed = asyncio.Event()
        self._latest = seconds()

    def set(self, key: Key, moment: datetime) -> None:
        """Queue the key at that moment, unless it has an earlier timer."""
        at, self._latest = moment.timestamp(), max(self._latest, seconds())
        if at < self._times.get(key, at + 1):
            self._times[key] = at
            heapq.heappush(self._heap, (at, key))
            self._changed.set()
        if len(self._heap) > 2 * len(self._times) + 100:
            self._heap = sorted((at, key) for key, at in self._times.items())

    def clear(self, key: Key) -> None:
        self._times.pop(key, None)

    async def run_forever(self) -> None:
        while True:
            # Timers that were set by a clock which has since been put back may be far too late.
            if seconds() < self._latest - _MAX_SLEEP_SECONDS:
                for key in self._times:
                    self._queue.add(key)
            self._latest = seconds()
            while self._heap and self._heap[0][0] <= seconds():
                at, key = heapq.heappop(self._heap)
                if self._times.get(key) == at:
                    del self._times[key]
                    self._queue.add(key)
            self._changed.clear()
            pause = min(self._heap[0][0] - seconds(), _MAX_SLEEP_SECONDS) if self._heap else None
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._changed.wait()
