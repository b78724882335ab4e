"""The status models that record the progress of a plan's phases, steps and tasks."""

from enum import StrEnum
from typing import Any

from kudo_py.api.base import Model, Values


class State(StrEnum):
    """The state of a run, a phase or a step."""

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
    """Return `namespace/name`, or only the name if the namespace is empty (the Instance's)."""
    return f"{namespace}/{name}" if namespace else name


class ObjectRef(Model):
    """An object in the cluster."""

    api_version: str
    """The object's API version."""
    kind: str
    """The object's kind."""
    name: str
    """The object's name."""
    namespace: str = ""
    """The namespace, if not the Instance's."""

    @property
    def qualified_name(self) -> str:
        return qualified(self.namespace, self.name)

    @property
    def key(self) -> tuple[str, str, str]:
        """The object's identity, which is the same in every API version."""
        return self.api_version.rpartition("/")[0], self.kind, self.qualified_name

    def __str__(self) -> str:
        return f"{self.kind} {self.qualified_name}"


class TaskProgress(Model):
    """The progress of a task."""

    done: bool = False
    """Whether the task is done. It then stays done for this run."""
    handled: int = 0
    """How many objects the task has applied or deleted."""
    issued: bool = False
    """Whether all objects are handled. Exec: whether the command failed."""
    awaiting: tuple[ObjectRef, ...] = ()
    """The objects that the task waits for."""
    pod: str = ""
    """Exec: the pod where the command may have started."""

    until: str = ""
    """Wait: when the duration ends."""
    duration: str = ""
    """Wait: the duration, as its Jinja gave it."""


class ItemFailure(Model):
    """Why an item has failed."""

    reason: str = ""
    """The kind of error, as one word."""
    message: str = ""
    """The reason, in human-readable form."""
    final: bool = False
    """Whether the step's `retries` leave the item out."""


class ItemProgress(Model):
    """One item of a step's `forEach`."""

    value: Any = None
    """The item."""
    done: bool = False
    """Whether the item's tasks are done or skipped."""
    tasks: tuple[TaskProgress, ...] = ()
    """The progress of each task, once the item has started."""
    previous: str = ""
    """The unfinished spec that is the item's `previous`, if any."""
    skipped: bool = False
    """With `need`, whether the item's `when` is false."""
    timeout: str = ""
    """How long the item may take."""
    deadline: str = ""
    """When the item times out."""
    failure: ItemFailure | None = None
    """Why the item has failed, if it has timed out or the step has `need`."""
    outputs: Values = {}
    """With `need`, the item's entry in each output that its tasks have set."""


class StepStatus(Model):
    """The state of a step."""

    name: str = ""
    """The step's name."""
    status: State | None = None
    """`ERROR` is being retried; `FATAL_ERROR` is final."""
    message: str = ""
    """What the step waits for, or why it failed."""
    tasks: tuple[TaskProgress, ...] = ()
    """The progress of each task, until the step is complete."""
    items: tuple[ItemProgress, ...] | None = None
    """The `forEach` items as of the step's start, until it is complete."""
    previous: str = ""
    """The unfinished spec that is the step's `previous`, if any."""
    awaits_approval: bool = False
    """Whether the step waits for approval."""
    need: int = 0
    """How many items must succeed, if the step has `need`, until it is complete."""
    timeout: str = ""
    """How long the current try may take."""
    deadline: str = ""
    """When the current try times out."""
    retried: int = 0
    """How many `retries` the step has used."""
    retry_at: str = ""
    """When the next try starts."""
    log: str = ""
    """The end of what the step's Exec tasks printed."""


class PhaseStatus(Model):
    """The state of a phase."""

    name: str = ""
    """The phase's name."""
    status: State | None = None
    """`COMPLETE` and `FATAL_ERROR` are final."""
    message: str = ""
    """Details, if any."""
    steps: tuple[StepStatus, ...] = ()
    """The steps, in order."""


class PlanStatus(Model):
    """The latest run of a plan."""

    name: str = ""
    """The plan's name."""
    status: State | None = None
    """`COMPLETE` and `FATAL_ERROR` are final."""
    message: str = ""
    """Why the run failed."""
    uid: str = ""
    """The run's ID."""
    last_updated_timestamp: str | None = None
    """When this entry last changed."""
    phases: tuple[PhaseStatus, ...] = ()
    """The phases, in order."""
