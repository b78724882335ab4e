"""The interface of a source of runs: what it is told, and what it may answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.plans import Concurrency
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.runs.starting import RunRequest, concurrency_of
from kudo_py.engine.spec.desired_state import Blocker, DesiredState


@dataclass(frozen=True)
class Confirmed:
    """The queued PlanRuns whose triggers have been found to hold."""

    uids: frozenset[str] = frozenset()
    after: frozenset[int] = frozenset()
    """The ended runs that the evidence is newer than. See `triggered_runs.disturbances`."""


@dataclass(frozen=True)
class DecisionInputs:
    """What a decision knows besides the Instance itself."""

    desired: DesiredState | Blocker | None
    """What the spec asks for, or why that cannot be known.

    For a deleted Instance it is what the cleanup plan runs with: a blocker while that waits for
    its values, and None if it cannot run.
    """
    installed: DesiredState | None = None
    """The last completed revision."""
    pinned: Sequence[DesiredState] = ()
    """The revisions that the active runs carry."""
    plan_runs: Sequence[PlanRun] = ()
    confirmed: Confirmed = field(default_factory=Confirmed)
    still_running: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The Jobs and commands that must stop before a cancelled run ends, by the run's UID."""


@dataclass(frozen=True)
class Proposal:
    """A run that should start once the active runs allow it."""

    request: RunRequest
    target: DesiredState
    status: InstanceStatus
    """The status to start it from, with whatever its source records about the start."""

    @property
    def concurrency(self) -> Concurrency:
        return concurrency_of(self.request, self.target)


@dataclass(frozen=True)
class Hold:
    """An answer that overrules the sources of lower priority."""


RunSource = Callable[[Instance, DecisionInputs, datetime], Iterable[Proposal | Hold]]
"""One way in which runs come to start: a pure function that yields them, most urgent first."""
