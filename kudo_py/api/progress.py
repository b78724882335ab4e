"""How far a plan has come."""

from enum import StrEnum
from typing import Any

from kudo_py.api.base import Model


class State(StrEnum):
    NEVER_RUN = "NEVER_RUN"
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    ERROR = "ERROR"
    COMPLETE = "COMPLETE"
    FATAL_ERROR = "FATAL_ERROR"

    @property
    def terminal(self) -> bool:
        return self in (State.COMPLETE, State.FATAL_ERROR)


def qualified(namespace: str, name: str) -> str:
    """Return the name, after its namespace if that is not the Instance's."""
    return f"{namespace}/{name}" if namespace else name


class ObjectRef(Model):
    """An object in the cluster."""

    api_version: str
    """Its API version."""
    kind: str
    """Its kind."""
    name: str
    """Its name."""
    namespace: str = ""
    """Its namespace, if that is not the Instance's."""

    @property
    def qualified_name(self) -> str:
        return qualified(self.namespace, self.name)

    @property
    def key(self) -> tuple[str, str, str]:
        """The same for every version in which the object can be read."""
        return self.api_version.rpartition("/")[0], self.kind, self.qualified_name

    def __str__(self) -> str:
        return f"{self.kind} {self.qualified_name}"


class TaskProgress(Model):
    """Where a task resumes."""

    done: bool = False
    """Whether it is done. It then stays done for the rest of the run."""
    handled: int = 0
    """How many of its objects it has applied or deleted."""
    issued: bool = False
    """Whether that is all of them. Exec: whether its command has failed."""
    awaiting: tuple[ObjectRef, ...] = ()
    """The objects that it waits for."""
    pod: str = ""
    """Exec: the pod in which its command may have started."""

    until: str = ""
    """Wait: when its duration ends."""


class ItemProgress(Model):
    """One item of a step's `forEach`."""

    value: Any = None
    """The item."""
    done: bool = False
    """Whether its tasks are done, or were skipped."""
    tasks: tuple[TaskProgress, ...] = ()
    """The progress of each task, once it has begun."""
    previous: str = ""
    """The unfinished spec that is its `previous`, if it is not the completed one."""


class StepStatus(Model):
    """The state of a step."""

    name: str = ""
    """The step's name."""
    status: State | None = None
    """`ERROR` is being retried; `FATAL_ERROR` is final."""
    message: str = ""
    """What it waits for, or why it failed."""
    tasks: tuple[TaskProgress, ...] = ()
    """The progress of each task, until the step is complete."""
    items: tuple[ItemProgress, ...] | None = None
    """What `forEach` gave when the step began, until the step is complete."""
    previous: str = ""
    """The unfinished spec that is its `previous`, if it is not the completed one."""
    awaits_approval: bool = False
    """Whether it waits for someone to approve it."""
    deadline: str = ""
    """When the present try times out."""
    retried: int = 0
    """How many of its `retries` it has used."""
    retry_at: str = ""
    """When its next try begins."""
    log: str = ""
    """The end of what its Exec tasks printed."""


class PhaseStatus(Model):
    """The state of a phase."""

    name: str = ""
    """The phase's name."""
    status: State | None = None
    """`COMPLETE` and `FATAL_ERROR` are final."""
    message: str = ""
    """Details, if any."""
    steps: tuple[StepStatus, ...] = ()
    """Its steps, in order."""


class PlanStatus(Model):
    """The latest run of a plan."""

    name: str = ""
    """The plan's name."""
    status: State | None = None
    """`COMPLETE` and `FATAL_ERROR` are final."""
    message: str = ""
    """Why it failed."""
    uid: str = ""
    """Identifies the run."""
    last_updated_timestamp: str | None = None
    """When this entry last changed."""
    phases: tuple[PhaseStatus, ...] = ()
    """Its phases, in order."""
