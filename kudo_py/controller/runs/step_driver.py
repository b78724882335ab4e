"""Takes one step as far as it can go: its items, its deadline and its tries."""

import asyncio
from dataclasses import replace

from kudo_py.api.runs import Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import in_flight, inventory_sync, quorum_driver
from kudo_py.controller.runs.iteration_driver import HELD_BACK, IterationDriver, outcome_of
from kudo_py.controller.runs.running_step import RunningStep
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting, with_subject, worst
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import commands, steps
from kudo_py.engine.runs.step_progress.steps import Iteration
from kudo_py.errors import KudoError
from kudo_py.tasks.rendering.plans import PlanRendering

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
        self._step = RunningStep(ctx, run, rendering, position)
        self._slots = slots

    async def advance(self) -> Outcome:
        ctx, step, uid = self._ctx, self._step, self._step.run.uid
        outcome = ctx.memory.commands.failures.get((uid, step.position)) or await self._outcome()
        if isinstance(outcome, Failed):
            outcome = in_flight.defer_failure(ctx, uid, step.position, outcome)
        # Held back by the failure of another, it has nothing to say of itself.
        if outcome != HELD_BACK:
            step.plan = progress.with_outcome(step.plan, step.position, outcome)
        return outcome

    async def _outcome(self) -> Outcome:
        step = self._step
        try:
            outcome = await self._try()
        except KudoError as error:
            outcome = outcome_of(error)
        outcome = commands.once_commands_end(step.status, step.tasks, outcome)
        outcome = replace(outcome, message=self._ctx.redactor.redact(outcome.message))
        if step.status.deadline and not isinstance(outcome, Done | Failed):
            outcome = self._check_deadline(outcome)
        return self._after_failure(outcome) if isinstance(outcome, Failed) else outcome

    async def _try(self) -> Outcome:
        step = self._step
        if step.status.retry_at and not times.has_passed(step.status.retry_at, now()):
            self._ctx.clock.requeue_at(times.parse_time(step.status.retry_at))
            return Waiting(step.status.message)
        if step.declared.for_each is not None and step.status.items is None:
            items = await step.rendering.items(step.position) or []
            if self._ctx.redactor.holds_secret([item.value for item in items]):
                return _SECRET_ITEMS
            step.status = steps.with_items(step.status, items)
        if step.declared.need is not None:
            return await quorum_driver.begin(step) or quorum_driver.conclude(
                step, await self._run_iterations()
            )
        outcomes = await self._run_iterations()
        outcome = worst([self._with_label(*each) for each in outcomes.items()])
        return Done() if isinstance(outcome, Done) and step.status.items is not None else outcome

    def _with_label(self, iteration: Iteration, outcome: Outcome) -> Outcome:
        if iteration is None or outcome == HELD_BACK or self._step.status.awaits_approval:
            return outcome
        return with_subject(steps.label_of(self._step.status, iteration), outcome)

    async def _run_iterations(self) -> dict[Iteration, Outcome]:
        iterations = steps.iterations_left(self._step.status)
        outcomes: dict[Iteration, Outcome] = {}
        if self._step.is_serial:
            may_go_on = Done | Failed if self._step.status.need else Done
            for iteration in iterations:
                outcomes[iteration] = await self._run_iteration(iteration)
                if not isinstance(outcomes[iteration], may_go_on):
                    break
            return outcomes
        results = await asyncio.gather(
            *map(self._run_iteration, iterations), return_exceptions=True
        )
        for iteration, result in zip(iterations, results, strict=True):
            if isinstance(result, BaseException):
                raise result
            outcomes[iteration] = result
        return outcomes

    async def _run_iteration(self, iteration: Iteration) -> Outcome:
        async with self._slots:
            return await IterationDriver(self._step, iteration).advance()

    def _check_deadline(self, outcome: Outcome) -> Outcome:
        status, declared = self._step.status, self._step.declared
        if times.has_passed(status.deadline, now()):
            timeout = status.timeout or declared.timeout
            return steps.timed_out(f'Step "{declared.name}"', timeout, outcome)
        self._ctx.clock.requeue_at(times.parse_time(status.deadline))
        return outcome

    def _after_failure(self, failure: Failed) -> Outcome:
        step = self._step
        failure = commands.final_if_still_running(step.status, step.tasks, failure)
        if not steps.may_try_again(step.status, step.declared, failure):
            return failure
        step.status, pause = steps.before_next_try(step.status, step.declared, failure, now())
        step.plan = progress.with_outcome(step.plan, step.position, pause)
        inventory_sync.mark_jobs_for_replacement(self._ctx, step.run, step.position)
        self._ctx.clock.requeue_at(times.parse_time(step.status.retry_at))
        return pause
