"""The interface of a source of runs: what it is told, and what it may answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import Blocker, DesiredState


@dataclass(frozen=True)
class DecisionInputs:
    """What a decision knows besides the Instance itself."""

    desired: DesiredState | Blocker | None
    """What the spec asks for, or why that cannot be known.

    For a deleted Instance it is what the cleanup plan runs with: a blocker while that waits for
    its values, and None if it cannot run. With a `failure` it is what the failed run ran with.
    """
    installed: DesiredState | None = None
    """The last completed revision. It is needed only when a request is waiting."""
    pinned: DesiredState | None = None
    """The revision that the active run carries, if it has one."""
    plan_runs: Sequence[PlanRun] = ()
    still_running: Sequence[str] = ()
    """The Jobs and commands that must stop before a cancelled run ends."""
    failure: Failed | None = None
    """Why the active run has just failed, if it has."""
    health_is_current: bool = False
    """Whether this reconcile has brought the conditions up to date."""


@dataclass(frozen=True)
class Proposal:
    """A run to start."""

    request: RunRequest
    target: DesiredState
    status: InstanceStatus
    """The status to start it from, with whatever its source records about the start."""


@dataclass(frozen=True)
class Hold:
    """A decision to start nothing, which also overrules the sources of lower priority."""

    status: InstanceStatus
    """The status, with whatever the source records about that."""


@dataclass(frozen=True)
class RunSource:
    """One way in which runs come to start. Its functions are pure."""

    propose: Callable[[Instance, DecisionInputs, datetime], Proposal | Hold | None]
    """Asked only when no run is active. None leaves the decision to the next source."""
    due_at: Callable[[Instance, DesiredState], datetime | None] | None = None
    """When a source that waits will act, if the Instance stays as it is."""
