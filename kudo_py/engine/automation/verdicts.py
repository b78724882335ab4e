"""What an expression of a check or a trigger has come to, and for how long."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Unusable:
    """An expression gave no value that can be used. That is neither true nor false."""

    message: str


Verdict = bool | Unusable | None
"""None means that it is not known yet, since a pod has not been asked."""


@dataclass(frozen=True)
class Stopwatch:
    """How long something has held without a break. Time in which it is unknown does not count.

    It is kept in memory, so a controller counts only what it has seen itself.
    """

    since: datetime | None = None
    paused_at: datetime | None = None

    def after(self, holds: bool | None, now: datetime) -> "Stopwatch":
        """Return the stopwatch after this observation."""
        if holds is False or self.since is None:
            return Stopwatch(now if holds else None)
        if holds is None:
            return Stopwatch(self.since, self.paused_at or now)
        pause = max(now - (self.paused_at or now), timedelta(0))
        return Stopwatch(min(self.since + pause, now))  # The clock may have been put back.

    def reaches(self, length: timedelta) -> datetime | None:
        """Return when it will have run this long, or None if it is not running."""
        return self.since + length if self.since and not self.paused_at else None
