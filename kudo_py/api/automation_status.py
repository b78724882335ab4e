"""The status models of checks and triggers."""

from enum import StrEnum

from kudo_py.api.base import Model


class CheckState(StrEnum):
    PENDING = "Pending"
    PASSED = "Passed"
    FAILED = "Failed"
    ERROR = "Error"

    @property
    def is_failing(self) -> bool:
        return self in (CheckState.FAILED, CheckState.ERROR)


class CheckStatus(Model):
    """The verdict of a check. It is written only when `state` changes."""

    name: str
    """The check's name."""
    state: CheckState
    """`Pending` until the first verdict for the completed revision, then `Passed` or `Failed`, or
    `Error` if `ok` cannot be evaluated."""
    message: str = ""
    """The check's message when it began to fail, or the error."""
    since: str = ""
    """When the state began."""


class TriggerStatus(Model):
    """The state of a trigger, or of `recovery`."""

    firings: int = 0
    """How often it has fired. Its PlanRuns have this number in their names."""
    plan_run: str = ""
    """Its PlanRun, until that has ended."""
    runs: int = 0
    """The number of runs in a row that have not helped so far."""
    last_fired_at: str = ""
    """When it last fired."""
    last_ended_at: str = ""
    """When the latest run ended."""
    exhausted: bool = False
    """Whether the limit is reached, so that a person must act."""
    reason: str = ""
    """Why it cannot fire, as one word."""
    message: str = ""
    """The reason, in human-readable form."""
