"""The PlanRuns that one Instance's `RunPlan` tasks make for another, and wait for.

A waiting task has the PlanRun and its Instance in `awaiting`. The PlanRun has a label that names
the caller, until the caller no longer waits.
"""

from collections.abc import Iterator

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.names import with_suffix
from kudo_py.api.plan_run import PlanRun, PlanRunSpec
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import transitions
from kudo_py.engine.runs.step_progress.commands import Slot


def plan_run_name(words: str, identity: object) -> str:
    """Return a name that fits a label, and is the same whenever `identity` is."""
    end = f"-{digest_of(identity)[:10]}"
    start = "".join(each if each.isascii() and each.isalnum() else "-" for each in words.lower())
    return with_suffix(start, end)


def name_for(caller: Metadata, run: Run, slot: Slot, retried: int, spec: PlanRunSpec) -> str:
    """Return the PlanRun's name, which is the same after a crash and differs for each try."""
    place = [*slot.position, slot.iteration, slot.task]
    identity = [caller.uid, run.number, run.uid, place, retried]
    return plan_run_name(f"{caller.name}-{spec.instance}-{spec.plan}", identity)


def manifest(caller: Metadata, name: str, spec: PlanRunSpec) -> Json:
    metadata = Metadata(name=name, labels={well_known.AWAITED_BY: caller.name})
    return PlanRun(metadata=metadata, spec=spec).manifest()


def references(name: str, instance: str) -> tuple[ObjectRef, ObjectRef]:
    """Return what the calling task waits for."""
    return (
        ObjectRef(api_version=API_VERSION, kind=PlanRun.KIND, name=name),
        ObjectRef(api_version=API_VERSION, kind=Instance.KIND, name=instance),
    )


def caller_of(plan_run: PlanRun) -> str:
    """Return the name of the Instance that waits for the PlanRun, if any does."""
    return plan_run.metadata.labels.get(well_known.AWAITED_BY, "")


def awaited_plan_runs(status: InstanceStatus) -> set[str]:
    return {ref.name for ref in _awaited(status) if ref.kind == PlanRun.KIND}


def awaited_instances(status: InstanceStatus) -> set[str]:
    """Return the Instances whose plans it waits for, and the children that are not ready yet."""
    return {ref.name for ref in _awaited(status) if ref.kind == Instance.KIND}


def _awaited(status: InstanceStatus) -> Iterator[ObjectRef]:
    going_on = (run for run in status.runs if not (run.status.terminal or run.cancelled_at))
    plans = filter(None, (transitions.plan_of(status, run) for run in going_on))
    for step in (step for plan in plans for _, _, step in steps_of(plan)):
        if step.status and step.status.terminal:
            continue
        items = (item for item in step.items or () if not (item.done or item.failure))
        for task in (*step.tasks, *(task for item in items for task in item.tasks)):
            yield from (
                ref for ref in task.awaiting if ref.api_version == API_VERSION and not ref.namespace
            )
