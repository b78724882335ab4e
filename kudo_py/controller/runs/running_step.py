"""One step of an active run: what it declares, and its progress in the working status."""

from kudo_py.api.progress import PlanStatus, StepStatus
from kudo_py.api.runs import Run
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Waiting
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import progress, transitions
from kudo_py.engine.runs.step_progress import quorum
from kudo_py.engine.scheduling import run_controls
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.plans import PlanRendering


class RunningStep:
    """A step, as its driver and those of its iterations share it.

    Iterations run side by side, so read `status` again after each `await`.
    """

    def __init__(
        self, ctx: ReconcileContext, run: Run, rendering: PlanRendering, position: Position
    ) -> None:
        self.ctx = ctx
        self.run = run
        self.rendering = rendering
        self.position = position
        self.parsed_version = parsed_version = rendering.target.parsed_version
        phase, self.declared = progress.declared_at(parsed_version.plans[run.plan], position)
        self.is_serial = parsed_version.is_serial(phase.strategy)
        self.tasks = [parsed_version.tasks[name] for name in self.declared.tasks]

    @property
    def plan(self) -> PlanStatus:
        return self.ctx.state.status.plan_status[self.run.plan]

    @plan.setter
    def plan(self, plan: PlanStatus) -> None:
        self.ctx.state.update(transitions.with_plan, plan)

    @property
    def status(self) -> StepStatus:
        return progress.step_at(self.plan, self.position)

    @status.setter
    def status(self, step: StepStatus) -> None:
        self.plan = progress.with_step(self.plan, self.position, step)

    def is_too_late(self) -> bool:
        """Return whether the step must begin nothing new."""
        deadlines = self.run.deadline, self.status.deadline
        return (
            any(times.has_passed(each, now()) for each in deadlines)
            or quorum.is_out_of_reach(self.status)
            or self.ctx.memory.commands.is_failing(self.run.uid)
            or self.ctx.is_overtaken(self.run)
        )

    def is_approved(self) -> bool:
        ctx = self.ctx
        return not self.declared.approval or self.declared.name in run_controls.approved_steps(
            ctx.state.instance, self.run, ctx.plan_runs
        )

    async def ask_for_approval(self) -> Waiting:
        warning = await step_settings.warning(self.rendering.at(self.position))
        self.status = self.status.replace(awaits_approval=True)
        return Waiting(
            f"It waits for approval. Give it with `kudo plan approve`. {warning}".strip()
        )
