"""Previews one run, step by step, by asking each task's kind."""

from functools import partial

from kudo_py.api.progress import TaskProgress
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs import starting
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.outputs import not_public
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.preview import step_settings
from kudo_py.preview.describing import Describer
from kudo_py.preview.dry_run_context import DryRunContext
from kudo_py.preview.result import Section
from kudo_py.render import RenderError
from kudo_py.tasks.applier.config_hashes import record_baselines
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.outputs import evaluate, fill_in_defaults
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.step_settings import plan_timeout
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.simulation.planned_objects import applied_alongside


class RunPreview:
    """The preview of one run. Unlike a real run it goes on after a failure, to show them all."""

    def __init__(
        self,
        dry_run: DryRunContext,
        describer: Describer,
        target: DesiredState,
        request: RunRequest,
    ) -> None:
        self._dry_run = dry_run
        self._describer = describer
        self._target = target
        self._parsed_version = target.parsed_version
        dry_run.state.update_from_instance(starting.start, target, request, dry_run.clock.now())
        self.run = run = dry_run.state.status.runs[0]
        self._run_info = RunInfo.for_active_run(run, dry_run.state.instance, target)

    async def sections(self) -> list[Section]:
        """Return a heading for the plan, and a section for each step."""
        run = self.run
        heading = Section(f'Plan "{run.plan}" would run ({run.cause}).')
        if run.status.terminal:
            heading.effects.append(Effect(Action.FAIL, run.message))
        else:
            found = plan_faults(self._parsed_version, run.plan, check_task)
            heading.effects += (Effect(Action.FAIL, fault.message) for fault in found)
        if heading.effects:
            return [heading]
        rendering = self._dry_run.renderings.of_plan(
            self._target, run.plan, self._run_info, announce=True
        )
        if failure := await fill_in_defaults(self._dry_run.state, rendering):
            heading.effects.append(Effect(Action.FAIL, failure.message))
        try:
            await plan_timeout(rendering)
        except RenderError as error:
            heading.effects.append(self._describer.describe_render_error(error, self._target))
        await record_baselines(self._dry_run.for_run(self._target, run))
        await self._describer.record_secret_fields(self._target, run.plan, self._run_info)
        sections = [heading]
        for position, phase, step in steps_of(self._parsed_version.plans[run.plan]):
            sections.append(section := Section(f"Step {phase.name}/{step.name}", depth=1))
            try:
                await self._step(rendering, position, section.effects)
            except RenderError as error:
                section.effects.append(self._describer.describe_render_error(error, self._target))
        sections[-1].effects += await self._leaking_outputs(rendering)
        return sections

    async def _leaking_outputs(self, rendering: PlanRendering) -> list[Effect]:
        """Return the failures of outputs that hold a secret. Others may need a command's result."""
        dry_run = self._dry_run
        return [
            Effect(Action.FAIL, not_public(name).message)
            async for name, value in evaluate(rendering, "value", lambda: dry_run.state.outputs)
            if not isinstance(value, RenderError) and dry_run.redactor.holds_secret(value)
        ]

    async def _step(
        self, rendering: PlanRendering, position: Position, effects: list[Effect]
    ) -> None:
        iterations, gated = await rendering.iterations(position), False
        effects += await step_settings.preview(rendering.at(position), iterations)
        if not (iterations or effects):
            effects.append(Effect(Action.SKIP, "its `forEach` is empty"))
        for iteration in iterations:
            item = (
                ""
                if iteration.declared.for_each is None
                else f"item {shown(iteration.origin.item)}"
            )
            if not await iteration.is_wanted():
                effects.append(
                    Effect(Action.SKIP, f"{item}: its `when` is false".removeprefix(": "))
                )
                continue
            if iteration.previous:
                note = f"`previous` is the unfinished spec {iteration.previous.label}"
                effects.append(Effect(Action.NOTE, note))
            if iteration.declared.approval and not gated:
                effects.append(Effect(Action.WAIT, "for approval"))
                gated = True
            if item:
                effects.append(Effect(Action.NOTE, f"for {item}:"))
            for index, name in enumerate(iteration.declared.tasks):
                ctx = TaskContext(
                    **vars(self._dry_run.for_run(self._target, self.run)),
                    slot=Slot(self.run.uid, position, None, index),
                    is_too_late=lambda: False,
                    progress=TaskProgress(),
                    step=iteration,
                    render_nearby=partial(applied_alongside, rendering, position),
                    on_progress=lambda _: None,
                )
                task = self._parsed_version.tasks[name]
                effects += await KINDS[task.kind].preview(task, ctx, self._describer)
