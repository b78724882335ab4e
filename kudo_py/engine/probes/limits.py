"""Bounds on what the probes of one Instance may cost the controller and the pods."""

from dataclasses import dataclass

from kudo_py.engine.probes.rendered import Query

MAX_PODS = 100
"""For all probes together. A pod counts once for each probe that selects it."""
MAX_POLLS_PER_SECOND = 10
MAX_RESULT_BYTES = 16 * 1024
MAX_BYTES_PER_SECOND = 16 * 1024
MAX_HANGING = 4

_MIN_BYTES_PER_WRITE = 256
_BURST_BYTES = 10 * MAX_BYTES_PER_SECOND
_DISCARDED_BYTES_PER_SECOND = 256 * 1024
_PAUSES = (0, 15, 60, 3600)
_PAUSES_FOR_A_SILENT_STREAM = (60, 3600)


@dataclass(frozen=True)
class Load:
    """What some probes ask for."""

    pods: int = 0
    polls_per_second: float = 0

    def plus(self, query: Query, pods: int) -> "Load":
        polls = 0 if query.stream else pods / query.every
        return Load(self.pods + pods, self.polls_per_second + polls)

    @property
    def problem(self) -> str:
        """Why the probe that was added last may not run, if so."""
        if self.pods > MAX_PODS:
            return (
                f"with it, the probes would ask {self.pods} pods, and the limit is {MAX_PODS}. "
                "Narrow its `selector`, or have one probe print several facts."
            )
        if round(self.polls_per_second, 6) > MAX_POLLS_PER_SECOND:
            return (
                f"with it, the probes would poll {self.polls_per_second:.3g} times a second, and "
                f"the limit is {MAX_POLLS_PER_SECOND}. Raise its `every`, or use `stream: true`."
            )
        return ""


def pause_while_hanging(commands: int, *, is_silent_stream: bool) -> float:
    """Return the seconds from a timeout to the next start, while this many commands may hang.

    Kubernetes cannot end a command, so only starting fewer keeps them from piling up.
    """
    pauses = _PAUSES_FOR_A_SILENT_STREAM if is_silent_stream else _PAUSES
    return pauses[min(commands, len(pauses)) - 1]


class OutputBudget:
    """A token bucket for what one command prints."""

    def __init__(self, now: float) -> None:
        self._bytes, self._updated = float(_BURST_BYTES), now
        self.is_exceeded = False
        """Whether the command floods. It stays set until the backlog has been read."""

    def spend(self, size: int, now: float) -> float:
        """Count one write, and return the seconds to wait before reading the next."""
        earned = (now - self._updated) * MAX_BYTES_PER_SECOND
        left = min(self._bytes + earned, _BURST_BYTES) - max(size, _MIN_BYTES_PER_WRITE)
        self._bytes, self._updated = max(left, 0), now
        self.is_exceeded = left < (MAX_BYTES_PER_SECOND if self.is_exceeded else 0)
        if not self.is_exceeded:
            return 0
        return max(_MIN_BYTES_PER_WRITE / MAX_BYTES_PER_SECOND, size / _DISCARDED_BYTES_PER_SECOND)
