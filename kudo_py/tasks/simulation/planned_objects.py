"""Renders the objects that a plan would apply, without a cluster."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.limits import MAX_OBJECTS, TOO_MANY_OBJECTS
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.objects.kinds import cluster_scoped_kinds
from kudo_py.engine.objects.metadata import in_namespace, ref_of
from kudo_py.engine.runs.progress import concurrent_steps
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import resolve_inputs
from kudo_py.engine.spec.parsed_version import CLEANUP
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.errors import KudoError, suggest
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.simulation import inline_fields
from kudo_py.tasks.simulation.simulated_outputs import SimulatedRun


async def render_plan(
    renderer: Renderer,
    instance: Instance,
    target: DesiredState,
    plan: str,
    inputs: Json | None = None,
    on_omission: Callable[[str], None] = lambda message: None,
) -> list[Json]:
    """Return the objects that a plan would apply, in order.

    They lack what only a run can know: its uid, owners and dependencies hashes. A step is left out
    if it fails on an output for which there is only a placeholder. The Jinja in the tasks' own
    fields and in the outputs is evaluated too, though it gives no object.
    """
    parsed_version = target.parsed_version
    if plan not in parsed_version.plans:
        raise KudoError(
            f'{parsed_version} has no plan "{plan}". {suggest(plan, parsed_version.plans)}'
        )
    if fault := next(plan_faults(parsed_version, plan, check_task), None):
        raise KudoError(fault.message)
    values, lacking = resolve_inputs(parsed_version, plan, inputs or {})
    run_info = replace(RunInfo.for_next_run(instance, target, plan), inputs=values)
    run = SimulatedRun(renderer, instance, target, plan, run_info)
    if errors := await run.begin():
        raise errors[0]
    if not lacking:
        await inline_fields.try_timeout(run.rendering)
    applied: list[Manifest] = []
    keys = set()
    for position, _, step in steps_of(parsed_version.plans[plan]):
        for task in (parsed_version.tasks[name] for name in step.tasks):
            if failure := KINDS[task.kind].check_parameters(task, target.revision.parameters):
                raise KudoError(failure.message)
        run.begin_step(step)
        try:
            manifests = await applied_at(run.rendering, [position])
        except RenderError as error:
            text = f"{parsed_version.templates.get(error.template)} {step.for_each} {step.when}"
            text += str(step.args)
            if not run.may_mislead(text):
                raise
            on_omission(f'Step "{step.name}" is left out, as it may need a real output. {error}')
            manifests = []
        else:
            if not lacking:
                await inline_fields.try_step(run.rendering, position)
        run.simulate_step(step)
        applied += manifests
        keys |= {ref_of(each.body).key for each in manifests}
        if len(keys) > MAX_OBJECTS:
            raise KudoError(TOO_MANY_OBJECTS)
    if plan != CLEANUP and not lacking:
        await inline_fields.try_outputs(run)
    if plan in parsed_version.lifecycle_plans and not lacking:
        await inline_fields.try_probes(run)
    global_kinds = cluster_scoped_kinds(each.body for each in applied)
    home = instance.metadata.namespace
    return [
        in_namespace(each.body, home, namespaced=ref_of(each.body).key[:2] not in global_kinds)
        for each in applied
    ]


async def applied_at(rendering: PlanRendering, positions: Iterable[Position]) -> list[Manifest]:
    """Return the objects that these steps apply. The plan must have no faults."""
    manifests: list[Manifest] = []
    for position in positions:
        for iteration in await rendering.iterations(position):
            if await iteration.is_wanted():
                manifests += await applied_in(iteration)
    return manifests


async def applied_alongside(rendering: PlanRendering, position: Position) -> list[Manifest]:
    """Return the objects of a step, and of the steps that may run at the same time."""
    manifests = []
    for other in concurrent_steps(rendering.target.parsed_version, rendering.plan, position):
        with suppress(RenderError):  # That step will report it.
            manifests += await applied_at(rendering, [other])
    return manifests


async def applied_in(iteration: StepRendering) -> list[Manifest]:
    """Return the objects that the tasks of one iteration of a step apply."""
    tasks = (iteration.target.parsed_version.tasks[name] for name in iteration.declared.tasks)
    return [each for task in tasks for each in await KINDS[task.kind].applies(task, iteration)]
