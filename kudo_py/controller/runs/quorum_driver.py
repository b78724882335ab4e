"""Begins and ends a step with `need`, around the runs of its items."""

from collections.abc import Mapping
from contextlib import suppress

from kudo_py.controller.runs.iteration_driver import (
    HELD_BACK,
    SKIPPED,
    IterationDriver,
)
from kudo_py.controller.runs.running_step import RunningStep
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.runs.step_progress import commands, item_outputs, items, quorum, steps
from kudo_py.engine.runs.step_progress.steps import Iteration
from kudo_py.engine.spec import inline, outputs
from kudo_py.render import RenderError
from kudo_py.tasks.rendering import step_settings


async def begin(step: RunningStep) -> Outcome | None:
    """Settle which items run and how many must succeed. Return None if they may run."""
    if step.status.need:
        return None
    if step.is_too_late():
        return HELD_BACK
    whole = step.rendering.at(step.position)
    is_about_items = quorum.condition_reads_item(step.declared, step.parsed_version)
    # A retry inherits a failed run's items. Their answers are old, so ask again if that is safe.
    if all(map(commands.is_repeatable, step.tasks)):
        step.status = quorum.without_successes(step.status)
    wanted = {at: await IterationDriver(step, at).wanted() for at in quorum.pending(step.status)}
    if not (is_about_items or any(wanted.values()) or await whole.is_wanted()):
        return SKIPPED
    need = await step_settings.need(whole)
    if not step.is_approved():
        return await step.ask_for_approval()
    names = await _output_names(step, [at for at, each in wanted.items() if each])
    cleared = item_outputs.published(step.ctx.state.status, step.status, sorted(names))
    if isinstance(cleared, Failed):
        return cleared
    step.ctx.state.reset(cleared)
    status = step.status.replace(need=need, awaits_approval=False)
    for index, rendering in wanted.items():
        status = (
            steps.with_previous(status, index, rendering.origin.previous)
            if rendering
            else steps.with_item(status, index, done=True, skipped=True)
        )
    step.status = status
    return None


def conclude(step: RunningStep, outcomes: Mapping[Iteration, Outcome]) -> Outcome:
    """Return the step's outcome from those of its items. Once it is known, limit the rest."""
    if quorum.is_met(step.status) or quorum.is_out_of_reach(step.status):
        _limit_the_rest(step, outcomes)
    waits = {at: outcomes[at] for at in quorum.pending(step.status) if at in outcomes}
    return quorum.outcome(step.status, waits)


def _limit_the_rest(step: RunningStep, outcomes: Mapping[Iteration, Outcome]) -> None:
    rest = {at: outcomes.get(at, HELD_BACK) for at in quorum.pending(step.status)}
    is_met = quorum.is_met(step.status)
    are_all_stuck = all(isinstance(each, Waiting) and each.stuck for each in rest.values())
    is_overdue = times.has_passed(step.status.deadline, now())
    for index, outcome in rest.items():
        if is_met and (is_overdue or (are_all_stuck and not step.is_serial)):
            IterationDriver(step, index).give_up(quorum.left_behind(outcome))
        elif not step.is_serial and outcome != HELD_BACK:
            step.status = quorum.with_grace(step.status, index, now())
            step.ctx.clock.requeue_at(times.parse_time(items.deadline_of(step.status, index)))


async def _output_names(step: RunningStep, indexes: list[int]) -> set[str]:
    """Return the outputs that the step's items set by item. Jinja may give their names."""
    parsed_version = step.parsed_version
    names = {name for item in step.status.items or () for name in item.outputs}
    for task in step.tasks:
        if not (task.spec.output and parsed_version.kind_of(task).has_output_by_item):
            continue
        if outputs.is_name(task.spec.output):
            names.add(task.spec.output)
            continue
        path = (*inline.task_path(parsed_version.spec, task), "output")
        for index in indexes:
            with suppress(RenderError):  # The item will report it.
                (name,) = (
                    await IterationDriver(step, index).rendering().evaluate([path], as_text=True)
                )
                names.update(filter(outputs.is_name, [name.strip()]))
    return names
