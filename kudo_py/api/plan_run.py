"""The PlanRun resource."""

from pydantic import Field

from kudo_py.api.base import Model, Resource, Values
from kudo_py.api.progress import PhaseStatus, State
from kudo_py.api.status import Condition


class PlanRunSpec(Model):
    """The plan to run. Only `approved`, `instanceUID` and `cancel` can be changed."""

    instance: str
    """The name of an Instance in the same namespace."""
    plan: str
    """The name of one of the Instance's plans."""
    inputs: Values = {}
    """Values for the plan's inputs, each as YAML or as a string of YAML."""
    retry_of: str = ""
    """The `uid` of a failed run of this plan, to resume from the step that failed."""
    approved: tuple[str, ...] = ()
    """The names of the steps that are approved."""
    instance_uid: str = Field("", alias="instanceUID")
    """`approved` counts only if this is the Instance's UID, so a PlanRun that Git recreates for a
    new Instance of the same name needs approval again."""
    cancel: bool = False
    """Set this to end the run, or to keep it from starting."""


class PlanRunStatus(Model):
    """The state of the run. Only the controller writes it."""

    observed_generation: int = -1
    """The generation of the PlanRun that this status describes."""
    conditions: tuple[Condition, ...] = ()
    """`Ready` is true once the run has completed, `Reconciling` until it ends, and `Stalled` if it
    has failed."""
    status: State | None = None
    """`PENDING`, `IN_PROGRESS`, `COMPLETE` or `FATAL_ERROR`."""
    reason: str = ""
    """Why the run waits or failed, as one word."""
    message: str = ""
    """The reason, in human-readable form."""
    run: int = 0
    """The run's number within the Instance."""
    started_at: str = ""
    """When the run started."""
    finished_at: str = ""
    """When the run ended."""
    phases: tuple[PhaseStatus, ...] = ()
    """The state of each phase."""
    outputs: Values = {}
    """The Instance's outputs when the run ended."""


class PlanRun(Resource):
    """A PlanRun requests one run of a plan, such as a backup. It runs once, however often it is
    applied, and after the PlanRuns that were created before it."""

    KIND = "PlanRun"
    PLURAL = "planruns"

    spec: PlanRunSpec
    status: PlanRunStatus = PlanRunStatus()

    @property
    def has_ended(self) -> bool:
        return self.status.status is not None and self.status.status.terminal
