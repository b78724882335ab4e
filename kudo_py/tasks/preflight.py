"""Rejects a size that a volume cannot have, before the first step of a plan writes anything."""

from contextlib import suppress

from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.render import RenderError
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.applier.replacement import replacing
from kudo_py.tasks.context import ApplyContext
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.simulation.planned_objects import applied_in


async def check_sizes(ctx: ApplyContext, rendering: PlanRendering) -> Failed | None:
    """Check the plan's steps up to its first deletion, except those that depend on outputs.

    Each task checks its own objects again. This asks the server only if a size has changed.
    """
    parsed_version, plan = ctx.target.parsed_version, ctx.state.status.plan_status[rendering.plan]
    steps = [step for _, _, step in steps_of(plan)]
    has_begun = any(
        step.tasks or step.items or step.status.terminal for step in steps if step.status
    )
    kinds = (storage.CLAIM, storage.STATEFUL_SET)
    if has_begun or not any(key[:2] in kinds for key in ctx.state.inventory):
        return None
    for position, _, step in steps_of(parsed_version.plans[rendering.plan]):
        with suppress(RenderError):  # That step will report it.
            for iteration in await rendering.iterations(position):
                if not await iteration.is_wanted():
                    continue
                if any(
                    parsed_version.kind_of(parsed_version.tasks[name]).deletes
                    for name in step.tasks
                ):
                    return None
                if "outputs" not in str(step.when):
                    refusal = await replacing.check_sizes(ctx, await _existing(ctx, iteration))
                    if isinstance(refusal, Failed):
                        return refusal
    return None


async def _existing(ctx: ApplyContext, iteration: StepRendering) -> list[PreparedObject]:
    objects = []
    for manifest in await applied_in(iteration):
        ref = ref_of(manifest.body)
        if (entry := ctx.state.inventory.get(ref.key)) and (kind := await ctx.cluster.kind_of(ref)):
            entry = entry.replace(pending=iteration.origin)
            objects.append(PreparedObject(manifest.template, kind, ref, manifest.body, entry, None))
    return objects
