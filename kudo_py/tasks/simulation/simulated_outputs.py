"""Simulates the outputs of a run in which no command runs and no child exists."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.plans import Step
from kudo_py.api.runs import Failure
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec.declarations import probes
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.outputs import is_name
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.engine.spec.task_declaration import declaration_of
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.uses import ANY
from kudo_py.tasks.outputs import Field, evaluate
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.plans import PlanRendering, _unadapted
from kudo_py.tasks.rendering.probes import render_probe
from kudo_py.tasks.rendering.template_context import RunInfo

UNKNOWN = "unknown"


def recorded_names(task: Task) -> list[str]:
    """Return the outputs that a task sets, with `ANY` where Jinja gives the name."""
    return [
        name if is_name(name) else ANY for name in declaration_of(task, KINDS).output_names(task)
    ]


class SimulatedRun:
    """A run's outputs. Each appears when a real run would set it, so an early read fails."""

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
            replace(run_info, failure=_failure_before(plan, self._parsed_version)),
            outputs=lambda: dict(self._outputs),
            adapt=adapt,
        )
        self.guessed: set[str] = set()
        """The outputs that hold a placeholder."""
        self._outdated: set[str] = set()
        """The outputs that an earlier step of this run would have set anew."""

    async def begin(self) -> list[RenderError]:
        """Set the outputs that exist when the run starts, and return the errors in defaults."""
        errors = await self._evaluate_outputs("default")
        if not self._is_first:
            for name, plan in self._parsed_version.plans.items():
                for _, _, step in steps_of(plan) if name != self.rendering.plan else ():
                    self._give_placeholders(step)
            await self._evaluate_outputs("value")  # As an earlier run left them.
        return errors

    def begin_step(self, step: Step) -> None:
        """Count as guessed the outputs that a sequential step sets for its own later tasks."""
        earlier = step.tasks[:-1] if step.sequential else ()
        for task in filter(None, map(self._parsed_version.tasks.get, earlier)):
            self.guessed.update(set(recorded_names(task)) - self._outputs.keys())
            self._outdated.update(recorded_names(task))

    def simulate_step(self, step: Step) -> None:
        """Go past a step, whose tasks would set their outputs."""
        self._give_placeholders(step)
        for task in filter(None, map(self._parsed_version.tasks.get, step.tasks)):
            self._outdated.update(recorded_names(task))

    def may_mislead(self, source: str) -> bool:
        """Return whether this Jinja may read an output that a real run would have otherwise."""
        source = self._parsed_version.imports.expanded(source)
        reads_outdated = any(f"outputs.{name}" in source for name in self._outdated)
        return reads_outdated or bool(self.guessed and "outputs" in source)

    def _give_placeholders(self, step: Step) -> None:
        for task in filter(None, map(self._parsed_version.tasks.get, step.tasks)):
            for name in set(recorded_names(task)) - self._outputs.keys():
                self.guessed.add(name)
                is_map = step.need and self._parsed_version.kind_of(task).has_output_by_item
                value = {} if is_map else _placeholder(task, name, self._parsed_version)
                self._outputs |= {name: value} if name else {}

    async def end(self) -> list[RenderError]:
        """Evaluate the outputs' values, and return their errors."""
        return await self._evaluate_outputs("value")

    async def probe_errors(self) -> list[RenderError]:
        """Render the probes as they would be if the run completed now, and return their errors."""
        rendering, spec, errors = self.rendering, self._parsed_version.spec, []
        status = rendering.instance.status.replace(outputs=self._outputs)
        instance = rendering.instance.replace(status=status)
        for index in () if any(probes.declaration_problems(spec)) else range(len(spec.probes)):
            try:
                await render_probe(rendering.renderer, instance, rendering.target, index)
            except RenderError as error:
                errors.append(error)
        return errors

    async def _evaluate_outputs(self, field: Field) -> list[RenderError]:
        errors = []
        async for name, value in evaluate(self.rendering, field, lambda: self._outputs):
            if isinstance(value, RenderError):
                errors.append(value)
                value = UNKNOWN
                self.guessed.add(name)
            self._outputs |= {} if value is None else {name: value}
        return errors


def _failure_before(plan: str, parsed_version: ParsedVersion) -> Failure | None:
    """Return a placeholder for an `onFailure` plan. A `finally` gets none, as on success."""
    others = parsed_version.plans.values()
    is_remediation = any(plan in each.on_failure_plans for each in others)
    if is_remediation and all(each.finally_plan != plan for each in others):
        return Failure(step=UNKNOWN, reason=UNKNOWN, message=UNKNOWN)
    return None


def _placeholder(task: Task, name: str, parsed_version: ParsedVersion) -> Any:
    """Return an output's placeholder. A map has every key that a template reads from it."""
    kind = parsed_version.kind_of(task)
    if (sample := kind.sample_output(task)) != {} and not kind.installs_child:
        return UNKNOWN if sample is None else sample
    member = rf"""outputs(?:\.|\[["']){re.escape(name)}(?:["']\])?(?:\.|\[["'])([-\w]++)(?!\()"""
    keys = {key for text in parsed_version.templates.values() for key in re.findall(member, text)}
    return dict.fromkeys(sorted(keys), UNKNOWN)
