"""Records the plans whose last run failed without making the Instance unready, as a backup does.

The history is short, so a frequent plan would soon push such a run out of it.
"""

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import FailedRun, InstanceStatus
from kudo_py.engine.runs.starting import INVALID_PLAN
from kudo_py.engine.runs.transitions import CANCELLED_REASONS, SUPERSEDED

_MAX_PLANS = 50
# No later run could clear the failure of a plan that does not exist.
_IGNORED = (SUPERSEDED, *CANCELLED_REASONS, INVALID_PLAN)


def with_failed_runs(status: InstanceStatus) -> InstanceStatus:
    """Add each plan's latest failure, and remove it once the plan has completed."""
    failed = {each.plan: each for each in status.failed_runs}
    for run in reversed(status.runs):
        if run.plan in failed and run.number <= failed[run.plan].number:
            continue
        if run.status is State.COMPLETE:
            failed.pop(run.plan, None)
        elif _counts(run):
            failed[run.plan] = FailedRun(
                plan=run.plan, number=run.number, reason=run.reason, finished_at=run.finished_at
            )
    newest = sorted(failed.values(), key=lambda each: each.number, reverse=True)
    return status.replace(failed_runs=tuple(newest[:_MAX_PLANS]))


def _counts(run: Run) -> bool:
    stalls = run.cause.lifecycle or run.cause in (Cause.ROLLBACK, Cause.DELETION)
    return run.status is State.FATAL_ERROR and not stalls and run.reason not in _IGNORED
