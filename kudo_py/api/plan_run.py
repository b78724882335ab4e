"""The PlanRun resource."""

from pydantic import Field

from kudo_py.api.base import Model, Resource, Values
from kudo_py.api.progress import PhaseStatus, State
from kudo_py.api.status import Condition


class PlanRunSpec(Model):
    """What to run. Only `approved`, `instanceUID` and `cancel` can change."""

    instance: str
    """The name of an Instance in the same namespace."""
    plan: str
    """The name of one of its plans."""
    inputs: Values = {}
    """Values for the plan's inputs: natural YAML, or that YAML as a string."""
    retry_of: str = ""
    """The `uid` of a failed run of this plan, to go on from the step where it failed."""
    approved: tuple[str, ...] = ()
    """The names of the steps that may go ahead, of those that ask for approval."""
    instance_uid: str = Field("", alias="instanceUID")
    """`approved` counts only if this is the Instance's UID. So a request that Git creates again
    for a new Instance of the same name waits again."""
    cancel: bool = False
    """Ends the run, or keeps it from starting."""


class PlanRunStatus(Model):
    """What became of the request. Only the controller writes it."""

    observed_generation: int = -1
    """The generation of the PlanRun that this status describes."""
    conditions: tuple[Condition, ...] = ()
    """`Ready` is true once it has completed. It is `Reconciling` until it ends, and `Stalled` if
    it has failed."""
    status: State | None = None
    """`PENDING`, `IN_PROGRESS`, `COMPLETE` or `FATAL_ERROR`."""
    reason: str = ""
    """Why it waits or has failed, as one word."""
    message: str = ""
    """The same, for people."""
    run: int = 0
    """Its number among the Instance's runs."""
    started_at: str = ""
    """When it started."""
    finished_at: str = ""
    """When it ended."""
    phases: tuple[PhaseStatus, ...] = ()
    """Its phases and steps."""
    outputs: Values = {}
    """The Instance's outputs when it ended."""


class PlanRun(Resource):
    """A PlanRun asks for one run of a plan, such as a backup. It runs once, after those that were
    created before it, however often it is applied."""

    KIND = "PlanRun"
    PLURAL = "planruns"

    spec: PlanRunSpec
    status: PlanRunStatus = PlanRunStatus()

    @property
    def has_ended(self) -> bool:
        return self.status.status is not None and self.status.status.terminal
