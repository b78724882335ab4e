"""Evaluates the settings that may be Jinja: durations, and a step's `need` and `warning`."""

from typing import Any

from kudo_py import durations
from kudo_py.api.tasks import Task
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs.step_progress import quorum
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.render import RenderError
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering


async def plan_timeout(plan: PlanRendering) -> str:
    """Return a plan's `timeout`, or "" for none."""
    written, path = (
        plan.target.parsed_version.plans[plan.plan].timeout,
        ("plans", plan.plan, "timeout"),
    )
    if not durations.has_jinja(written):
        return written
    return _duration_from(await plan.evaluate_field(path, written), path)


async def step_timeout(step: StepRendering) -> str:
    """Return a step's `timeout`, or "" for none."""
    return await _step_duration(step, "timeout", step.declared.timeout)


async def item_timeout(step: StepRendering) -> str:
    """Return the `itemTimeout` of one item, or "" for none."""
    return await _step_duration(step, "itemTimeout", step.declared.item_timeout)


async def task_duration(
    step: StepRendering, task: Task, field: str, *, may_be_zero: bool = False
) -> str:
    """Return the duration in a field of a task, or "" for none."""
    written: str = getattr(task.spec, field)
    if not durations.has_jinja(written):
        return written
    path = (*inline.task_path(step.target.parsed_version.spec, task), field)
    (result,) = await step.evaluate([path])
    return _duration_from(result, path, may_be_zero=may_be_zero)


async def need(step: StepRendering) -> int:
    """Return how many items of a step with `need` must succeed."""
    result = await step.setting("need", step.declared.need)
    if (count := quorum.count_from(result)) is None:
        problem = f"this gives {shown(result)}, and `need` takes a whole number of at least 1."
        advice = "Where the step has nothing to do, skip it with `when`."
        raise RenderError(inline.name_of((*step.path, "need")), None, f"{problem} {advice}")
    return count


async def warning(step: StepRendering) -> str:
    """Return what a step tells the person who is to approve it, on one line."""
    written = step.declared.warning
    return " ".join(str((written and await step.setting("warning", written)) or "").split())


async def check(step: StepRendering, iteration: StepRendering) -> None:
    """Raise the `RenderError` that a run would meet in the settings of a step, with one item."""
    await item_timeout(iteration)
    await step_timeout(step)
    await warning(step)
    if step.declared.need is not None:
        await need(step)


async def _step_duration(step: StepRendering, field: str, written: str) -> str:
    if not durations.has_jinja(written):
        return written
    return _duration_from(await step.setting(field, written), (*step.path, field))


def _duration_from(result: Any, path: Path, *, may_be_zero: bool = False) -> str:
    if (duration := durations.from_result(result, may_be_zero=may_be_zero)) is None:
        problem = f"this gives {shown(result)}, which {durations.not_a_duration(str(result))}"
        raise RenderError(inline.name_of(path), None, problem)
    return duration
