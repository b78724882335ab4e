"""The status of an Instance: all that the controller needs in order to resume."""

from enum import StrEnum
from typing import Any, Literal

from kudo_py.api.base import Model, Values
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef, PlanStatus, State

READY = "Ready"
RECONCILING = "Reconciling"
STALLED = "Stalled"
DRIFTED = "Drifted"
SUSPENDED = "Suspended"
SCHEDULE_BLOCKED = "ScheduleBlocked"
KIND_SERVED = "KindServed"


Truth = Literal["True", "False", "Unknown"]


class Cause(StrEnum):
    INSTALL = "Install"
    UPDATE = "Update"
    UPGRADE = "Upgrade"
    REQUEST = "Request"
    FAILURE = "Failure"
    ROLLBACK = "Rollback"
    RECOVERY = "Recovery"
    DELETION = "Deletion"

    @property
    def lifecycle(self) -> bool:
        """Whether the run brings the application to its spec."""
        return self in (Cause.INSTALL, Cause.UPDATE, Cause.UPGRADE)


class Condition(Model):
    """A standard Kubernetes condition."""

    type: str
    """What it is about."""
    status: Truth
    """Whether it holds."""
    reason: str
    """Why, as one word for programs."""
    message: str
    """Why, for people."""
    last_transition_time: str
    """When `status` last changed."""
    observed_generation: int = 0
    """The generation of the object that it describes."""


class Edit(Model):
    """Where a revision came from."""

    number: int
    """Counts the specs taken up since one last completed, from 1."""
    manager: str = ""
    """The field manager that wrote it. Empty if that is not known, or if what changed was a
    Secret, an output or the OperatorVersion."""
    time: str
    """When it was written, or else noticed."""
    plans: tuple[str, ...] = ()
    """The plans that it needed."""


class Revision(Model):
    """A spec, resolved against its OperatorVersion."""

    digest: str
    """A digest of the next four fields."""
    namespace: str
    """The namespace of the OperatorVersion."""
    operator_version: str
    """The name of the OperatorVersion."""
    content: str
    """A digest of the OperatorVersion's spec."""
    parameters: Values = {}
    """The value of every parameter, defaults included."""
    explicit: tuple[str, ...] = ()
    """The parameters that the Instance set itself."""
    secret: tuple[str, ...] = ()
    """The parameters of which only a keyed digest is shown."""
    number: int = 0
    """Counts the specs that have completed, from 1."""
    completed_at: str = ""
    """When it completed."""
    edit: Edit | None = None

    @property
    def operator_version_key(self) -> tuple[str, str]:
        return self.namespace, self.operator_version


class RevisionOutcome(StrEnum):
    FAILED = "Failed"
    ROLLED_BACK = "RolledBack"
    SUPERSEDED = "Superseded"
    NO_PLAN_NEEDED = "NoPlanNeeded"


class RevisionHistoryEntry(Model):
    """A spec that has not completed."""

    after: int
    """The number of the revision that had completed last, or 0."""
    revision: Revision
    """With only the parameters that differ from that one's."""
    outcome: RevisionOutcome | None = None
    """What became of it. Absent while it is the one `attempted`."""
    message: str = ""
    """Why it failed."""
    changed_objects: bool | None = None
    """Whether its plans have changed objects, and no rollback has undone that. Absent if that was
    not recorded."""


class EnvironmentBaseline(Model):
    """A workload whose dependencies hash dates from before the hash covered the environment."""

    kind: str
    """Its kind."""
    name: str
    """Its name."""
    hash: str
    """A hash of what its pods read from the environment and from projected volumes. While that
    stays the same it is left out of the dependencies hash, so that no pod restarts."""


class Run(Model):
    """One run of a plan."""

    number: int
    """Counts the Instance's runs, from 1."""
    uid: str
    """Identifies the run, here, in `planStatus` and on the objects that it applied."""
    plan: str
    """The plan's name."""
    cause: Cause
    """What started it."""
    status: State
    """`IN_PROGRESS`, `COMPLETE` or `FATAL_ERROR`."""
    generation: int
    """The generation of the Instance when it started."""
    operator_version: str
    """The name of the OperatorVersion that the plan came from."""
    digest: str
    """A digest of the revision that it works from."""
    started_at: str
    """When it started."""
    finished_at: str = ""
    """When it ended."""
    reason: str = ""
    """Why it failed, as one word: `Superseded`, `Cancelled`, or the kind of error."""
    message: str = ""
    """Why it failed, for people."""
    plan_run: str = ""
    """The name of the PlanRun that asked for it."""
    inputs: Values = {}
    """The value of each of the plan's inputs."""
    secret_inputs: tuple[str, ...] = ()
    """The inputs of which only a keyed digest is shown."""
    previous: str = ""
    """A digest of the revision that was completed when it started."""
    revision: Revision | None = None
    """What a run outside the lifecycle works from, whatever becomes of the spec."""
    yields: bool = False
    """Whether a newer spec supersedes such a run, rather than waits for it."""
    deadline: str = ""
    """When it times out."""
    paused_at: str = ""
    """Since when it has been kept from going on. That time does not count towards a timeout."""
    cancelled_at: str = ""
    """When it was cancelled, while it waits for its Jobs and commands to stop."""
    lookups: bool = False
    """Whether its chart called `lookup`, so that only the stored rendering can repeat it."""


class Attempt(Model):
    """The work towards a spec that has not completed."""

    digest: str
    """A digest of the revision being attempted."""
    cause: Cause
    """`Install`, `Update` or `Upgrade`."""
    remaining: tuple[str, ...] = ()
    """The plans still to complete. The first is running or has failed."""
    failure: str = ""
    """Why the first remaining plan failed."""
    unsettled: tuple[str, ...] = ()
    """Plans that have worked on objects since the last completed spec. They run again for any
    later spec, even one that goes back to the completed one."""
    upgrading: bool = False
    """Whether an upgrade was among them."""
    done: tuple[str, ...] = ()
    """The plans that have completed for this spec."""
    rolled_back: bool = False
    """Whether the cluster has since been returned to the last completed revision."""
    reopened: bool = False
    """Whether a request has asked for another try."""


class FixedValue(Model):
    """The value of an immutable parameter."""

    value: Any = None
    """The value."""
    explicit: bool = False
    """Whether the Instance set it. If not, it stays even when the default changes."""
    secret: bool = False
    """Whether `value` is only a keyed digest."""


class Request(Model):
    """A request from `spec.planExecution`."""

    plan_name: str
    """The plan that was asked for."""
    uid: str = ""
    """The request's `uid`."""
    run: int
    """The number of its run."""
    stale_status: str = ""
    """A terminal `status` that stood beside it before its run began, and so cancels nothing."""


class RecoveryStatus(Model):
    """The runs of the `recovery` plan in the present spell of trouble."""

    runs: int = 0
    """How many there have been."""
    last_ended_at: str = ""
    """When the latest ended."""
    exhausted: bool = False
    """Whether the limit is reached, so that it is left to a person."""


class ScheduleStatus(Model):
    """When a schedule last fired, and when it will."""

    name: str
    """The schedule's name."""
    digest: str = ""
    """A digest of the schedule, which tells when it has been edited."""
    next_at: str = ""
    """When it is next due."""
    last_at: str = ""
    """When it last fired."""
    last_plan_run: str = ""
    """The name of the PlanRun that it created then."""
    reason: str = ""
    """Why it cannot fire, as one word."""
    message: str = ""
    """The same, for people."""


class ClaimState(StrEnum):
    BOUND = "Bound"
    TERMINATING = "Terminating"
    LOST = "Lost"
    DELETED = "Deleted"
    RELEASED = "Released"


class ClaimStatus(Model):
    """A PersistentVolumeClaim that has had a volume, and so may hold data."""

    name: str
    """The claim's name, after its namespace and a slash if that is not the Instance's."""
    uid: str = ""
    """Its UID."""
    state: ClaimState = ClaimState.BOUND
    """`Terminating`: it is deleted, and only a pod keeps it. `Lost`: it or its volume is gone, or
    an empty one has its name. `Deleted`: it is gone, and no run has needed it since.
    `Released`: a plan or a user has given it up."""
    requested: bool = False
    """Whether a requested run made it, so that the spec does not need it."""
    held_by: tuple[ObjectRef, ...] = ()
    """The pods that keep it while it is `Terminating`, and their workloads."""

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
    """`Ready`, `Reconciling` and `Stalled`, as kstatus, Flux and `kubectl wait` read them; and
    `Drifted`, `Suspended` and `ScheduleBlocked`. `Ready` is always present, and every other only
    while it is true."""
    plan_status: dict[str, PlanStatus] = {}
    """The latest run of each plan, phase by phase and step by step."""
    run: Run | None = None
    """The current or latest run."""
    history: tuple[Run, ...] = ()
    """The runs before `run`, newest first. Only the latest few are kept."""
    sources: tuple[Run, ...] = ()
    """Older runs, for as long as an object is as they applied it."""
    completed: Revision | None = None
    """The last spec whose plans all completed."""
    revisions: tuple[Revision, ...] = ()
    """The specs that completed before it, newest first. Only the latest few are kept."""
    attempted: Attempt | None = None
    """The spec being worked towards, if it has not completed."""
    trials: tuple[RevisionHistoryEntry, ...] = ()
    """That spec, and those that never completed, newest first. Only the latest few are kept."""
    engaged: tuple[Revision, ...] = ()
    """The specs that plans have worked with since one last completed, oldest first. Each has only
    its secret and supplied parameters, since the application may be using those values."""
    immutable_parameters: dict[str, FixedValue] = {}
    """The values that can no longer change."""
    generated: Values = {}
    """A keyed digest of each generated value, so that none is ever made twice."""
    last_request: Request | None = None
    """The latest request that was taken up, so that it runs only once."""
    spent_requests: tuple[str, ...] = ()
    """Digests of the latest requests with a `uid`, so that Git cannot bring one back to life."""
    outputs: Values = {}
    """What the Instance tells its clients, and what its plans have recorded."""
    derived_outputs: tuple[str, ...] = ()
    """The outputs that come from a `value` or a child, and go when a version has that no more."""
    recovery: RecoveryStatus | None = None
    schedules: tuple[ScheduleStatus, ...] = ()
    """One for each of `spec.schedules`."""
    inventory: tuple[InventoryEntry, ...] = ()
    """The objects that the Instance has applied. Deletion works from this list."""
    environment_baselines: tuple[EnvironmentBaseline, ...] | None = None
    """Absent until a run has looked for such workloads."""
    claims: tuple[ClaimStatus, ...] = ()
    """Its claims that have been bound, those of its StatefulSets included."""
    retained: str = ""
    """Identifies the Secret of retained values that it has read, so that it writes to no other."""
    restored_from: str = ""
    """The namespace that it was in, if it was restored from a backup."""

    def condition(self, kind: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == kind), None)

    @property
    def active_run(self) -> Run | None:
        return self.run if self.run and not self.run.status.terminal else None

    @property
    def runs(self) -> tuple[Run, ...]:
        """Every recorded run, newest first."""
        return (self.run, *self.history) if self.run else self.history
