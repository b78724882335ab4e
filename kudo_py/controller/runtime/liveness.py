"""Whether the watches that everything depends on are alive.

A restart cannot cure an outage of the API server, so trouble counts only while that answers.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

_FAILING_SECONDS = 30
_LAG_SECONDS = 120
# A refused watch tries again within half of this, so a longer silence means that it works.
_RECOVERED_SECONDS = 15
_PROBE_SECONDS = 3


class Liveness:
    """Collects the failures of watches, for the liveness probe."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failing_since: list[float] = []
        self._refusals: dict[str, tuple[float, float]] = {}
        self._seen = self._expected = 0
        self._expected_since = 0.0
        self._outage_at = -math.inf

    @contextmanager
    def watch_failing(self) -> Iterator[None]:
        """Record that a kopf watch fails during this block. kopf does not say why."""
        self._failing_since.append(since := self._clock())
        try:
            yield
        finally:
            self._failing_since.remove(since)

    def watch_broke(self, subject: str, error: KudoError) -> None:
        """Record a failed try of one of our own watches, which do not say when they recover."""
        if isinstance(error, ApiError) and error.outage:
            return
        now = self._clock()
        first, last = self._refusals.get(subject, (now, now))
        self._refusals[subject] = first if now - last < _RECOVERED_SECONDS else now, now

    def expect_version(self, version: int) -> None:
        """Record a write of ours. A watch that is connected but stuck will not deliver it."""
        if self._seen >= self._expected:
            self._expected, self._expected_since = version, self._clock()

    def saw_version(self, version: int) -> None:
        self._seen = max(self._seen, version)

    def saw_outage(self) -> None:
        self._outage_at = self._clock()

    async def detect_outages(self, request: Callable[[], Awaitable[object]]) -> None:
        """Probe the API server with `request` whenever a watch is failing, until cancelled."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            lasting = any(end - start > _PROBE_SECONDS for start, end, _, _ in self._failures())
            if lasting and not await _is_answered(request):
                self.saw_outage()

    def problem(self) -> str:
        """Return why the process should be restarted, or "" if it is healthy."""
        for start, end, limit, text in self._failures():
            if end - max(start, self._outage_at) > limit:
                return f"{text} for more than {limit} seconds."
        return ""

    def _failures(self) -> Iterator[tuple[float, float, int, str]]:
        """Yield when each failure began and was last seen, how long it may last, and its text."""
        now = self._clock()
        for subject, (first, last) in self._refusals.items():
            if now - last < _RECOVERED_SECONDS:
                yield first, last, _FAILING_SECONDS, f"The watch of {subject} has been refused"
        if self._failing_since:
            text = "The watch of Instances or OperatorVersions has been failing"
            yield self._failing_since[0], now, _FAILING_SECONDS, text
        if self._seen < self._expected:
            yield self._expected_since, now, _LAG_SECONDS, "The watch of Instances has been behind"


async def _is_answered(request: Callable[[], Awaitable[object]]) -> bool:
    try:
        async with asyncio.timeout(2 * _PROBE_SECONDS):
            await request()
    except TimeoutError:
        return False
    except KudoError as error:
        return not (isinstance(error, ApiError) and error.outage)
    return True
