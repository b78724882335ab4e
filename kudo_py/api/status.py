"""The status of an Instance, which holds all that the controller needs in order to resume."""

from enum import StrEnum
from operator import attrgetter
from typing import Any, Literal

from kudo_py.api.automation_status import CheckStatus, TriggerStatus
from kudo_py.api.base import Model, Values
from kudo_py.api.certificates import CertificateStatus
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef, PlanStatus
from kudo_py.api.revisions import Revision, RevisionHistoryEntry
from kudo_py.api.runs import Attempt, Request, Run
from kudo_py.api.well_known import RECOVERY_TRIGGER

READY = "Ready"
RECONCILING = "Reconciling"
STALLED = "Stalled"
DRIFTED = "Drifted"
SUSPENDED = "Suspended"
SCHEDULE_BLOCKED = "ScheduleBlocked"
TRIGGER_BLOCKED = "TriggerBlocked"
KIND_SERVED = "KindServed"


Truth = Literal["True", "False", "Unknown"]


class Condition(Model):
    """A standard Kubernetes condition."""

    type: str
    """The condition's name."""
    status: Truth
    """Whether the condition holds."""
    reason: str
    """The reason, as one word."""
    message: str
    """The reason, in human-readable form."""
    last_transition_time: str
    """When `status` last changed."""
    observed_generation: int = 0
    """The generation that the condition describes."""


class EnvironmentBaseline(Model):
    """A workload whose dependencies hash was computed before that hash covered the environment."""

    kind: str
    """The workload's kind."""
    name: str
    """The workload's name."""
    hash: str
    """A hash of what the pods read from the environment and projected volumes. While it is
    unchanged, the dependencies hash omits it, so no pod restarts."""


class FixedValue(Model):
    """The value of an immutable parameter."""

    value: Any = None
    """The value."""
    explicit: bool = False
    """Whether the Instance set the value. If not, it stays even when the default changes."""
    secret: bool = False
    """Whether `value` is only a keyed digest."""


class FailedRun(Model):
    """A failed run of a plan that has not completed since."""

    plan: str
    """The plan's name."""
    number: int
    """The run's number."""
    reason: str
    """Why the run failed, as one word."""
    finished_at: str
    """When the run ended."""
    unfinished_finally: bool = False
    """Whether the plan has failed or been cancelled as a `finally`, which keeps the Instance from
    being ready."""


class ScheduleStatus(Model):
    """The state of a schedule."""

    name: str
    """The schedule's name."""
    plan: str = ""
    """The plan that it runs."""
    cron: str = ""
    """Its cron expression."""
    time_zone: str = ""
    """Its time zone. This is absent for UTC."""
    keep: int = 0
    """How many finished PlanRuns it keeps."""
    suspended: bool = False
    """Whether it is switched off."""
    from_package: bool = False
    """Whether the package declares it, and the Instance has not replaced it."""
    digest: str = ""
    """A digest of the schedule, used to detect edits."""
    next_at: str = ""
    """When the schedule is next due."""
    last_at: str = ""
    """When the schedule last fired."""
    last_plan_run: str = ""
    """The PlanRun that the schedule last created."""
    last_success_at: str = ""
    """When one of its runs last completed."""
    overdue_at: str = ""
    """When it counts as overdue: the second time that it is due after its last success."""
    reason: str = ""
    """Why the schedule cannot fire, as one word."""
    message: str = ""
    """The reason, in human-readable form."""


class ClaimState(StrEnum):
    BOUND = "Bound"
    TERMINATING = "Terminating"
    LOST = "Lost"
    DELETED = "Deleted"
    RELEASED = "Released"


class ClaimStatus(Model):
    """A PersistentVolumeClaim that has been bound, and so may hold data."""

    name: str
    """The claim's name, or `namespace/name` outside the Instance's namespace."""
    uid: str = ""
    """The claim's UID."""
    state: ClaimState = ClaimState.BOUND
    """`Terminating`: the claim is deleted, but a pod still uses it. `Lost`: it or its volume is
    gone, or an empty claim has its name. `Deleted`: it is gone, and no run has needed it since.
    `Released`: a plan or a user has given it up."""
    requested: bool = False
    """Whether a requested plan created the claim, so that the spec does not need it."""
    held_by: tuple[ObjectRef, ...] = ()
    """The pods that use a `Terminating` claim, and their workloads."""

    @property
    def ref(self) -> ObjectRef:
        namespace, _, name = self.name.rpartition("/")
        return ObjectRef(
            api_version="v1", kind="PersistentVolumeClaim", name=name, namespace=namespace
        )

    @property
    def is_wanted(self) -> bool:
        """Whether the Instance has its data, or is waiting for it."""
        return self.state not in (ClaimState.DELETED, ClaimState.RELEASED)


class InstanceStatus(Model):
    """What the controller has done and is doing. Only the controller writes it."""

    observed_generation: int = -1
    """The generation of the Instance that this status describes."""
    conditions: tuple[Condition, ...] = ()
    """`Ready`, `Reconciling` and `Stalled` follow kstatus. The others are `Drifted`, `Suspended`,
    `ScheduleBlocked` and `TriggerBlocked`. `Ready` is always present, and the rest only while
    true."""
    plan_status: dict[str, PlanStatus] = {}
    """The latest run of each plan, with its phases and steps."""
    run: Run | None = None
    """The current or latest run, other than a shared one."""
    shared_runs: tuple[Run, ...] = ()
    """The runs of `shared` plans that are in progress."""
    parked_runs: tuple[Run, ...] = ()
    """The runs that wait for approval, have changed nothing, and have let another run pass."""
    history: tuple[Run, ...] = ()
    """The other runs that have ended, newest first. Only the latest few are kept."""
    failed_runs: tuple[FailedRun, ...] = ()
    """The latest failure of each plan that ran outside the lifecycle, until the plan completes.
    Unlike `history`, later runs of other plans do not push it out."""
    sources: tuple[Run, ...] = ()
    """Older runs, kept while an object is still as they applied it."""
    completed: Revision | None = None
    """The last revision whose plans all completed."""
    revisions: tuple[Revision, ...] = ()
    """The earlier completed revisions, newest first. Only the latest few are kept."""
    attempted: Attempt | None = None
    """The revision in progress, until it completes."""
    trials: tuple[RevisionHistoryEntry, ...] = ()
    """The history of revisions that have not completed, including `attempted`, newest first. Only
    the latest few are kept."""
    engaged: tuple[Revision, ...] = ()
    """The revisions that plans have used since one last completed, oldest first. Each holds only
    its secret and external values, which the application may be using."""
    immutable_parameters: dict[str, FixedValue] = {}
    """The parameter values that can no longer change."""
    generated: Values = {}
    """A keyed digest of each generated value, so that none is generated twice."""
    last_request: Request | None = None
    """The latest `spec.planExecution` request that was accepted, so that it runs only once."""
    spent_requests: tuple[str, ...] = ()
    """Digests of the latest requests with a `uid`, so that reapplying one does not run it again."""
    outputs: Values = {}
    """The values that the Instance publishes, including those that its tasks set."""
    derived_outputs: tuple[str, ...] = ()
    """The outputs that come from a `value` or a child. They are removed when a version drops their
    source."""
    checks: tuple[CheckStatus, ...] = ()
    """The verdict of each of the package's checks."""
    triggers: dict[str, TriggerStatus] = {}
    """The state of each trigger that has fired, or cannot."""
    recovery: TriggerStatus | None = None
    """The state of the package's `recovery`."""
    checked_revision: int = 0
    """The number of the completed revision that `checks`, `triggers` and `recovery` describe."""
    schedules: tuple[ScheduleStatus, ...] = ()
    """The state of each schedule, the Instance's own and its package's."""
    inventory: tuple[InventoryEntry, ...] = ()
    """The objects that the Instance has applied. Deletion uses this list."""
    environment_baselines: tuple[EnvironmentBaseline, ...] | None = None
    """The workloads with an older dependencies hash. This is absent until a run has checked for
    them."""
    claims: tuple[ClaimStatus, ...] = ()
    """The claims that have been bound, including those of StatefulSets."""
    certificates: tuple[CertificateStatus, ...] = ()
    """The certificates that `Certificate` tasks have issued."""
    retained: str = ""
    """The ID of the Secret of retained values that the Instance has read. It writes to no other."""
    first_install: bool | None = None
    """Whether the install began with no data of an earlier Instance. This is absent unless the
    package reads `first_install`."""
    restored_from: str = ""
    """The Instance's original namespace, if it was restored from a backup."""

    def condition(self, kind: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == kind), None)

    @property
    def all_triggers(self) -> dict[str, TriggerStatus]:
        """The state of each trigger, with `recovery` among them."""
        return self.triggers | ({RECOVERY_TRIGGER: self.recovery} if self.recovery else {})

    @property
    def active_run(self) -> Run | None:
        """The run in progress that excludes others, if any."""
        return self.run if self.run and not self.run.status.terminal else None

    @property
    def active_runs(self) -> tuple[Run, ...]:
        """Every run that has not ended: `active_run`, then the shared and the parked ones."""
        others = self.shared_runs + self.parked_runs
        return (run, *others) if (run := self.active_run) else others

    @property
    def runs(self) -> tuple[Run, ...]:
        """Every recorded run, the last to start first."""
        runs = filter(None, (self.run, *self.shared_runs, *self.parked_runs, *self.history))
        return tuple(sorted(runs, key=attrgetter("number"), reverse=True))
