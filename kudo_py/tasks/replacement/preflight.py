"""Refusing a size that a volume cannot have, before the first step of a plan writes anything."""

from contextlib import suppress

from kudo_py.engine import progress, storage
from kudo_py.engine.outcome import Failed
from kudo_py.engine.stamping import ref_of
from kudo_py.render import RenderError
from kudo_py.tasks import delete, replacing
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.preview import applied_in
from kudo_py.tasks.rendering import Rendering, StepRendering
from kudo_py.tasks.scope import Site


async def of_plan(site: Site, rendering: Rendering) -> Failed | None:
    """Look as far ahead as is certain: up to a deletion, and past what waits for outputs.

    Each task checks its own objects again. This asks the server only if a size has changed.
    """
    blueprint, plan = site.target.blueprint, site.journal.status.plan_status[rendering.plan]
    steps = [step for phase in plan.phases for step in phase.steps]
    has_begun = any(
        step.tasks or step.items or step.status.terminal for step in steps if step.status
    )
    kinds = (storage.CLAIM, storage.STATEFUL_SET)
    if has_begun or not any(key[:2] in kinds for key in site.journal.inventory):
        return None
    for position, _, step in progress.steps_of(blueprint.plans[rendering.plan]):
        with suppress(RenderError):  # That step will report it.
            for turn in await rendering.turns(position):
                if not await turn.is_wanted():
                    continue
                if any(blueprint.tasks[name].kind == delete.KIND for name in step.tasks):
                    return None
                if "outputs" not in str(step.when):
                    refusal = await replacing.check(site, await _existing(site, turn))
                    if isinstance(refusal, Failed):
                        return refusal
    return None


async def _existing(site: Site, turn: StepRendering) -> list[Placement]:
    items = []
    for manifest in await applied_in(turn):
        ref = ref_of(manifest.body)
        if (entry := site.journal.inventory.get(ref.key)) and (
            kind := await site.cluster.kind_of(ref)
        ):
            entry = entry.but(pending=turn.origin)
            items.append(Placement(manifest.template, kind, ref, manifest.body, entry, None))
    return items
