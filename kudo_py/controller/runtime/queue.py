"""The work queue, which decides when each key is reconciled, and the index of what queues it."""

import asyncio
import random
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Hashable, Iterable
from contextlib import suppress

Key = tuple[str, str]
"""A namespace and a name, most often an Instance's."""

_FIRST_PAUSE, _MAX_PAUSE_SECONDS = 0.25, 30.0
_WORKERS = 48
_SLOW_SECONDS = 5.0


def pause_after(failures: int) -> float:
    """Return a back-off that doubles with jitter so that keys do not return together."""
    longest = min(_FIRST_PAUSE * 2.0 ** min(failures, 16), _MAX_PAUSE_SECONDS)
    return random.uniform(longest / 2, longest)


class WorkQueue:
    """Gives a key to one worker at a time. Namespaces take turns, and slow ones block no other.

    A namespace that is being served gets a further worker only while fewer than `workers` are
    busy. One that is not gets its first even so, from a second allowance of that size, in which a
    worker counts only until it proves slow. So a burst over many namespaces stays bounded too.
    """

    def __init__(self, max_per_namespace: int, workers: int = _WORKERS) -> None:
        self._max_per_namespace = max_per_namespace
        self._workers = workers
        self._by_namespace: OrderedDict[str, deque[Key]] = OrderedDict()
        self._pending: set[Key] = set()
        self._processing: set[Key] = set()
        self._busy: Counter[str] = Counter()
        self._first_workers: dict[Key, float] = {}
        """The keys that count against the second allowance, and until when, oldest first."""
        self._failures: dict[Key, int] = {}
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._delayed: set[Key] = set()
        self._changed = asyncio.Event()
        self._open = True

    def __len__(self) -> int:
        return len(self._pending)

    def close(self) -> None:
        """Forget every key and accept no more. Its workers must have stopped."""
        self._open = False
        for timer in self._timers.values():
            timer.cancel()
        for state in (
            self._by_namespace,
            self._pending,
            self._processing,
            self._busy,
            self._failures,
        ):
            state.clear()
        self._timers.clear()
        self._delayed.clear()
        self._first_workers.clear()

    def reopen(self, keys: Iterable[Key]) -> None:
        self._open = True
        for key in keys:
            self.add(key)

    def add(self, key: Key) -> None:
        if self._open and key not in self._pending:
            self._pending.add(key)
            self._enqueue_if_ready(key)

    async def take(self) -> Key:
        """Wait for a key to work on. The caller must pass it to `done` or `retry`."""
        while (key := self._next()) is None:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds_until_room()):
                    await self._changed.wait()
        return key

    def done(self, key: Key) -> None:
        self._failures.pop(key, None)
        self._release(key)

    def retry(self, key: Key, not_before: float = 0) -> None:
        """Queue the key again after a back-off, which an event cuts short, but not `not_before`."""
        self._failures[key] = failures = self._failures.get(key, 0) + 1
        pause = max(pause_after(failures) - not_before, 0)
        self._delayed.add(key)
        loop = asyncio.get_running_loop()
        self._timers[key] = loop.call_later(not_before, self._end_delay, key, pause)
        self._release(key)

    def _end_delay(self, key: Key, pause: float) -> None:
        self._delayed.remove(key)
        self._timers[key] = asyncio.get_running_loop().call_later(pause, self.add, key)
        self._enqueue_if_ready(key)

    def _release(self, key: Key) -> None:
        self._processing.remove(key)
        self._first_workers.pop(key, None)
        self._busy -= Counter([key[0]])
        self._enqueue_if_ready(key)
        self._changed.set()

    def _enqueue_if_ready(self, key: Key) -> None:
        if key in self._pending and key not in self._processing and key not in self._delayed:
            self._by_namespace.setdefault(key[0], deque()).append(key)
            self._changed.set()

    def _seconds_until_room(self) -> float | None:
        """Return the time until the second allowance has room, or None if it has."""
        if len(self._first_workers) < self._workers:
            return None
        return next(iter(self._first_workers.values())) - time.monotonic()

    def _has_room_for(self, namespace: str) -> bool:
        busy = self._busy[namespace]
        return not busy or (
            busy < self._max_per_namespace and len(self._processing) < self._workers
        )

    def _next(self) -> Key | None:
        now = time.monotonic()
        self._first_workers = {
            key: until for key, until in self._first_workers.items() if until > now
        }
        if len(self._first_workers) >= self._workers:
            return None
        if (namespace := next(filter(self._has_room_for, self._by_namespace), None)) is None:
            return None
        keys = self._by_namespace.pop(namespace)
        key = keys.popleft()
        if keys:
            self._by_namespace[namespace] = keys
        self._pending.remove(key)
        self._processing.add(key)
        if not self._busy[namespace]:
            self._first_workers[key] = now + _SLOW_SECONDS
        self._busy[namespace] += 1
        if timer := self._timers.pop(key, None):
            timer.cancel()
        return key


class DependencyIndex:
    """Which keys to queue when something that they have read changes."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._readers: dict[Hashable, set[Key]] = {}
        self._topics: dict[Key, tuple[Hashable, ...]] = {}

    def add(self, key: Key, topic: Hashable) -> None:
        """Record that the key's reconcile has read this topic."""
        if key not in (readers := self._readers.setdefault(topic, set())):
            readers.add(key)
            self._topics[key] = (*self._topics.get(key, ()), topic)

    def forget(self, key: Key) -> None:
        for topic in self._topics.pop(key, ()):
            self._readers[topic].remove(key)
            if not self._readers[topic]:
                del self._readers[topic]

    def has_readers(self, topic: Hashable) -> bool:
        return topic in self._readers

    def notify(self, topic: Hashable) -> None:
        for key in self._readers.get(topic, ()):
            self._queue.add(key)
