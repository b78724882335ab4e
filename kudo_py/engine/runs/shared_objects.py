"""Keeps runs that are active at the same time away from each other's objects."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed, Waiting


def why_not_applied(
    status: InstanceStatus, run: Run, entry: InventoryEntry | None
) -> Failed | Waiting | None:
    """Return why a run may not apply the object that has this entry, or not yet."""
    if entry is None or (entry.deleted and entry.one_off):
        return None
    if not entry.one_off:
        return None if entry.requested else _refusal(run, entry.ref)
    other = next((each for each in status.active_runs if each.number == entry.run), None)
    if other and other.number != run.number and not entry.finished:
        return Waiting(f'{entry} is in use by run {other.number} of plan "{other.plan}"')
    return None


def why_not_deleted(
    status: InstanceStatus, run: Run, ref: ObjectRef, entry: InventoryEntry | None
) -> Failed | Waiting | None:
    """Return why a run may not delete an object, or not yet."""
    if entry:
        return why_not_applied(status, run, entry)
    # One that is not in the inventory was made by a workload.
    is_data = any(each.ref.key == ref.key and not each.requested for each in status.claims)
    return _refusal(run, ref) if is_data or ref.kind == "Pod" else None


def _refusal(run: Run, ref: ObjectRef) -> Failed | None:
    if run.concurrency != "shared":
        return None
    return Failed("NotAllowedWhenShared", refusal_message(run.plan, ref), final=True)


def refusal_message(plan: str, ref: ObjectRef) -> str:
    return (
        f'Plan "{plan}" is `shared`, so it may not change {ref}, which a lifecycle plan manages. '
        "Take that out of the plan, or remove its `concurrency`."
    )
