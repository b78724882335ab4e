"""The latest results of an Instance's probes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Reason(StrEnum):
    """Why a probe has no result."""

    NOT_ASKED = "NotAsked"
    NOT_RUNNING = "NotRunning"
    FORBIDDEN = "Forbidden"
    CANNOT_START = "CannotStart"
    FAILED = "CommandFailed"
    TIMED_OUT = "TimedOut"
    DISCONNECTED = "Disconnected"
    WRONG_TYPE = "WrongType"
    TOO_MUCH_OUTPUT = "TooMuchOutput"
    INVALID = "InvalidProbe"


@dataclass(frozen=True, slots=True)
class Result:
    """What one pod has answered, or why it has not."""

    value: Any = field(default=None, repr=False)
    reason: Reason | None = None
    message: str = field(default="", compare=False)
    """The reason in words, without secret values. A change in it alone is no new result."""


NOT_ASKED = Result(reason=Reason.NOT_ASKED, message="it has not been asked yet")


@dataclass(frozen=True)
class ProbeResult:
    """The results of one probe, by pod name."""

    pods: Mapping[str, Result] = field(default_factory=dict)
    problem: Result | None = None
    """Why the probe as a whole does not run. It then has no pods."""

    @property
    def values(self) -> dict[str, Any]:
        return {pod: result.value for pod, result in self.pods.items()}

    @property
    def is_asked(self) -> bool:
        """Whether every pod has been asked. Until then, a missing value is no failure."""
        results = (self.problem, *self.pods.values())
        return not any(each and each.reason is Reason.NOT_ASKED for each in results)

    def missing(self) -> Iterator[tuple[str, Result]]:
        """Yield each pod that has no value, or "" for the whole probe, with the reason."""
        if self.problem:
            yield "", self.problem
        yield from ((pod, result) for pod, result in self.pods.items() if result.reason)


@dataclass(frozen=True)
class ProbeResults:
    """The results of all the probes of the revision that an Instance runs, by probe name."""

    by_probe: Mapping[str, ProbeResult] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, dict[str, Any]]:
        """The variable `probes`, in which each pod maps to its latest result or to None."""
        return {name: probe.values for name, probe in self.by_probe.items()}

    @property
    def unasked(self) -> frozenset[str]:
        """The probes that have a pod still to ask."""
        return frozenset(name for name, probe in self.by_probe.items() if not probe.is_asked)
