"""Chooses the objects that a rollback restores or removes, and records its progress."""

from datetime import datetime

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import TaskProgress
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import origins, progress, transitions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ROLLBACK

# The steps of `starting.ROLLBACK_PLAN`.
RESTORE, REMOVE = Position(0, 0), Position(0, 1)


def to_restore(status: InstanceStatus) -> list[InventoryEntry]:
    """Return the objects to restore, in the order in which they were applied.

    It includes those that seem untouched, since a crash may have come between changing one and
    recording that.
    """
    origins = ((entry.origin, entry) for entry in status.inventory)
    ordered = [
        ((each.run, each.phase, each.step), entry) for each, entry in origins if each is not None
    ]
    return [entry for _, entry in sorted(ordered, key=lambda pair: pair[0])]


def is_spared(entry: InventoryEntry) -> bool:
    """Return whether a rollback leaves the object as it is.

    A volume that has grown cannot shrink, and an older CRD could drop stored fields.
    """
    return not entry.deleted and entry.kind in ("PersistentVolumeClaim", "CustomResourceDefinition")


def has_reapplied(status: InstanceStatus) -> bool:
    """Return whether every object has been applied again, so that only its health is awaited."""
    return bool(progress.step_at(status.plan_status[ROLLBACK], RESTORE).tasks)


def with_reapplied(status: InstanceStatus, reapplied: bool) -> InstanceStatus:
    plan = status.plan_status[ROLLBACK]
    tasks = (TaskProgress(issued=True),) if reapplied else ()
    step = progress.step_at(plan, RESTORE).replace(tasks=tasks)
    return transitions.with_plan(status, progress.with_step(plan, RESTORE, step))


def unrestorable(status: InstanceStatus) -> list[InventoryEntry]:
    """Return the changed objects with no recorded earlier state: adopted, or left by KUDO."""
    changed = (entry for entry in status.inventory if entry.pending and not entry.origin)
    return [entry for entry in changed if not (entry.fresh or entry.one_off or entry.requested)]


def should_remove(entry: InventoryEntry) -> bool:
    """Return whether a rollback deletes the object. A failed Job stays, for its logs."""
    return entry.fresh and not entry.keep and not entry.one_off


def complete(
    status: InstanceStatus, uid: str, installed: DesiredState, now: datetime
) -> InstanceStatus:
    """End the rollback. The attempt stays failed, and only its kept objects remain."""
    attempt = status.attempted
    status = transitions.complete(status, uid, installed, now).replace(
        inventory=tuple(
            entry
            if origins.is_in_use(status, entry)
            else entry.replace(
                pending=None, optional=entry.optional or entry.fresh, size=_size_after(entry)
            )
            for entry in status.inventory
        ),
        immutable_parameters=installed.immutable_parameters,
    )
    if attempt and attempt.failure:
        return status.replace(
            attempted=attempt.replace(rolled_back=True, unsettled=(), upgrading=False)
        )
    return status


def _size_after(entry: InventoryEntry) -> str:
    """Return the size to record for the object after a rollback.

    A spared claim keeps a size that no spec asks for, so the next one does not shrink it.
    """
    return "0" if entry.size and entry.pending and is_spared(entry) else entry.size
