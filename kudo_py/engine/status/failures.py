"""Records the plans outside the lifecycle whose last run failed, such as a backup or a `finally`.

The history is short, so a frequent plan would soon push such a run out of it.
"""

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import FailedRun, InstanceStatus
from kudo_py.engine.base.condition_builder import ConditionDraft, not_ready
from kudo_py.engine.runs.starting import INVALID_PLAN
from kudo_py.engine.runs.transitions import CANCELLED_REASONS, PREEMPTED, SUPERSEDED

FINALLY_FAILED = "FinallyFailed"

_MAX_PLANS = 50
# No later run could clear the failure of a plan that does not exist.
_IGNORED = (SUPERSEDED, *CANCELLED_REASONS, INVALID_PLAN)


def with_failed_runs(status: InstanceStatus) -> InstanceStatus:
    """Add each plan's latest failure, and remove it once the plan has completed."""
    failed = {each.plan: each for each in status.failed_runs}
    for run in reversed(status.runs):
        earlier = failed.get(run.plan)
        if earlier and run.number <= earlier.number:
            continue
        if run.status is State.COMPLETE:
            failed.pop(run.plan, None)
        elif (is_unfinished := _is_unfinished_finally(run)) or _counts(run):
            failed[run.plan] = FailedRun(
                plan=run.plan,
                number=run.number,
                reason=run.reason,
                finished_at=run.finished_at,
                unfinished_finally=is_unfinished or bool(earlier and earlier.unfinished_finally),
            )
    newest = sorted(failed.values(), key=lambda each: each.number, reverse=True)
    return status.replace(failed_runs=tuple(newest[:_MAX_PLANS]))


def unfinished_finally(status: InstanceStatus) -> list[ConditionDraft]:
    """Return the conditions while a `finally` has not done its work, such as a thaw."""
    failed = next((each for each in status.failed_runs if each.unfinished_finally), None)
    if failed is None:
        return []
    message = (
        f'Plan "{failed.plan}" is a `finally`, and its run {failed.number} ended as '
        f"{failed.reason}. See `kudo plan history`, and run it again with `kudo plan retry --run "
        f"{failed.number}` or `kudo plan trigger`."
    )
    return not_ready("False", FINALLY_FAILED, message, stalled=True)


def _is_unfinished_finally(run: Run) -> bool:
    """A preempted or superseded one does not count, since it starts again."""
    has_failed = run.cause is Cause.FINALLY and run.status is State.FATAL_ERROR
    return has_failed and run.reason not in (PREEMPTED, SUPERSEDED, INVALID_PLAN)


def _counts(run: Run) -> bool:
    stalls = run.cause.lifecycle or run.cause in (Cause.ROLLBACK, Cause.DELETION)
    return run.status is State.FATAL_ERROR and not stalls and run.reason not in _IGNORED
