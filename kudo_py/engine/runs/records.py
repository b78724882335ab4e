"""Keeps each run in its place in the status: `run`, `sharedRuns`, `parkedRuns` or `history`."""

from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.limits import MAX_HISTORY


def active(status: InstanceStatus, uid: str) -> Run:
    """Return the run with this UID, which must not have ended."""
    return next(run for run in status.active_runs if run.uid == uid)


def is_active(status: InstanceStatus, uid: str) -> bool:
    return any(run.uid == uid for run in status.active_runs)


def followed_by(status: InstanceStatus, run: Run) -> Run | None:
    """Return the run whose `onFailure` or `finally` this run is."""
    return next((each for each in status.runs if each.number == run.follows), None)


def next_number(status: InstanceStatus) -> int:
    """Return the number of the next run to start."""
    return status.runs[0].number + 1 if status.runs else 1


def with_run(status: InstanceStatus, run: Run) -> InstanceStatus:
    """Replace the record of a run. A shared or parked one that has ended goes to the history."""
    if status.run and status.run.number == run.number:
        return status.replace(run=run)

    def updated(runs: tuple[Run, ...]) -> tuple[Run, ...]:
        return tuple(run if each.number == run.number else each for each in runs)

    shared, parked = updated(status.shared_runs), updated(status.parked_runs)
    ended = tuple(each for each in shared + parked if each.status.terminal)
    return status.replace(
        shared_runs=tuple(each for each in shared if not each.status.terminal),
        parked_runs=tuple(each for each in parked if not each.status.terminal),
        history=ended + updated(status.history),
    )


def with_new_run(status: InstanceStatus, run: Run) -> InstanceStatus:
    """Record a run that starts, and trim the history."""
    if run.concurrency == "shared":
        status = status.replace(shared_runs=(*status.shared_runs, run))
    else:
        earlier = (status.run, *status.history) if status.run else status.history
        status = status.replace(run=run, history=earlier)
    old = status.history[MAX_HISTORY:]
    # A run that leaves the history stays in `sources` while an object is as it applied it.
    return status.replace(
        history=status.history[:MAX_HISTORY] + tuple(each for each in old if each.next_follow_up),
        sources=tuple(each for each in old if not each.next_follow_up) + status.sources,
    )


def parked(status: InstanceStatus, run: Run) -> InstanceStatus:
    """Take the active run out of `run`, for one that is about to start."""
    return status.replace(run=None, parked_runs=(*status.parked_runs, run))


def without_parked(status: InstanceStatus, run: Run) -> InstanceStatus:
    """Forget a parked run that is about to start again under a new number."""
    request = status.last_request
    if request and request.run == run.number:
        request = request.replace(run=next_number(status))
    others = tuple(each for each in status.parked_runs if each.number != run.number)
    return status.replace(parked_runs=others, last_request=request)
