"""The plans of an OperatorVersion, with their phases and steps."""

from typing import Any, Literal

from pydantic import Field

from kudo_py.api.base import Model, Values
from kudo_py.api.parameters import Parameter

Concurrency = Literal["exclusive", "shared", "preempt"]


class Step(Model):
    """A group of tasks. The step is complete when all of them are done."""

    name: str = ""
    """The name shown in status."""
    tasks: tuple[str, ...] = ()
    """The names of the tasks, which start in this order."""
    sequential: bool = False
    """Whether each task waits for the one before. With `forEach`, one item then finishes all tasks
    before the next item starts."""
    when: Any = None
    """A Jinja expression. If it is false, the step or its `forEach` item is skipped."""
    for_each: Any = None
    """A list, or a Jinja expression that returns one. The tasks run once for each `item`, following
    the phase's strategy."""
    args: Values = Field({}, alias="with")
    """Values that the step's tasks read as `args`. Texts in them may contain Jinja."""
    need: Any = None
    """With `forEach`, how many items must succeed: a number, or a Jinja expression that returns
    one. The default is all of them."""
    timeout: str = ""
    """How long one try of the step may take, such as `90s` or `1h30m`. It may contain Jinja."""
    item_timeout: str = ""
    """With `forEach`, how long one item may take before it fails. It may contain Jinja."""
    retries: int = 0
    """How many times to retry after a failure, from the task and item that failed."""
    approval: bool = False
    """Whether the step waits for approval."""
    warning: str = ""
    """What to tell the person who is asked for the `approval`. It may contain Jinja."""
    preflight: bool = False
    """Whether the step only tries a new spec out. Until another step has had an effect, requested
    plans go on using the last completed revision."""


class Phase(Model):
    """A group of steps."""

    name: str = ""
    """The name shown in status."""
    strategy: str = ""
    """With `serial`, each step waits for the one before. With `parallel`, all start at once. The
    default is `serial` with Jinja and `parallel` with Go templates."""
    steps: tuple[Step, ...] = ()
    """The steps, in order."""


class Plan(Model):
    """A plan is a procedure made of phases, steps and tasks."""

    description: str = ""
    """What the plan is for."""
    inputs: tuple[Parameter, ...] = ()
    """The values given to a single run, which templates read as `inputs`."""
    timeout: str = ""
    """How long a run may take, such as `90s` or `1h30m`. It may contain Jinja."""
    concurrency: Concurrency = "exclusive"
    """`exclusive` runs wait for each other. A `shared` run goes on beside any other, and may not
    change what a lifecycle plan manages. A `preempt` run interrupts the exclusive one at once."""
    on_failure: Any = ""
    """The plan to run when this one fails, or `rollback` to return to the last completed
    revision. A list of these runs in order."""
    finally_plan: str = Field("", alias="finally")
    """The plan to run after this one, whether it has completed, failed or been cancelled."""
    strategy: str = ""
    """With `serial`, each phase waits for the one before. With `parallel`, all start at once. The
    default is `serial` with Jinja and `parallel` with Go templates."""
    phases: tuple[Phase, ...] | None = None
    """The phases, in order."""

    @property
    def on_failure_plans(self) -> tuple[str, ...]:
        """The names in `onFailure`, which may be one or a list."""
        listed = self.on_failure if isinstance(self.on_failure, list) else [self.on_failure]
        return tuple(each for each in listed if each and isinstance(each, str))
