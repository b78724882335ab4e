"""Dummy: does nothing, and reports the outcome that it is given. It serves in tests and guards."""

from collections.abc import Iterable

from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing


def check(task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
    return ()


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if task.spec.want_err:
        message = f'Dummy task "{task.name}" reports an error, as its `wantErr` asks.'
        return Failed("DummyTaskError", message) if task.spec.fatal else Retry(message)
    if task.spec.done:
        return Done()
    return Waiting(f'Dummy task "{task.name}" never finishes without `done: true`')


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """Return no effects, since the task changes nothing."""
    return []


KIND = TaskKind(
    name="Dummy",
    fields={"done": FieldType.PLAIN, "wantErr": FieldType.PLAIN, "fatal": FieldType.PLAIN},
    example={"done": True},
    never_completes=lambda task: task.spec.want_err or not task.spec.done,
    check=check,
    applies=applies_nothing,
    has_effects=False,
    run=run,
    preview=preview,
)
