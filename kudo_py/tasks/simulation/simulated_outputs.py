"""The outputs of a run that is only imagined, in which no command runs and no child exists."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import Step, Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.outputs import is_name
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.engine.spec.task_declaration import declaration_of
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.uses import ANY
from kudo_py.tasks.outputs import Field, evaluate
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.plans import PlanRendering, _unadapted
from kudo_py.tasks.rendering.template_context import RunInfo

UNKNOWN = "unknown"


def recorded_names(task: Task) -> list[str]:
    """The outputs that a task sets. `ANY` where Jinja gives the name."""
    return [
        name if is_name(name) else ANY for name in declaration_of(task, KINDS).output_names(task)
    ]


class SimulatedRun:
    """Each output appears when a real run would have it, so that reading one too early fails."""

    def __init__(
        self,
        renderer: Renderer,
        instance: Instance,
        target: DesiredState,
        plan: str,
        run_info: RunInfo,
        adapt: Callable[[Manifest], Awaitable[Manifest]] = _unadapted,
    ) -> None:
        self._parsed_version = target.parsed_version
        self._outputs: Json = dict(instance.status.outputs)
        self._is_first = plan == DEPLOY and instance.status.completed is None
        self.rendering = PlanRendering(
            renderer,
            instance,
            target,
            plan,
            run_info,
            outputs=lambda: dict(self._outputs),
            adapt=adapt,
        )
        self.guessed: set[str] = set()
        """The outputs that hold a stand-in."""

    async def begin(self) -> list[RenderError]:
        """Returns the faults of the outputs' defaults."""
        errors = await self._work_out("default")
        if not self._is_first:
            for name, plan in self._parsed_version.plans.items():
                for _, _, step in steps_of(plan) if name != self.rendering.plan else ():
                    self.pass_by(step)
            await self._work_out("value")  # As an earlier run left them.
        return errors

    def pass_by(self, step: Step) -> None:
        for task in filter(None, map(self._parsed_version.tasks.get, step.tasks)):
            for name in set(recorded_names(task)) - self._outputs.keys():
                self.guessed.add(name)
                self._outputs |= {name: _stand_in(task, name, self._parsed_version)} if name else {}

    async def end(self) -> list[RenderError]:
        """Returns the faults of the outputs' values."""
        return await self._work_out("value")

    async def _work_out(self, field: Field) -> list[RenderError]:
        errors = []
        async for name, value in evaluate(self.rendering, field, lambda: self._outputs):
            if isinstance(value, RenderError):
                errors.append(value)
                value = UNKNOWN
                self.guessed.add(name)
            self._outputs |= {} if value is None else {name: value}
        return errors


def _stand_in(task: Task, name: str, parsed_version: ParsedVersion) -> Any:
    """A child is taken to have whichever outputs are asked of it."""
    if not parsed_version.kind_of(task).installs_child:
        return UNKNOWN
    member = rf"""outputs(?:\.|\[["']){re.escape(name)}(?:["']\])?(?:\.|\[["'])([-\w]++)(?!\()"""
    keys = {key for text in parsed_version.templates.values() for key in re.findall(member, text)}
    return dict.fromkeys(sorted(keys), UNKNOWN)
