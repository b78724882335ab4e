"""Keeps the runs and revisions that are needed to apply each object again, and no others."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_REVISION_BYTES, MAX_REVISIONS
from kudo_py.engine.spec.parsed_version import ROLLBACK


def is_half_changed(status: InstanceStatus) -> bool:
    """Return whether objects have been changed for a spec that has not completed."""
    attempt = status.attempted
    return status.completed is None or bool(attempt and attempt.unsettled)


def commit_pending(status: InstanceStatus) -> InstanceStatus:
    """Make each object's pending origin its origin, if no run is active or left to roll back."""
    if status.active_run or any(ROLLBACK in run.on_failure for run in status.runs):
        return status
    if not is_half_changed(status):
        entries = (each if is_in_use(status, each) else _settled(each) for each in status.inventory)
        status = status.replace(inventory=tuple(entries))
    return trimmed(status)


def is_in_use(status: InstanceStatus, entry: InventoryEntry) -> bool:
    """Return whether a shared run that is still in progress has applied the object."""
    return any(run.number == entry.run for run in status.shared_runs)


def run_numbered(status: InstanceStatus, number: int) -> Run | None:
    return next((run for run in (*status.runs, *status.sources) if run.number == number), None)


def known_revisions(status: InstanceStatus) -> list[Revision]:
    carried = (run.revision for run in (*status.runs, *status.sources))
    return [each for each in (status.completed, *status.revisions, *carried) if each]


def revision_of(status: InstanceStatus, digest: str) -> Revision | None:
    return next((each for each in known_revisions(status) if each.digest == digest), None)


def trimmed(status: InstanceStatus) -> InstanceStatus:
    """Drop the old runs and revisions that no object needs, or that exceed the size limit."""
    numbers = {
        origin.run
        for entry in status.inventory
        for origin in (entry.origin, entry.pending)
        if origin and not entry.one_off and not entry.requested
    }
    sources = [run for run in (*status.runs, *status.sources) if run.number in numbers]
    needed = {digest for run in sources for digest in (run.digest, run.previous)}
    budget = _SizeBudget(status.completed)
    revisions = [
        each
        for age, each in enumerate(status.revisions)
        if (age < MAX_REVISIONS or each.digest in needed) and budget.spend_on(each)
    ]

    def slim(run: Run) -> Run:
        if run.revision is None or not run.status.terminal:
            return run
        if run is status.run and run.cause is Cause.DELETION:  # To tell a fix when one comes.
            return run
        stays = (
            run.number in numbers
            and not budget.includes(run.revision)
            and budget.spend_on(run.revision)
        )
        return run if stays else run.replace(revision=None)

    return status.replace(
        run=status.run and slim(status.run),
        history=tuple(map(slim, status.history)),
        sources=tuple(slim(run) for run in status.sources if run.number in numbers),
        revisions=tuple(revisions),
    )


def _settled(entry: InventoryEntry) -> InventoryEntry:
    origin = None if entry.optional or entry.deleted else entry.pending or entry.origin
    if (origin, None, False) == (entry.origin, entry.pending, entry.fresh):
        return entry
    return entry.replace(origin=origin, pending=None, fresh=False)


class _SizeBudget:
    """The bytes that are left for the parameters of stored revisions."""

    def __init__(self, completed: Revision | None) -> None:
        self._left = MAX_REVISION_BYTES
        self._digests = {completed.digest} if completed else set()

    def includes(self, revision: Revision) -> bool:
        return revision.digest in self._digests

    def spend_on(self, revision: Revision) -> bool:
        """Count the revision if it fits; return whether it does."""
        size = len(canonical(revision.parameters))
        if size > self._left:
            return False
        self._left -= size
        self._digests.add(revision.digest)
        return True
