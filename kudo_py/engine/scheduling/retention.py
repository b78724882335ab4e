"""Chooses the finished PlanRuns to delete."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.engine.base.limits import MAX_FINISHED_PLAN_RUNS, MAX_FINISHED_TRIGGERED_RUNS
from kudo_py.engine.objects.managed_fields import owners_of, path_to
from kudo_py.engine.runs.step_progress.calls import caller_of

_BY_HAND = {"kubectl-create", "kubectl-patch", "kubectl-edit", "kudo"}


def is_disposable(metadata: Json) -> bool:
    """Return whether no tool manages the PlanRun. One that did would create and run it again."""
    return bool(metadata.get("generateName")) or is_made_by_hand(metadata)


def is_made_by_hand(metadata: Json) -> bool:
    """Return whether only `kudo`, the controller or an imperative kubectl command wrote it."""
    if well_known.KUBECTL_LAST_APPLIED in metadata.get("annotations", {}):
        return False  # A client-side apply that changes nothing comes to own only this.
    writers = {
        (entry["manager"], entry["operation"]) for entry in owners_of(metadata, path_to("spec"))
    }
    known = {(manager, "Update") for manager in (*_BY_HAND, well_known.FIELD_MANAGER)}
    return bool(writers) and writers <= known


def surplus(disposable: Iterable[PlanRun], keep: Mapping[str, int]) -> list[PlanRun]:
    """Return those beyond the limits, which `keep` gives for each schedule.

    The latest success of each schedule stays in any case, as does one that a task has yet to see.
    """
    groups: dict[str, list[PlanRun]] = defaultdict(list)
    triggered: dict[str, list[PlanRun]] = defaultdict(list)
    for each in (each for each in disposable if each.has_ended and not caller_of(each)):
        schedule = each.metadata.labels.get(well_known.SCHEDULE, "")
        if trigger := each.metadata.labels.get(well_known.TRIGGER):
            triggered[trigger].append(each)
        else:
            groups[schedule if schedule in keep else ""].append(each)
    extra: list[PlanRun] = []
    for group in triggered.values():
        extra += sorted(group, key=_age, reverse=True)[MAX_FINISHED_TRIGGERED_RUNS:]
    for schedule, group in groups.items():
        group.sort(key=_age, reverse=True)
        success = next((each for each in group if each.status.status is State.COMPLETE), None)
        old = group[keep.get(schedule, MAX_FINISHED_PLAN_RUNS) :]
        extra += (each for each in old if not (schedule and each is success))
    return extra


def _age(plan_run: PlanRun) -> tuple[str, str, int]:
    """Return a sort key. The API server's clock comes first: ours may have been far ahead."""
    status = plan_run.status
    return plan_run.metadata.creation_timestamp or "", status.finished_at, status.run
