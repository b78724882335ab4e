"""What a task kind must offer."""

from collections.abc import Iterable
from typing import Protocol

from kudo_py.api.operator_version import Task
from kudo_py.engine.base.outcome import Outcome
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Manifest
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.rendering.steps import StepRendering


class TaskKind(Protocol):
    def check(self, task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
        """Its mistakes, each worded to follow the task's name."""

    async def applies(self, task: Task, step: StepRendering) -> list[Manifest]:
        """The objects that it would apply, in order."""

    async def run(self, task: Task, ctx: TaskContext) -> Outcome:
        """Does what can be done now. It is called again, from `scope.progress`, until done."""
