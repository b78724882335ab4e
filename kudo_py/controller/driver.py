"""Taking a run as far as it can go without waiting."""

import asyncio
import logging
from functools import partial

from kudo_py.api.operator_version import Task
from kudo_py.api.progress import PlanStatus, State, TaskProgress
from kudo_py.api.status import Cause, Run
from kudo_py.controller import logs, prerequisites, upkeep
from kudo_py.controller.clock import now
from kudo_py.controller.journal import Journal
from kudo_py.controller.writer import OutdatedError
from kudo_py.engine import progress, runs
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.conditions import for_want_of_a_right
from kudo_py.engine.outcome import Blocked, Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.progress import Position
from kudo_py.engine.target import Obstacle, Target
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import check_task, faults
from kudo_py.tasks.preview import applied_at
from kudo_py.tasks.scope import Scope
from kudo_py.tasks.table import KINDS

log = logging.getLogger(__name__)

_STEPS_AT_ONCE = 16


class Driver:
    def __init__(self, journal: Journal, target: Target, run: Run) -> None:
        self._journal = journal
        self._target = target
        self._run = run
        self._blueprint = target.blueprint
        self._rendering = journal.rendering(target, run.plan, run.number, run.uid)
        self._slots = asyncio.Semaphore(_STEPS_AT_ONCE)

    async def advance(self) -> Outcome:
        """Ends the run if it is over. Otherwise the outcome says what holds it up."""
        journal = self._journal
        logs.turn_to_run(self._run)
        outcome = self._check() or await self._run_steps()
        if isinstance(outcome, Failed):
            journal.status = runs.fail(journal.status, outcome, now())
        elif self._plan.status is State.COMPLETE:
            journal.status = runs.complete(journal.status, self._target, now())
            if self._run.cause.lifecycle and journal.status.attempted is None:
                await upkeep.excuse_leftovers(journal, self._target, self._run.number)
        elif isinstance(outcome, Blocked) and self._run.cause is not Cause.REQUEST:
            journal.obstacle = Obstacle(outcome.reason, outcome.message)
        elif isinstance(outcome, Retry) and outcome.forbidden and self._run.cause.lifecycle:
            message = f'Plan "{self._run.plan}" cannot go on: {outcome.message}'
            journal.obstacle = for_want_of_a_right(journal.status, message, now())
        return outcome

    @property
    def _plan(self) -> PlanStatus:
        return self._journal.status.plan_status[self._run.plan]

    @_plan.setter
    def _plan(self, plan: PlanStatus) -> None:
        self._journal.status = runs.with_plan(self._journal.status, plan)

    def _check(self) -> Failed | None:
        """A mistake in the last step fails the plan before the first has changed anything."""
        fault = next(plan_faults(self._blueprint, self._run.plan, check_task), None)
        if fault is None:
            return None
        failure = Failed(fault.reason, fault.message)
        if fault.position:
            self._plan = progress.with_outcome(self._plan, fault.position, failure)
        return failure

    async def _run_steps(self) -> Outcome:
        wait = await upkeep.stop_abandoned(self._journal)
        if isinstance(wait, Done):
            wait = await prerequisites.of_plan(self._journal, self._blueprint, self._run.plan)
        if not isinstance(wait, Done):
            for position in progress.runnable(self._blueprint, self._plan):
                self._plan = progress.with_outcome(self._plan, position, wait)
            return wait
        outcomes: dict[Position, Outcome] = {}
        while not self._journal.is_overtaken:
            runnable = progress.runnable(self._blueprint, self._plan)
            if not (positions := [each for each in runnable if each not in outcomes]):
                break
            # No step is cut off in mid-request: what it did must reach the inventory.
            results = await asyncio.gather(*map(self._run_step, positions), return_exceptions=True)
            for position, result in zip(positions, results, strict=True):
                if isinstance(result, BaseException):
                    raise result
                outcomes[position] = result
        return worst(list(outcomes.values()))

    async def _run_step(self, position: Position) -> Outcome:
        _, step = progress.declared_at(self._blueprint.plans[self._run.plan], position)
        outcomes: list[Outcome] = []
        async with self._slots:
            if self._plan.status is State.FATAL_ERROR:  # A step beside it has failed.
                return Done()
            if not progress.step_at(self._plan, position).tasks:
                fresh = (TaskProgress(),) * len(step.tasks)
                self._plan = progress.with_tasks(self._plan, position, fresh)
            for index, name in enumerate(step.tasks):
                outcomes.append(await self._run_task(position, index, self._blueprint.tasks[name]))
                if not isinstance(outcomes[-1], Done | Waiting):
                    break
        outcome = worst(outcomes)
        self._plan = progress.with_outcome(self._plan, position, outcome)
        return outcome

    async def _run_task(self, position: Position, index: int, task: Task) -> Outcome:
        resumed = progress.step_at(self._plan, position).tasks[index]
        if resumed.done:
            return Done()
        scope = Scope(
            cluster=self._journal.cluster,
            journal=self._journal,
            target=self._target,
            run=self._run,
            progress=resumed,
            step=self._rendering.at(position),
            render_nearby=partial(self._render_nearby, position),
            on_progress=partial(self._record, position, index),
        )
        outcome = await _attempt(task, scope)
        if isinstance(outcome, Done):
            self._record(position, index, TaskProgress(done=True))
        return outcome

    def _record(self, position: Position, index: int, task: TaskProgress) -> None:
        tasks = progress.replaced(progress.step_at(self._plan, position).tasks, index, task)
        self._plan = progress.with_tasks(self._plan, position, tasks)

    async def _render_nearby(self, position: Position) -> list[Manifest]:
        manifests = []
        for other in progress.alongside(self._blueprint, self._run.plan, position):
            try:
                manifests += await applied_at(self._rendering, [other])
            except RenderError:  # That step will report it.
                continue
        return manifests


async def _attempt(task: Task, scope: Scope) -> Outcome:
    try:
        return await KINDS[task.kind].run(task, scope)
    except OutdatedError:
        raise
    except RenderError as error:
        return Failed("TaskRenderingError", str(error))
    except ApiError as error:
        return faults.setback(error)
    except KudoError as error:
        return Retry(str(error))
    except Exception as error:
        log.exception('Task "%s" met a fault', task.name)
        return Retry(f'Task "{task.name}" met a fault in the controller; see its log. {error!r}')
