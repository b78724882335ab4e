"""Creating the PlanRuns that an Instance's schedules call for."""

from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.data import volumes
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.triggers import schedules
from kudo_py.engine.triggers.schedules import Firing
from kudo_py.errors import listing
from kudo_py.kube import ApiError


async def fire(journal: ReconcileContext, desired: DesiredState | Blocker) -> None:
    """Before any plan: the write that starts a firing's run then records the firing too."""
    _plan(journal, desired)
    for firing in list(schedules.due(journal.instance, journal.now())):
        if why := _why_skipped(journal, firing):
            journal.status = schedules.skipped(journal.status, firing, why, journal.now())
        else:
            await _create(journal, firing)


def look_ahead(journal: ReconcileContext, desired: DesiredState | Blocker) -> None:
    """After the plans, since the install that schedules wait for may just have completed."""
    _plan(journal, desired)
    for firing in list(schedules.after_skips(journal.instance)):
        if not _why_skipped(journal, firing):
            journal.status = schedules.unblocked(journal.status, firing)
    if moment := schedules.next_look(journal.instance):
        journal.wake_at(moment)


def _why_skipped(journal: ReconcileContext, firing: Firing) -> str:
    if earlier := schedules.overlapped(firing, journal.status, journal.plan_runs):
        advice = "If it is stuck, use `kudo plan cancel`."
        return f'its PlanRun "{earlier.metadata.name}" has not ended. {advice}'
    # Backups of an empty volume would push the good ones out.
    if lost := volumes.lost_claims(journal.status):
        return f"the data of PersistentVolumeClaim {listing(lost, 5)} is gone."
    return ""


def _plan(journal: ReconcileContext, desired: DesiredState | Blocker) -> None:
    # A typo elsewhere in the spec must not stop the backups.
    parsed_version = desired.parsed_version if isinstance(desired, DesiredState) else None
    journal.status = schedules.planned(journal.instance, parsed_version, journal.now())


async def _create(journal: ReconcileContext, firing: Firing) -> None:
    manager, collection = journal.manager, PLAN_RUNS.path(journal.metadata.namespace)
    try:
        manager.plan_runs.put(await manager.client.create(collection, firing.manifest()))
    except ApiError as error:
        if not error.conflict:
            journal.status = schedules.refused(journal.status, firing, str(error))
            journal.setbacks.append(Retry(str(error), error.retry_after))
            return
    journal.status = schedules.fired(journal.status, firing, journal.now())
