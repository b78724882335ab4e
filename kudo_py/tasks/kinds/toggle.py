"""Toggle: applies its objects while a parameter is true, and deletes them while it is false."""

from collections.abc import Iterator

from kudo_py.api.base import Json
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome
from kudo_py.engine.parameters.values import parse_boolean, shown
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import suggest
from kudo_py.render import Manifest
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Effect
from kudo_py.tasks.kinds import apply, delete
from kudo_py.tasks.protocol import Previewer, TaskKind
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    yield from apply.check(task, parsed_version)
    name = task.spec.parameter
    if not name:
        yield "has no `parameter`. Name the boolean parameter that switches it."
    elif name not in parsed_version.parameters:
        yield f'names the unknown parameter "{name}". {suggest(name, parsed_version.parameters)}'


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return await apply.applies(task, step) if _is_on(task, step.target) else []


def check_parameters(task: Task, parameters: Json) -> Failed | None:
    """Return a failure if the task's parameter is neither true nor false."""
    value = parameters.get(task.spec.parameter)
    if parse_boolean(value) is not None:
        return None
    return Failed(
        "ToggleTaskError",
        f'Task "{task.name}" is switched by parameter "{task.spec.parameter}", which is '
        f"{'not set' if value is None else shown(value)}. Set it to true or false.",
    )


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if failure := check_parameters(task, ctx.target.revision.parameters):
        return failure
    if _is_on(task, ctx.target):
        return await apply.run(task, ctx)
    # Switching a feature off is not a request to destroy its data.
    return await delete.run(task, ctx, spare_kept=True)


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    if _is_on(task, ctx.target):
        return await apply.preview(task, ctx, previewer)
    return await previewer.preview_run(task, ctx)


def _is_on(task: Task, target: DesiredState) -> bool:
    return bool(parse_boolean(target.revision.parameters.get(task.spec.parameter)))


KIND = TaskKind(
    name="Toggle",
    fields={**apply.KIND.fields, "parameter": FieldType.PARAMETER},
    example={"resources": ["config.yaml"], "parameter": "enabled"},
    outputs=apply.KIND.outputs,
    check=check,
    check_parameters=check_parameters,
    applies=applies,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
)
