"""Whether the watches that everything depends on are alive. Knowing costs no request."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FAILING_SECONDS = 30
_LAG_SECONDS = 120


class Vitals:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failing_since: list[float] = []
        self._seen = self._expected = 0
        self._expected_since = 0.0

    @contextmanager
    def watch_failing(self) -> Iterator[None]:
        self._failing_since.append(since := self._clock())
        try:
            yield
        finally:
            self._failing_since.remove(since)

    def expect_version(self, version: int) -> None:
        """A watch that is connected but stuck shows by not echoing our own writes."""
        if self._seen >= self._expected:
            self._expected, self._expected_since = version, self._clock()

    def saw_version(self, version: int) -> None:
        self._seen = max(self._seen, version)

    def problem(self) -> str:
        now = self._clock()
        if self._failing_since and now - self._failing_since[0] > _FAILING_SECONDS:
            return f"A watch has been failing for more than {_FAILING_SECONDS} seconds."
        if self._seen < self._expected and now - self._expected_since > _LAG_SECONDS:
            return f"The watch of Instances is more than {_LAG_SECONDS} seconds behind."
        return ""
