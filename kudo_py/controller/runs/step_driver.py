"""Takes one step as far as it can go: its approval, its items, its tasks and its tries."""

import asyncio
import logging
from dataclasses import replace
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.progress import PlanStatus, State, StepStatus, TaskProgress
from kudo_py.api.runs import Run
from kudo_py.api.tasks import Task
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.runs import in_flight, inventory_sync
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, with_subject, worst
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import commands, progress, steps, transitions
from kudo_py.engine.runs.steps import Iteration
from kudo_py.engine.runs.unfinished import Item
from kudo_py.engine.triggers import run_controls
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.simulation.planned_objects import applied_alongside

log = logging.getLogger(__name__)

_SKIPPED = Done("Skipped: its `when` is false.")
_HELD_BACK = Waiting("")
_SECRET_ITEMS = Failed(
    "TaskRenderingError",
    "An item of `forEach` holds a secret value, and items are shown in status. Go over names or "
    "positions, as in `range(params.users | length)`, and look the secret up in the task.",
    final=True,
)


class StepDriver:
    def __init__(
        self,
        ctx: ReconcileContext,
        run: Run,
        rendering: PlanRendering,
        position: Position,
        slots: asyncio.Semaphore,
    ) -> None:
        self._ctx = ctx
        self._run = run
        self._rendering = rendering
        self._position = position
        self._slots = slots
        self._parsed_version = rendering.target.parsed_version
        self._phase, self._declared = progress.declared_at(
            self._parsed_version.plans[run.plan], position
        )

    async def advance(self) -> Outcome:
        ctx, uid = self._ctx, self._run.uid
        outcome = ctx.memory.commands.failures.get((uid, self._position)) or await self._outcome()
        if isinstance(outcome, Failed):
            outcome = in_flight.defer_failure(ctx, uid, self._position, outcome)
        # Held back by the failure of another, it has nothing to say of itself.
        if outcome != _HELD_BACK:
            self._plan = progress.with_outcome(self._plan, self._position, outcome)
        return outcome

    async def _outcome(self) -> Outcome:
        try:
            outcome = await self._try()
        except KudoError as error:
            outcome = _outcome_of(error)
        outcome = commands.once_commands_end(self._step, outcome)
        outcome = replace(outcome, message=self._ctx.redactor.redact(outcome.message))
        if self._step.deadline and not isinstance(outcome, Done | Failed):
            outcome = self._check_deadline(outcome)
        return self._after_failure(outcome) if isinstance(outcome, Failed) else outcome

    @property
    def _plan(self) -> PlanStatus:
        return self._ctx.state.status.plan_status[self._run.plan]

    @_plan.setter
    def _plan(self, plan: PlanStatus) -> None:
        self._ctx.state.update(transitions.with_plan, plan)

    @property
    def _step(self) -> StepStatus:
        return progress.step_at(self._plan, self._position)

    @_step.setter
    def _step(self, step: StepStatus) -> None:
        self._plan = progress.with_step(self._plan, self._position, step)

    async def _try(self) -> Outcome:
        if self._step.retry_at and not times.has_passed(self._step.retry_at, now()):
            self._ctx.clock.requeue_at(times.parse_time(self._step.retry_at))
            return Waiting(self._step.message)
        if self._declared.for_each is not None and self._step.items is None:
            items = await self._rendering.items(self._position) or []
            if self._ctx.redactor.holds_secret([item.value for item in items]):
                return _SECRET_ITEMS
            self._step = steps.with_items(self._step, items)
        iterations, outcomes = steps.iterations_left(self._step), []
        if self._parsed_version.is_serial(self._phase.strategy):
            for iteration in iterations:
                outcomes.append(await self._run_iteration(iteration))
                if not isinstance(outcomes[-1], Done):
                    break
        else:
            for result in await asyncio.gather(
                *map(self._run_iteration, iterations), return_exceptions=True
            ):
                if isinstance(result, BaseException):
                    raise result
                outcomes.append(result)
        outcome = worst(outcomes)
        return Done() if isinstance(outcome, Done) and self._step.items is not None else outcome

    async def _run_iteration(self, iteration: Iteration) -> Outcome:
        async with self._slots:
            if self._plan.status is State.FATAL_ERROR:  # A step beside it has failed.
                return _HELD_BACK
            try:
                outcome = await self._begin(iteration) or await self._run_tasks(iteration)
            except RenderError as error:
                outcome = _outcome_of(error)
        if isinstance(outcome, Done):
            self._step = steps.with_iteration_done(self._step, iteration)
        elif outcome != _HELD_BACK:
            outcome = self._with_advice(iteration, outcome)
        if iteration is None or outcome == _HELD_BACK or self._step.awaits_approval:
            return outcome
        return with_subject(steps.label_of(self._step, iteration), outcome)

    async def _begin(self, iteration: Iteration) -> Outcome | None:
        """Check the iteration's `when` and approval. Return None if its tasks may run."""
        tasks, label = (
            steps.tasks_of(self._step, iteration),
            steps.previous_of(self._step, iteration),
        )
        is_ignored = label and label not in self._rendering.unfinished
        if is_ignored and not any(task.pod for task in tasks):
            tasks = ()
        if not tasks:
            if self._is_too_late():
                return _HELD_BACK
            if (wanted := await self._wanted(iteration)) is None:
                return _SKIPPED
            label = wanted.origin.previous
        # A retry inherits begun iterations, but no approval. A running command is awaited.
        if not (self._is_approved() or any(task.pod for task in tasks)):
            self._step = self._step.replace(awaits_approval=True)
            return Waiting("It waits for approval. Give it with `kudo plan approve`.")
        if not tasks:
            fresh = (TaskProgress(),) * len(self._declared.tasks)
            self._step = steps.with_previous(
                steps.with_tasks(self._step, iteration, fresh), iteration, label
            )
        self._step = steps.in_progress(self._step, self._declared, now())
        return None

    async def _wanted(self, iteration: Iteration) -> StepRendering | None:
        value, label = (
            steps.item_of(self._step, iteration),
            steps.previous_of(self._step, iteration),
        )
        if iteration is None or not label:
            return await self._rendering.wanted_iteration(self._position, Item(value))
        # The completed spec may give this item too, if it had begun for a spec now ignored.
        own = await self._rendering.at(self._position).items() or []
        source = "" if any(same(each, value) for each in own) else label
        return await self._rendering.wanted_iteration(self._position, Item(value, source))

    def _with_advice(self, iteration: Iteration, outcome: Outcome) -> Outcome:
        """Add how to get past a step that runs for an unfinished spec and cannot finish."""
        spec = self._rendering.unfinished.get(steps.previous_of(self._step, iteration))
        if spec is None or well_known.IGNORE_UNFINISHED in outcome.message:
            return outcome
        then = ", and run the plan again" if isinstance(outcome, Failed) else ""
        return replace(outcome, message=f"{outcome.message.rstrip('.')}. {spec.advice}{then}.")

    def _is_too_late(self) -> bool:
        """Return whether the step must begin nothing new."""
        deadlines = self._run.deadline, self._step.deadline
        is_overdue = any(times.has_passed(each, now()) for each in deadlines)
        is_failing = self._ctx.memory.commands.is_failing(self._run.uid)
        return is_overdue or is_failing or self._ctx.is_overtaken(self._run)

    def _is_approved(self) -> bool:
        ctx = self._ctx
        return not self._declared.approval or self._declared.name in run_controls.approved_steps(
            ctx.state.instance, self._run, ctx.plan_runs
        )

    async def _run_tasks(self, iteration: Iteration) -> Outcome:
        outcomes: list[Outcome] = []
        may_go_on = Done if self._declared.sequential else Done | Waiting
        for index, name in enumerate(self._declared.tasks):
            # After a failure or a retry nothing more is begun, but a running command is awaited.
            must_stop = not all(isinstance(each, may_go_on) for each in outcomes)
            if not must_stop or steps.tasks_of(self._step, iteration)[index].pod:
                outcomes.append(
                    await self._run_task(iteration, index, self._parsed_version.tasks[name])
                )
        return worst(outcomes)

    async def _run_task(self, iteration: Iteration, index: int, task: Task) -> Outcome:
        resumed = steps.tasks_of(self._step, iteration)[index]
        if resumed.done:
            return Done()
        ctx = TaskContext(
            **vars(self._ctx.for_run(self._rendering.target, self._run)),
            slot=commands.Slot(self._run.uid, self._position, iteration, index),
            is_too_late=self._is_too_late,
            progress=resumed,
            step=self._rendering_of(iteration),
            render_nearby=partial(applied_alongside, self._rendering, self._position),
            on_progress=partial(self._record_progress, iteration, index),
        )
        outcome = await _run_task_kind(task, ctx)
        if isinstance(outcome, Done):
            self._record_progress(iteration, index, TaskProgress(done=True))
        return outcome

    def _record_progress(self, iteration: Iteration, index: int, task: TaskProgress) -> None:
        tasks = progress.replaced(steps.tasks_of(self._step, iteration), index, task)
        self._step = steps.with_tasks(self._step, iteration, tasks)

    def _rendering_of(self, iteration: Iteration) -> StepRendering:
        item, label = steps.item_of(self._step, iteration), steps.previous_of(self._step, iteration)
        return self._rendering.at(self._position, item, label)

    def _check_deadline(self, outcome: Outcome) -> Outcome:
        if times.has_passed(self._step.deadline, now()):
            return steps.timed_out(f'Step "{self._declared.name}"', self._declared.timeout, outcome)
        self._ctx.clock.requeue_at(times.parse_time(self._step.deadline))
        return outcome

    def _after_failure(self, failure: Failed) -> Outcome:
        failure = commands.final_if_still_running(
            self._step, self._declared, self._parsed_version, failure
        )
        if not steps.may_try_again(self._step, self._declared, failure):
            return failure
        self._step, pause = steps.before_next_try(self._step, self._declared, failure, now())
        self._plan = progress.with_outcome(self._plan, self._position, pause)
        inventory_sync.mark_jobs_for_replacement(self._ctx, self._run, self._position)
        self._ctx.clock.requeue_at(times.parse_time(self._step.retry_at))
        return pause


async def _run_task_kind(task: Task, ctx: TaskContext) -> Outcome:
    try:
        return await KINDS[task.kind].advance(task, ctx)
    except OutdatedError:
        raise
    except KudoError as error:
        return _outcome_of(error)
    except Exception as error:
        log.exception('Task "%s" met a fault', task.name)
        return Retry(f'Task "{task.name}" met a fault in the controller; see its log. {error!r}')


def _outcome_of(error: KudoError) -> Outcome:
    if isinstance(error, RenderError):
        return Failed("TaskRenderingError", str(error), final=True)
    return api_errors.retry_for(error) if isinstance(error, ApiError) else Retry(str(error))
