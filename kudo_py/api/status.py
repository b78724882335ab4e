"""The status of an Instance: all that the controller needs in order to resume."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field

from kudo_py.api.base import Json, Model
from kudo_py.api.progress import ObjectRef, PlanStatus, State

READY = "Ready"
RECONCILING = "Reconciling"
STALLED = "Stalled"

# Unlike a map with a schema for its values, this keeps the nulls of parameters that are unset.
Values = Annotated[
    Json,
    Field(
        json_schema_extra={
            "additionalProperties": False,
            "x-kubernetes-preserve-unknown-fields": True,
        }
    ),
]


class Cause(StrEnum):
    INSTALL = "Install"
    UPDATE = "Update"
    UPGRADE = "Upgrade"
    REQUEST = "Request"
    DELETION = "Deletion"

    @property
    def lifecycle(self) -> bool:
        """Whether the run brings the application to its spec."""
        return self in (Cause.INSTALL, Cause.UPDATE, Cause.UPGRADE)


class Condition(Model):
    """A standard Kubernetes condition."""

    type: str
    """`Ready` is always present. `Reconciling` and `Stalled` are present only while true."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """Why, as one word for programs."""
    message: str
    """Why, for people."""
    last_transition_time: str
    """When `status` last changed."""
    observed_generation: int = 0
    """The generation of the Instance that it describes."""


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

    @property
    def operator_version_key(self) -> tuple[str, str]:
        return self.namespace, self.operator_version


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
    revision: Revision | None = None
    """What a requested run works from, while it runs. A newer spec waits for it."""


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


class FixedValue(Model):
    """The value of an immutable parameter."""

    value: Any = None
    """The value."""
    explicit: bool = False
    """Whether the Instance set it. If not, it stays even when the default changes."""


class Request(Model):
    """A request from `spec.planExecution`."""

    plan_name: str
    """The plan that was asked for."""
    uid: str = ""
    """The request's `uid`."""
    run: int
    """The number of its run."""


class InventoryEntry(ObjectRef):
    """An object that the Instance has applied."""

    uid: str = ""
    """Its UID. Empty while it is about to be created."""
    run: int
    """The number of the run that last applied it."""
    cluster_scoped: bool = False
    """Whether its kind is cluster-scoped."""
    keep: bool = False
    """Whether it outlives the Instance."""
    one_off: bool = False
    """Whether it is a Job or a Pod that is meant to end. A run creates it at most once."""
    finished: bool = False
    """Whether it is a one-off that was seen to succeed."""
    deleted: bool = False
    """Whether a run has deleted it."""
    optional: bool = False
    """Whether `Ready` ignores it: a one-off, something that a requested run made, or something
    that the plans no longer render."""
    hash: str = ""
    """For a ConfigMap or Secret, its share of the dependencies hash of workloads that mount it."""

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(api_version=self.api_version, kind=self.kind, name=self.name)


class InstanceStatus(Model):
    """What the controller has done and is doing. Only the controller writes it."""

    observed_generation: int = -1
    """The generation of the Instance that this status describes."""
    conditions: tuple[Condition, ...] = ()
    """`Ready`, `Reconciling` and `Stalled`, as kstatus, Flux and `kubectl wait` read them."""
    plan_status: dict[str, PlanStatus] = {}
    """The latest run of each plan, phase by phase and step by step."""
    run: Run | None = None
    """The current or latest run."""
    history: tuple[Run, ...] = ()
    """The runs before `run`, newest first. Only the latest few are kept."""
    completed: Revision | None = None
    """The last spec whose plans all completed."""
    attempted: Attempt | None = None
    """The spec being worked towards, if it has not completed."""
    immutable_parameters: dict[str, FixedValue] = {}
    """The values that can no longer change."""
    last_request: Request | None = None
    """The latest request that was taken up, so that it runs only once."""
    spent_requests: tuple[str, ...] = ()
    """Digests of the latest requests with a `uid`, so that Git cannot bring one back to life."""
    inventory: tuple[InventoryEntry, ...] = ()
    """The objects that the Instance has applied. Deletion works from this list."""

    def condition(self, kind: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == kind), None)

    @property
    def active_run(self) -> Run | None:
        return self.run if self.run and not self.run.status.terminal else None

    @property
    def runs(self) -> tuple[Run, ...]:
        """Every recorded run, newest first."""
        return (self.run, *self.history) if self.run else self.history
