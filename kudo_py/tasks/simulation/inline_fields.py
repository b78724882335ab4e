"""Evaluates the Jinja in tasks' own fields and in outputs ahead of a run, to find its errors."""

import re

from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.render import RenderError
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.simulation.simulated_outputs import SimulatedRun, recorded_names

_READS_A_FILE = re.compile(r"\{%[-+]?\s*(import|from|include)\b")


async def try_step(rendering: PlanRendering, position: Position) -> None:
    """Raise the `RenderError` that a run would meet in a step's tasks, with any item."""
    parsed_version = rendering.target.parsed_version
    for iteration in await rendering.iterations(position):
        if await iteration.is_wanted():
            try:
                await step_settings.check(rendering.at(position), iteration)
            except RenderError as error:
                _raise_if_certain(error, rendering.target, str(iteration.declared.for_each))
            for name in iteration.declared.tasks:
                await _try_task(parsed_version.tasks[name], iteration)


async def try_timeout(rendering: PlanRendering) -> None:
    """Raise the `RenderError` that a run would meet in its plan's `timeout`."""
    try:
        await step_settings.plan_timeout(rendering)
    except RenderError as error:
        _raise_if_certain(error, rendering.target)


async def try_outputs(run: SimulatedRun) -> None:
    """Raise the `RenderError` that the end of the run would meet."""
    for error in await run.end():
        _raise_if_certain(error, run.rendering.target)


async def try_probes(run: SimulatedRun) -> None:
    """Raise the `RenderError` that a probe would meet once the run's spec had completed."""
    for error in await run.probe_errors():
        _raise_if_certain(error, run.rendering.target)


async def _try_task(task: Task, iteration: StepRendering) -> None:
    target, declared = iteration.target, iteration.declared
    step = f"{declared.when} {declared.for_each} {declared.args}"
    fields, is_rendered = target.parsed_version.jinja_fields(task), True
    for field in (each for each in fields if "{" in each.source):
        try:
            await iteration.evaluate([field.path], as_text=True)
        except RenderError as error:
            _raise_if_certain(error, target, field.source, step)
            is_rendered = False
    try:
        if is_rendered and (problem := await KINDS[task.kind].check_rendered(task, iteration)):
            raise RenderError(fields[0].name, None, problem)
    except RenderError as invalid:
        _raise_if_certain(invalid, target, step, *(each.source for each in fields))


def _raise_if_certain(error: RenderError, target: DesiredState, *sources: str) -> None:
    """Raise the error, unless it may come from a placeholder or from an output of a real run."""
    text = " ".join((*sources, target.parsed_version.templates.get(error.template, "")))
    spec, text = target.parsed_version.spec, target.parsed_version.imports.expanded(text)
    has_outputs = spec.outputs or any(map(recorded_names, spec.tasks))
    unknown = [*target.unread, *(["outputs"] if has_outputs else ())]
    if not (any(word in text for word in unknown) or (unknown and _READS_A_FILE.search(text))):
        raise error
