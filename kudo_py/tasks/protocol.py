"""What a task kind consists of. Each module or folder in `kinds` defines one, as `KIND`."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import TaskDeclaration
from kudo_py.render import Manifest
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Effect
from kudo_py.tasks.rendering.steps import StepRendering


class Previewer(Protocol):
    """What `kudo diff` offers to a kind's `preview`. It changes nothing in the cluster."""

    async def preview_objects(self, ctx: TaskContext, manifests: list[Manifest]) -> list[Effect]:
        """Apply each object as a dry run, and return how it would change."""

    async def preview_run(self, task: Task, ctx: TaskContext) -> list[Effect]:
        """Call the kind's `run` once as a dry run, and return its writes, warnings and failure.

        If it only waits, that is its one effect. An informational event does not show. Nor do the
        diffs, if the task's Jinja depends on a secret value.
        """

    async def masked_fields(self, task: Task, step: StepRendering) -> Json | str:
        """Return the kind's `preview_fields`, with all that depends on a secret value masked.

        If it cannot be told which fields those are, the result is one text that replaces them all.
        """


async def applies_nothing(task: Task, step: StepRendering) -> list[Manifest]:
    """The `applies` of a kind that applies no objects."""
    return []


async def preview_by_running(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """The `preview` of a kind whose only effects are writes through `ctx.cluster`."""
    return await previewer.preview_run(task, ctx)


async def _nothing_else(task: Task, step: StepRendering) -> list[ObjectRef]:
    return []


async def _no_problem(task: Task, step: StepRendering) -> str:
    return ""


@dataclass(kw_only=True)
class TaskKind(TaskDeclaration):
    """A task kind. Its `name`, its `fields` and its other plain facts are in `TaskDeclaration`.

    Every kind gives the parts that have no default. Most kinds need none of the others.
    """

    example: Json
    """A valid `spec`. The contract test runs it, and `kudo package add task` may start from it."""
    check: Callable[[Task, ParsedVersion], Iterable[str]]
    """Returns the mistakes in a task's spec, each worded to follow the task's name."""
    applies: Callable[[Task, StepRendering], Awaitable[list[Manifest]]]
    """Returns the objects that a task would apply, in order, without asking the cluster.

    Pruning, drift correction, rollbacks and `kudo package render` rely on it.
    """
    has_effects: bool
    """Whether `run` may change the cluster or the application.

    That is recorded before it runs, so that undoing a half-applied spec runs the plan again.
    """
    run: Callable[[Task, TaskContext], Awaitable[Outcome]]
    """Does what can be done now. Each reconcile calls it, with `ctx.progress`, until it is done."""
    preview: Callable[[Task, TaskContext, Previewer], Awaitable[list[Effect]]]
    """Returns what `kudo diff` shows for a task. Its context has a dry-run cluster."""

    begins_changes_itself: bool = False
    """Whether `run` records its effects with `ctx.begin_changes`, just before the first."""
    preview_fields: Callable[[Task, StepRendering], Awaitable[Json]] = lambda task, step: (
        step.render_spec(task)
    )
    """Returns the rendered values that `preview` may show, through `Previewer.masked_fields`."""
    also_creates: Callable[[Task, StepRendering], Awaitable[list[ObjectRef]]] = _nothing_else
    """Returns the objects that a run may create besides those of `applies`, which pruning keeps."""
    check_parameters: Callable[[Task, Json], Failed | None] = lambda task, parameters: None
    """Returns the failure that these parameters would cause, so that the CLI can reject them."""
    check_rendered: Callable[[Task, StepRendering], Awaitable[str]] = _no_problem
    """Returns what is wrong with a task's rendered Jinja, or "", for the same purpose."""

    async def advance(self, task: Task, ctx: TaskContext) -> Outcome:
        """Call `run`, after recording that it may have effects."""
        if self.has_effects and not self.begins_changes_itself:
            await ctx.begin_changes()
        return await self.run(task, ctx)
