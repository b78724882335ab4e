"""Takes a run as far as it can go without waiting."""

import asyncio
import time
from contextlib import suppress

from kudo_py import durations
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.runs import Cause, Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import earlier_runs, prerequisites, pruning
from kudo_py.controller.runs.step_driver import StepDriver
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import progress, records, transitions
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.scheduling import follow_ups, stuck_runs
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.engine.status.conditions import forbidden_blocker
from kudo_py.render import RenderError
from kudo_py.tasks import outputs, preflight
from kudo_py.tasks.applier.config_hashes import record_baselines
from kudo_py.tasks.registry import check_task
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.template_context import RunInfo

_MAX_PARALLEL_ITERATIONS = 16
_OBSERVATION_WAIT_SECONDS = 1


class RunDriver:
    """Checks a run's plan, runs the steps that are ready, and ends the run."""

    def __init__(self, ctx: ReconcileContext, target: DesiredState, run: Run) -> None:
        self._ctx = ctx
        self._target = target
        self._run = run
        self._parsed_version = target.parsed_version
        run_info = RunInfo.for_active_run(run, ctx.state.instance, target)
        self._rendering = ctx.renderings.of_plan(target, run.plan, run_info, announce=True)
        self._slots = asyncio.Semaphore(_MAX_PARALLEL_ITERATIONS)
        self._waits_until = 0.0

    async def advance(self) -> Outcome:
        """Run the steps, and end the run if it is over. Otherwise return what holds it up."""
        ctx, run = self._ctx, self._run
        logs.set_run(run)
        await ctx.manager.caches.snapshots.ensure(self._parsed_version)
        outcome = (
            self._check()
            or await ctx.manager.cel.check_conditions(
                self._parsed_version, run.plan, ctx.state.metadata.namespace
            )
            or await outputs.fill_in_defaults(ctx.state, self._rendering)
            or await self._start_timeout()
            or await self._check_sizes()
            or await self._run_steps()
        )
        if self._plan.status is State.COMPLETE and not isinstance(outcome, Failed):
            outcome = await self._publish() or outcome
        if self._plan.status is State.IN_PROGRESS and self._run.deadline:
            outcome = self._check_deadline(outcome)
        if isinstance(outcome, Failed):
            ctx.state.update(follow_ups.fail, run.uid, outcome, self._target, now())
        elif self._plan.status is State.COMPLETE:
            await self._complete()
        else:
            self._report(outcome)
        return outcome

    def _report(self, outcome: Outcome) -> None:
        """Record what holds the run up."""
        ctx, run = self._ctx, self._run
        ctx.state.update(stuck_runs.with_outcome, run.uid, outcome, now())
        if isinstance(outcome, Blocked) and (run.cause.lifecycle or run.cause is Cause.DELETION):
            ctx.findings.blocker = Blocker(outcome.reason, outcome.message)
        elif isinstance(outcome, Retry) and outcome.forbidden and run.cause.lifecycle:
            message = f'Plan "{run.plan}" cannot go on: {outcome.message}'
            ctx.findings.blocker = forbidden_blocker(ctx.state.status, message, now())

    @property
    def _plan(self) -> PlanStatus:
        return self._ctx.state.status.plan_status[self._run.plan]

    @_plan.setter
    def _plan(self, plan: PlanStatus) -> None:
        self._ctx.state.update(transitions.with_plan, plan)

    def _check(self) -> Failed | None:
        """Validate the plan, so that a mistake in its last step fails it before any change."""
        fault = next(plan_faults(self._parsed_version, self._run.plan, check_task), None)
        if fault is None:
            return None
        failure = Failed(fault.reason, fault.message)
        if fault.position:
            self._plan = progress.with_outcome(self._plan, fault.position, failure)
        return failure

    async def _start_timeout(self) -> Failed | None:
        """Set the deadline that Jinja gives. The engine sets any other, as it starts the run."""
        written = self._parsed_version.plans[self._run.plan].timeout
        if self._run.timeout is not None or not durations.has_jinja(written):
            return None
        try:
            timeout = await step_settings.plan_timeout(self._rendering)
        except RenderError as error:
            return Failed("TaskRenderingError", str(error), final=True)
        self._run = records.active(self._ctx.state.status, self._run.uid).replace(
            timeout=timeout, deadline=times.deadline_after(timeout, now())
        )
        self._ctx.state.update(records.with_run, self._run)
        return None

    async def _check_sizes(self) -> Failed | None:
        ctx, run = self._ctx, self._run
        run_info = RunInfo.for_active_run(run, ctx.state.instance, self._target)
        return await preflight.check_sizes(
            ctx.for_run(self._target, run), ctx.renderings.of_plan(self._target, run.plan, run_info)
        )

    async def _run_steps(self) -> Outcome:
        wait = await earlier_runs.await_leftover_work(self._ctx, self._run)
        if isinstance(wait, Done):
            wait = await prerequisites.check(self._ctx, self._parsed_version, self._run.plan)
        if not isinstance(wait, Done):
            for position in progress.runnable(self._parsed_version, self._plan):
                self._plan = progress.with_outcome(self._plan, position, wait)
            return wait
        await record_baselines(self._ctx.for_run(self._target, self._run))
        outcomes: dict[Position, Outcome] = {}
        await self._run_untried(outcomes)
        while await self._wait_until_observed():
            outcomes = {at: each for at, each in outcomes.items() if not isinstance(each, Waiting)}
            await self._run_untried(outcomes)
        return worst(list(outcomes.values()))

    async def _run_untried(self, outcomes: dict[Position, Outcome]) -> None:
        while not self._ctx.is_overtaken(self._run):
            runnable = progress.runnable(self._parsed_version, self._plan)
            if not (positions := [each for each in runnable if each not in outcomes]):
                break
            # No step is cut off in mid-request: what it did must reach the inventory.
            results = await asyncio.gather(*map(self._run_step, positions), return_exceptions=True)
            for position, result in zip(positions, results, strict=True):
                if isinstance(result, BaseException):
                    raise result
                outcomes[position] = result

    async def _wait_until_observed(self) -> bool:
        """Wait briefly for Kubernetes to observe the applied workloads; return whether it waited.

        A status that says that a workload has not been observed yet would be outdated at once.
        """
        ctx = self._ctx
        unobserved = ctx.cluster.unobserved
        if (
            not unobserved
            or self._plan.status is not State.IN_PROGRESS
            or ctx.is_overtaken(self._run)
        ):
            return False
        self._waits_until = self._waits_until or time.monotonic() + _OBSERVATION_WAIT_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(self._waits_until - time.monotonic()):
                for managed, place in unobserved:
                    await managed.wait_until_observed(place)
        unobserved.clear()
        return True

    async def _run_step(self, position: Position) -> Outcome:
        step = StepDriver(self._ctx, self._run, self._rendering, position, self._slots)
        return await step.advance()

    def _check_deadline(self, outcome: Outcome) -> Outcome:
        """Fail the run if its deadline has passed, and otherwise ask for a reconcile then.

        Call it after the steps, so that what ended while no controller was running still counts.
        """
        if times.has_passed(self._run.deadline, now()):
            timeout = self._run.timeout or self._parsed_version.plans[self._run.plan].timeout
            return steps.timed_out("The plan", timeout, outcome)
        self._ctx.clock.requeue_at(times.parse_time(self._run.deadline))
        return outcome

    @property
    def _settles_the_spec(self) -> bool:
        attempt = self._ctx.state.status.attempted
        return self._run.cause.lifecycle and attempt is not None and len(attempt.remaining) == 1

    async def _publish(self) -> Failed | None:
        if self._run.cause is Cause.DELETION:  # Nobody is left to read them.
            return None
        completed = self._ctx.state.status.completed
        if (
            self._run.concurrency == "shared"
            and completed
            and completed.digest != self._run.previous
        ):
            return None  # A newer spec has completed meanwhile, and its values stand.
        return await outputs.publish(
            self._ctx.state, self._rendering, settles=self._settles_the_spec
        )

    async def _complete(self) -> None:
        ctx = self._ctx
        if self._settles_the_spec:
            await pruning.mark_leftovers(ctx, self._target, self._run)
        ctx.state.update(transitions.complete, self._run.uid, self._target, now())
