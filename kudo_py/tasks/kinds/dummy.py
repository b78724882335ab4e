"""Dummy: does nothing and reports what it is told to. For trying plans, and for guards."""

from collections.abc import Iterable

from kudo_py.api.operator_version import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Manifest
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
    return ()


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return []


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if task.spec.want_err:
        message = f'Dummy task "{task.name}" reports an error, as its `wantErr` asks.'
        return Failed("DummyTaskError", message) if task.spec.fatal else Retry(message)
    if task.spec.done:
        return Done()
    return Waiting(f'Dummy task "{task.name}" never finishes without `done: true`')
