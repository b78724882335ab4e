"""Ending a run that has been cancelled. It says `Cancelled` only once all its work has stopped."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from kudo_py.api.status import InstanceStatus, Run
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import progress, transitions
from kudo_py.errors import listing

CANCELLING = "Cancelling"

# Kubernetes cannot end a command, so one that hangs would hold up every other run for good.
_COMMAND_GRACE = timedelta(minutes=1)


def cancel(
    status: InstanceStatus, cause: Failed, at_work: Sequence[str], now: datetime
) -> InstanceStatus:
    """End the run, or leave it cancelling while the Jobs and commands in `at_work` go on."""
    if at_work:
        return begun(status, now, f"Waiting for {listing(at_work, 3)} to stop.")
    plan = transitions.plan_of(status, transitions.active(status))
    if cause.reason == transitions.CANCELLED and plan and progress.commands_under_way(plan):
        cause = replace(cause, reason=transitions.ABANDONED)
    return transitions.fail(status, cause, now)


def begun(status: InstanceStatus, now: datetime, message: str = "") -> InstanceStatus:
    run = transitions.active(status)
    since = run.cancelled_at or times.format_deadline(now)
    return status.replace(run=run.replace(cancelled_at=since, message=message))


def commands_awaited_until(run: Run) -> datetime:
    return times.parse_time(run.cancelled_at) + _COMMAND_GRACE
