"""The plans of an OperatorVersion, with their phases and steps."""

from typing import Any

from kudo_py.api.base import Model
from kudo_py.api.parameters import Parameter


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
    timeout: str = ""
    """How long one try of the step may take, such as `90s` or `1h30m`."""
    retries: int = 0
    """How many times to retry after a failure, from the task and item that failed."""
    approval: bool = False
    """Whether the step waits for approval."""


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
    """How long a run may take, such as `90s` or `1h30m`."""
    on_failure: str = ""
    """The plan to run when this one fails, or `rollback` to return to the last completed
    revision."""
    strategy: str = ""
    """With `serial`, each phase waits for the one before. With `parallel`, all start at once. The
    default is `serial` with Jinja and `parallel` with Go templates."""
    phases: tuple[Phase, ...] | None = None
    """The phases, in order."""
