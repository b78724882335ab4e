"""The status models that record runs."""

from enum import StrEnum

from pydantic import Field

from kudo_py.api.base import Model, Values
from kudo_py.api.plans import Concurrency
from kudo_py.api.progress import State
from kudo_py.api.revisions import Revision


class Cause(StrEnum):
    """The reason why a run started."""

    INSTALL = "Install"
    UPDATE = "Update"
    UPGRADE = "Upgrade"
    REQUEST = "Request"
    FAILURE = "Failure"
    ROLLBACK = "Rollback"
    FINALLY = "Finally"
    TRIGGER = "Trigger"
    RECOVERY = "Recovery"
    DELETION = "Deletion"

    @property
    def lifecycle(self) -> bool:
        """Whether the run brings the application to its spec."""
        return self in (Cause.INSTALL, Cause.UPDATE, Cause.UPGRADE)

    @property
    def follow_up(self) -> bool:
        """Whether the run is another run's `onFailure` or `finally`."""
        return self in (Cause.FAILURE, Cause.ROLLBACK, Cause.FINALLY)


class Failure(Model):
    """How a run failed, as its `onFailure` and `finally` plans see it."""

    step: str = ""
    """The step at which the run ended, if it had reached one."""
    reason: str = ""
    """Why the run failed, as one word."""
    message: str = ""
    """The reason, in human-readable form."""


class Run(Model):
    """One run of a plan."""

    number: int
    """The run's number within the Instance, from 1."""
    uid: str
    """The run's ID, also found in `planStatus` and on the objects that it applied."""
    plan: str
    """The plan's name."""
    cause: Cause
    """Why the run started."""
    status: State
    """`IN_PROGRESS`, `COMPLETE` or `FATAL_ERROR`."""
    generation: int
    """The Instance's generation when the run started."""
    operator_version: str
    """The OperatorVersion that the plan came from."""
    digest: str
    """The digest of the run's revision."""
    started_at: str
    """When the run started."""
    finished_at: str = ""
    """When the run ended."""
    reason: str = ""
    """Why the run failed, as one word: `Superseded`, `Preempted`, `Cancelled` or the kind of
    error."""
    message: str = ""
    """The reason, in human-readable form."""
    failed_step: str = ""
    """The step at which the run failed."""
    concurrency: Concurrency = "exclusive"
    """The plan's `concurrency`."""
    plan_run: str = ""
    """The PlanRun that requested the run."""
    inputs: Values = {}
    """The value of each of the plan's inputs."""
    secret_inputs: tuple[str, ...] = ()
    """The inputs shown only as a keyed digest."""
    previous: str = ""
    """The digest of the last completed revision when the run started."""
    revision: Revision | None = None
    """The revision that a non-lifecycle run uses, even if the spec changes."""
    yields: bool = False
    """Whether a newer spec supersedes a non-lifecycle run instead of waiting."""
    timeout: str | None = None
    """What the Jinja in the plan's `timeout` gave, once it has been evaluated."""
    deadline: str = ""
    """When the run times out."""
    paused_at: str = ""
    """When the run was paused. Paused time does not count towards a timeout."""
    cancelled_at: str = ""
    """When the run was cancelled. This is set while its Jobs and commands stop."""
    stuck_since: str = ""
    """Since when the run has been held up by an error, or by a pod that cannot run."""
    changed_nothing: bool = False
    """Whether the run has had no effect so far, so that others may pass while it awaits
    approval."""
    on_failure: tuple[str, ...] = ()
    """The `onFailure` plans that have yet to end."""
    finally_plan: str = Field("", alias="finally")
    """The `finally` plan, until that has ended."""
    follows: int = 0
    """The number of the run whose `onFailure` or `finally` this is."""
    failure: Failure | None = None
    """How that run failed, if it did."""
    lookups: bool = False
    """Whether the chart called `lookup`, so that only the render cache can repeat it."""

    @property
    def resumes_if_preempted(self) -> bool:
        return self.cause.lifecycle or bool(self.follows)

    @property
    def next_follow_up(self) -> str:
        """The `onFailure` or `finally` plan that is next or running, once this run has ended."""
        return (*self.on_failure, self.finally_plan)[0] if self.status.terminal else ""


class Attempt(Model):
    """The progress towards a revision that has not completed."""

    digest: str
    """The digest of the revision being attempted."""
    cause: Cause
    """`Install`, `Update` or `Upgrade`."""
    remaining: tuple[str, ...] = ()
    """The plans still to complete. The first is running or has failed."""
    failure: str = ""
    """Why the first remaining plan failed."""
    unsettled: tuple[str, ...] = ()
    """The plans that worked on objects since the last completed revision. They run again for any
    later spec, even one that returns to that revision."""
    only_preflight: bool = False
    """Whether those plans got no further than their `preflight` steps."""
    upgrading: bool = False
    """Whether those plans included an upgrade."""
    done: tuple[str, ...] = ()
    """The plans that have completed for this revision."""
    rolled_back: bool = False
    """Whether the cluster has since been rolled back to the last completed revision."""
    reopened: bool = False
    """Whether a retry has been requested."""


class Request(Model):
    """A request from `spec.planExecution`."""

    plan_name: str
    """The requested plan."""
    uid: str = ""
    """The request's `uid`."""
    run: int
    """The number of the request's run."""
    stale_status: str = ""
    """A final `status` that the request had before its run started, and that cancels nothing."""
