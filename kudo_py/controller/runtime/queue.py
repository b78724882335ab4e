"""The Instances that need a look. One place decides when each gets it."""

import asyncio
import random
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Coroutine, Hashable, Iterable
from contextlib import suppress

Key = tuple[str, str]
"""An Instance's namespace and name."""

_FIRST_PAUSE, _MAX_PAUSE_SECONDS = 0.25, 30.0
_WORKERS = 48
_SLOW_SECONDS = 5.0


def pause_after(failures: int) -> float:
    """Doubles each time, with jitter so that many Instances do not return together."""
    longest = min(_FIRST_PAUSE * 2.0 ** min(failures, 16), _MAX_PAUSE_SECONDS)
    return random.uniform(longest / 2, longest)


class WorkQueue:
    """Gives a key to one worker at a time. Namespaces take turns, and slow ones block no other.

    A namespace that is being served gets a further worker only while fewer than `workers` are
    busy. One that is not gets its first even so, from a second allowance of that size, in which a
    worker counts only until it proves slow. So a burst over many namespaces stays bounded too.
    """

    def __init__(self, max_per_namespace: int, workers: int = _WORKERS) -> None:
        self._most_per_namespace = max_per_namespace
        self._workers = workers
        self._lines: OrderedDict[str, deque[Key]] = OrderedDict()
        self._wanted: set[Key] = set()
        self._taken: set[Key] = set()
        self._busy: Counter[str] = Counter()
        self._firsts: dict[Key, float] = {}
        """The keys that count against the second allowance, and until when, oldest first."""
        self._failures: dict[Key, int] = {}
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._held: set[Key] = set()
        self._changed = asyncio.Event()
        self._open = True

    def __len__(self) -> int:
        return len(self._wanted)

    def close(self) -> None:
        """Forgets everything and takes nothing more. Its workers must have stopped."""
        self._open = False
        for timer in self._timers.values():
            timer.cancel()
        for state in (self._lines, self._wanted, self._taken, self._busy, self._failures):
            state.clear()
        self._timers.clear()
        self._held.clear()
        self._firsts.clear()

    def reopen(self, keys: Iterable[Key]) -> None:
        self._open = True
        for key in keys:
            self.add(key)

    def add(self, key: Key) -> None:
        if self._open and key not in self._wanted:
            self._wanted.add(key)
            self._line_up(key)

    async def serve_forever(self, work: Callable[[Key], Coroutine[None, None, None]]) -> None:
        """Runs `work` in a task of its own for each key. It must call `done` or `retry`."""
        async with asyncio.TaskGroup() as workers:
            while True:
                workers.create_task(work(await self.take()))

    async def take(self) -> Key:
        while (key := self._next()) is None:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds_until_room()):
                    await self._changed.wait()
        return key

    def done(self, key: Key) -> None:
        self._failures.pop(key, None)
        self._hand_back(key)

    def retry(self, key: Key, not_before: float = 0) -> None:
        """An event cuts the back-off short, but not the `not_before` seconds."""
        self._failures[key] = failures = self._failures.get(key, 0) + 1
        pause = max(pause_after(failures) - not_before, 0)
        self._held.add(key)
        loop = asyncio.get_running_loop()
        self._timers[key] = loop.call_later(not_before, self._let_go, key, pause)
        self._hand_back(key)

    def _let_go(self, key: Key, pause: float) -> None:
        self._held.remove(key)
        self._timers[key] = asyncio.get_running_loop().call_later(pause, self.add, key)
        self._line_up(key)

    def _hand_back(self, key: Key) -> None:
        self._taken.remove(key)
        self._firsts.pop(key, None)
        self._busy -= Counter([key[0]])
        self._line_up(key)
        self._changed.set()

    def _line_up(self, key: Key) -> None:
        if key in self._wanted and key not in self._taken and key not in self._held:
            self._lines.setdefault(key[0], deque()).append(key)
            self._changed.set()

    def _seconds_until_room(self) -> float | None:
        """Until the second allowance has room, or None if it has."""
        if len(self._firsts) < self._workers:
            return None
        return next(iter(self._firsts.values())) - time.monotonic()

    def _has_room_for(self, namespace: str) -> bool:
        busy = self._busy[namespace]
        return not busy or (busy < self._most_per_namespace and len(self._taken) < self._workers)

    def _next(self) -> Key | None:
        now = time.monotonic()
        self._firsts = {key: until for key, until in self._firsts.items() if until > now}
        if len(self._firsts) >= self._workers:
            return None
        if (namespace := next(filter(self._has_room_for, self._lines), None)) is None:
            return None
        line = self._lines.pop(namespace)
        key = line.popleft()
        if line:
            self._lines[namespace] = line
        self._wanted.remove(key)
        self._taken.add(key)
        if not self._busy[namespace]:
            self._firsts[key] = now + _SLOW_SECONDS
        self._busy[namespace] += 1
        if timer := self._timers.pop(key, None):
            timer.cancel()
        return key


class DependencyIndex:
    """Which Instances to wake when something that they have read changes."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._readers: dict[Hashable, set[Key]] = {}
        self._topics: dict[Key, tuple[Hashable, ...]] = {}

    def note(self, key: Key, topic: Hashable) -> None:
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
