"""Takes one iteration of a step as far as it can go: its `when`, its approval and its tasks."""

import logging
from dataclasses import replace
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.progress import State, TaskProgress
from kudo_py.api.tasks import Task
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.runs.running_step import RunningStep
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import commands, item_outputs, items, quorum, steps
from kudo_py.engine.runs.step_progress.steps import Iteration
from kudo_py.engine.runs.unfinished import Item
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.simulation.planned_objects import applied_alongside

log = logging.getLogger(__name__)

SKIPPED = Done("Skipped: its `when` is false.")
HELD_BACK = Waiting("")


class IterationDriver:
    """Runs a step's tasks for one item of its `forEach`, or once if it has none."""

    def __init__(self, step: RunningStep, iteration: Iteration) -> None:
        self._step = step
        self._iteration = iteration

    async def advance(self) -> Outcome:
        step, iteration = self._step, self._iteration
        if step.plan.status is State.FATAL_ERROR:  # A step beside it has failed.
            return HELD_BACK
        return items.failure_of(step.status, iteration) or await self._outcome()

    async def wanted(self) -> StepRendering | None:
        """Return the iteration's rendering, or None if its `when` is false."""
        rendering, position = self._step.rendering, self._step.position
        value, label = steps.item_of(self._step.status, self._iteration), self._previous
        if self._iteration is None or not label:
            return await rendering.wanted_iteration(position, Item(value))
        # The completed spec may give this item too, if it had begun for a spec now ignored.
        own = await rendering.at(position).items() or []
        source = "" if any(same(each, value) for each in own) else label
        return await rendering.wanted_iteration(position, Item(value, source))

    def rendering(self) -> StepRendering:
        step, iteration = self._step, self._iteration
        item, own = (
            steps.item_of(step.status, iteration),
            item_outputs.seen_by(step.status, iteration),
        )
        return step.rendering.at(step.position, item, self._previous, own_outputs=own)

    def give_up(self, failure: Failed) -> Failed:
        """Record that the item has failed, without waiting for its commands."""
        step, index = self._step, self._iteration
        assert index is not None, "only an item fails by itself"
        failure = replace(failure, message=step.ctx.redactor.redact(failure.message))
        failure = commands.final_if_item_still_runs(step.status, index, step.tasks, failure)
        step.status = items.with_failure(step.status, index, failure)
        return failure

    @property
    def _tasks(self) -> tuple[TaskProgress, ...]:
        return steps.tasks_of(self._step.status, self._iteration)

    @property
    def _previous(self) -> str:
        return steps.previous_of(self._step.status, self._iteration)

    async def _outcome(self) -> Outcome:
        try:
            outcome = await self._begin() or await self._run_in_time()
        except RenderError as error:
            outcome = outcome_of(error)
        if isinstance(outcome, Done):
            outcome = self._record_success() or outcome
        if isinstance(outcome, Done) or outcome == HELD_BACK:
            return outcome
        if failure := items.failure_of(self._step.status, self._iteration):
            return failure
        outcome = self._with_advice(outcome)
        if self._step.status.need and isinstance(outcome, Failed):
            return self.give_up(outcome)
        return outcome

    async def _begin(self) -> Outcome | None:
        """Check the iteration's `when` and approval. Return None if its tasks may run."""
        step, iteration, tasks, label = self._step, self._iteration, self._tasks, self._previous
        is_ignored = label and label not in step.rendering.unfinished
        has_command = any(task.pod for task in tasks)
        if is_ignored and not has_command:
            tasks = ()
        if not tasks and step.is_too_late():
            return HELD_BACK
        if not (tasks or step.status.need):  # With `need`, every `when` is known from the start.
            if (wanted := await self.wanted()) is None:
                return SKIPPED
            label = wanted.origin.previous
        # A retry inherits begun iterations, but no approval. A running command is awaited.
        if not (step.is_approved() or has_command):
            return await step.ask_for_approval()
        timeout = step.status.timeout or await step_settings.step_timeout(
            step.rendering.at(step.position)
        )
        if not tasks:
            fresh = (TaskProgress(),) * len(step.tasks)
            step.status = steps.with_previous(
                steps.with_tasks(step.status, iteration, fresh), iteration, label
            )
        step.status = steps.in_progress(step.status, timeout, now())
        return None

    async def _run_in_time(self) -> Outcome:
        """Run the tasks, under the item's timeout if it has one."""
        step, index = self._step, self._iteration
        if index is None:
            return await self._run_tasks()
        # An item is not to blame for the time in which no controller followed its command.
        is_new = not items.deadline_of(step.status, index) or self._has_lost_command()
        if is_new and (step.declared.item_timeout or items.deadline_of(step.status, index)):
            timeout = await step_settings.item_timeout(self.rendering())
            step.status = items.with_timeout(step.status, index, timeout, now())
        outcome = await self._run_tasks()
        item = steps.item_at(step.status, index)
        if isinstance(outcome, Done | Failed) or not item.deadline:
            return outcome
        if is_new and outcome == HELD_BACK:  # Nor for the time in which it waits for its turn.
            step.status = items.with_timeout(step.status, index, "", now())
        elif times.has_passed(item.deadline, now()):
            return self.give_up(quorum.timed_out(step.status, index, outcome))
        else:
            step.ctx.clock.requeue_at(times.parse_time(item.deadline))
        return outcome

    def _has_lost_command(self) -> bool:
        followed = self._step.ctx.memory.commands.by_slot
        return any(
            task.pod and self._slot(at) not in followed for at, task in enumerate(self._tasks)
        )

    def _record_success(self) -> Failed | None:
        """Mark the item as done, and add what it printed to the outputs that go by item."""
        step, index = self._step, self._iteration
        if index is None:
            return None
        done, state = steps.with_item_done(step.status, index), step.ctx.state
        result = item_outputs.published(state.status, done, steps.item_at(done, index).outputs)
        if isinstance(result, Failed):
            return result
        state.reset(result)
        step.status = done
        return None

    def _with_advice(self, outcome: Outcome) -> Outcome:
        """Add how to get past a step that runs for an unfinished spec and cannot finish."""
        spec = self._step.rendering.unfinished.get(self._previous)
        if spec is None or well_known.IGNORE_UNFINISHED in outcome.message:
            return outcome
        then = ", and run the plan again" if isinstance(outcome, Failed) else ""
        return replace(outcome, message=f"{outcome.message.rstrip('.')}. {spec.advice}{then}.")

    def _is_too_late(self) -> bool:
        deadline = items.deadline_of(self._step.status, self._iteration)
        return times.has_passed(deadline, now()) or self._step.is_too_late()

    async def _run_tasks(self) -> Outcome:
        outcomes: list[Outcome] = []
        may_go_on = Done if self._step.declared.sequential else Done | Waiting
        for index, task in enumerate(self._step.tasks):
            # After a failure or a retry nothing more is begun, but a running command is awaited.
            must_stop = not all(isinstance(each, may_go_on) for each in outcomes)
            if not must_stop or self._tasks[index].pod:
                outcomes.append(await self._run_task(index, task))
        return worst(outcomes)

    async def _run_task(self, index: int, task: Task) -> Outcome:
        step, resumed = self._step, self._tasks[index]
        if resumed.done:
            return Done()
        ctx = TaskContext(
            **vars(step.ctx.for_run(step.rendering.target, step.run)),
            slot=self._slot(index),
            is_too_late=self._is_too_late,
            progress=resumed,
            step=self.rendering(),
            render_nearby=partial(applied_alongside, step.rendering, step.position),
            on_progress=partial(self._record_progress, index),
        )
        outcome = await _run_task_kind(task, ctx)
        if isinstance(outcome, Done):
            self._record_progress(index, TaskProgress(done=True))
        return outcome

    def _slot(self, index: int) -> commands.Slot:
        return commands.Slot(self._step.run.uid, self._step.position, self._iteration, index)

    def _record_progress(self, index: int, task: TaskProgress) -> None:
        tasks = progress.replaced(self._tasks, index, task)
        self._step.status = steps.with_tasks(self._step.status, self._iteration, tasks)


async def _run_task_kind(task: Task, ctx: TaskContext) -> Outcome:
    try:
        return await KINDS[task.kind].advance(task, ctx)
    except OutdatedError:
        raise
    except KudoError as error:
        return outcome_of(error)
    except Exception as error:
        log.exception('Task "%s" met a fault', task.name)
        return Retry(f'Task "{task.name}" met a fault in the controller; see its log. {error!r}')


def outcome_of(error: KudoError) -> Outcome:
    if isinstance(error, RenderError):
        return Failed("TaskRenderingError", str(error), final=True)
    return api_errors.retry_for(error) if isinstance(error, ApiError) else Retry(str(error))
