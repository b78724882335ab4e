"""Finds the objects that no lifecycle plan renders any longer. In doubt, an object stays."""

import re
from collections.abc import Callable
from dataclasses import replace

from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.runs import Run
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.references import REFERABLE, has_pods, references_of
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.engine.status.drift import ObjectKey
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo

# A `when` that names one of these says when to apply an object, not whether it should exist.
_VARIES_BY_RUN = re.compile(r"(?<![\w.])(previous|first_install|outputs|inputs|run|run_id)\b")


class PlanError(KudoError):
    """A lifecycle plan has a fault, so it is unknown which objects it renders."""


async def find_leftovers(
    rendering: Callable[[DesiredState, str, RunInfo], PlanRendering],
    instance: Instance,
    target: DesiredState,
    run: Run,
    cluster: Cluster,
) -> list[InventoryEntry]:
    """Return the objects that no plan makes and no workload uses, as a spec's last run ends."""
    candidates = [
        entry
        for entry in instance.status.inventory
        if entry.run != run.number and not (entry.requested or entry.deleted)
    ]
    wanted = await rendered_by_lifecycle(rendering, instance, target) if candidates else set()
    unwanted = [entry for entry in candidates if entry.key not in wanted]
    if not (target.parsed_version.prunes and any(entry.kind in REFERABLE for entry in unwanted)):
        return unwanted
    used = await _used_by_workloads(cluster, instance, {entry.key for entry in unwanted})
    return [entry for entry in unwanted if entry.key not in used]


async def _used_by_workloads(
    cluster: Cluster, instance: Instance, unwanted: set[ObjectKey]
) -> set[ObjectKey]:
    """Return what the workloads that stay refer to. One may be as an earlier version left it."""
    used: set[ObjectKey] = set()
    for entry in instance.status.inventory:
        if not has_pods(entry) or entry.finished or entry.deleted:
            continue
        kind, there = await cluster.kind_in_any_version(entry), cluster.within(entry.namespace)
        seen = await there.get_cached(kind, entry.name) if kind else None
        if kind is None or seen is None or seen.gone or seen.finished:
            continue
        if entry.key in unwanted and not is_spared(entry, seen):
            continue
        try:
            body = await there.read(kind, entry.name)
        except ApiError as error:
            if not error.forbidden:
                raise
            return {key for key in unwanted if key[1] in REFERABLE}
        refs = references_of(body) if body else []
        used |= {ref.replace(namespace=entry.namespace).key for ref in refs}
    return used


def is_spared(entry: InventoryEntry, seen: Observed) -> bool:
    """Return whether pruning leaves an object: it is kept, running, or being deleted."""
    is_running = entry.one_off and not (seen.finished or seen.health.paused)
    return entry.keep or seen.ownership.keep or is_running or seen.held_by is not None


async def rendered_by_lifecycle(
    rendering: Callable[[DesiredState, str, RunInfo], PlanRendering],
    instance: Instance,
    target: DesiredState,
) -> set[ObjectKey]:
    """Return the keys of the objects that any lifecycle plan creates.

    Each plan is rendered as it would run now, and as it last ran but with no earlier spec. So an
    object that only a first install creates is not a leftover.
    """
    parsed_version, status = target.parsed_version, instance.status
    keys: set[ObjectKey] = set()
    for plan in parsed_version.lifecycle_plans:
        if fault := next(plan_faults(parsed_version, plan, check_task), None):
            raise PlanError(fault.message)
        present = replace(RunInfo.for_next_run(instance, target, plan), unfinished=())
        keys |= await _keys_of_plan(rendering(target, plan, present), strict=True)
        last = next((run for run in (*status.runs, *status.sources) if run.plan == plan), None)
        past = replace(present, number=last.number if last else 1, previous=None)
        keys |= await _keys_of_plan(rendering(target, plan, past), strict=False)
    return keys


async def _keys_of_plan(rendering: PlanRendering, *, strict: bool) -> set[ObjectKey]:
    keys: set[ObjectKey] = set()
    for position, _, _ in steps_of(rendering.target.parsed_version.plans[rendering.plan]):
        try:
            for step in await rendering.iterations(position):
                keys |= await _keys_of_step(step)
        except RenderError:
            if strict:
                raise
    return keys


async def _keys_of_step(step: StepRendering) -> set[ObjectKey]:
    condition = step.target.parsed_version.imports.expanded(str(step.declared.when))
    varies_by_run = _VARIES_BY_RUN.search(condition)
    if not (varies_by_run or await step.is_wanted()):
        return set()
    keys: set[ObjectKey] = set()
    for task in (step.target.parsed_version.tasks[name] for name in step.declared.tasks):
        kind = KINDS[task.kind]
        try:
            keys |= {ref.key for ref in await kind.also_creates(task, step)}
            keys |= {ref_of(each.body).key for each in await kind.applies(task, step)}
        except RenderError:
            if not varies_by_run:  # Otherwise its templates may count on the condition.
                raise
    return keys
