"""Which objects the lifecycle still has a use for. In doubt, it has."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import Run
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.drift import ObjectKey
from kudo_py.engine.observed import Observed
from kudo_py.engine.progress import steps_of
from kudo_py.engine.target import Target
from kudo_py.errors import KudoError
from kudo_py.render import RenderError
from kudo_py.tasks.preview import applied_in
from kudo_py.tasks.rendering import Occasion, Rendering, StepRendering, ref_of
from kudo_py.tasks.table import check_task

# A `when` that names one of these says when to apply an object, not whether it should exist.
_OF_THE_MOMENT = re.compile(r"(?<![\w.])(previous|outputs|inputs|run|run_id)\b")


class PlanError(KudoError):
    pass


async def leftovers(
    rendering: Callable[[Target, str, Occasion], Rendering],
    instance: Instance,
    target: Target,
    run: Run,
) -> list[InventoryEntry]:
    """As the last run of a spec completes."""
    candidates = [
        entry
        for entry in instance.status.inventory
        if entry.run != run.number and not (entry.requested or entry.deleted)
    ]
    wanted = await rendered_by_lifecycle(rendering, instance, target) if candidates else set()
    return [entry for entry in candidates if entry.key not in wanted]


def is_spared(entry: InventoryEntry, seen: Observed) -> bool:
    is_at_work = entry.one_off and not seen.finished
    return entry.keep or seen.claim.keep or is_at_work or seen.held_by is not None


async def rendered_by_lifecycle(
    rendering: Callable[[Target, str, Occasion], Rendering], instance: Instance, target: Target
) -> set[ObjectKey]:
    """Each plan is rendered as it would be now, and as it was: when it last ran, with nothing
    before it. An object that only a first install makes is thus no leftover."""
    blueprint, status = target.blueprint, instance.status
    keys: set[ObjectKey] = set()
    for plan in blueprint.lifecycle_plans:
        if fault := next(plan_faults(blueprint, plan, check_task), None):
            raise PlanError(fault.message)
        present = Occasion.imagined(instance, target, plan)
        keys |= await _rendered(rendering(target, plan, present), strict=True)
        last = next((run for run in (*status.runs, *status.sources) if run.plan == plan), None)
        past = replace(present, number=last.number if last else 1, previous=None)
        keys |= await _rendered(rendering(target, plan, past), strict=False)
    return keys


async def _rendered(rendering: Rendering, *, strict: bool) -> set[ObjectKey]:
    keys: set[ObjectKey] = set()
    for position, _, _ in steps_of(rendering.target.blueprint.plans[rendering.plan]):
        try:
            for turn in await rendering.turns(position):
                keys |= await _of_turn(turn)
        except RenderError:
            if strict:
                raise
    return keys


async def _of_turn(turn: StepRendering) -> set[ObjectKey]:
    if not _OF_THE_MOMENT.search(str(turn.declared.when)):
        return await _keys(turn) if await turn.is_wanted() else set()
    with suppress(RenderError):  # Its templates may count on the condition.
        return await _keys(turn)
    return set()


async def _keys(turn: StepRendering) -> set[ObjectKey]:
    return {ref_of(each.body).key for each in await applied_in(turn)}
