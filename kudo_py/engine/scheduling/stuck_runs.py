"""Decides when a run that gets nowhere gives way to a newer spec, or to its schedule's next run.

A run that is merely slow must not: a restore that takes hours outranks a change of spec.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from kudo_py.api import well_known
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Blocked, Failed, Outcome, Retry, Waiting
from kudo_py.engine.runs import progress, records, transitions
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.scheduling import plan_runs

_STUCK_LIMIT = timedelta(minutes=5)
_WAITING_LIMIT = timedelta(hours=24)
# Longer than any day, or a second would decide whether a daily run outlives its next firing.
_SCHEDULED_LIMIT = timedelta(hours=26)

GAVE_WAY = Failed(
    transitions.SUPERSEDED, "It was stuck, and has given way to a newer spec that may mend that."
)


def with_outcome(
    status: InstanceStatus, uid: str, outcome: Outcome, now: datetime
) -> InstanceStatus:
    """Record whether what holds a run up is an error or a pod that cannot run."""
    run = records.active(status, uid)
    if not _may_give_way(run):
        return status
    is_held = (
        outcome.stuck if isinstance(outcome, Waiting) else isinstance(outcome, Retry | Blocked)
    )
    is_stuck = is_held and not progress.running_commands(status.plan_status[run.plan])
    since = (run.stuck_since or times.format_time(now)) if is_stuck else ""
    return records.with_run(status, run.replace(stuck_since=since))


def gives_way_at(status: InstanceStatus, run: Run) -> datetime | None:
    """Return from when a newer spec supersedes the run, if it goes on as it is."""
    if not _may_give_way(run) or run.paused_at:
        return None
    if run.stuck_since:
        return times.parse_time(run.stuck_since) + _STUCK_LIMIT
    changed_at = status.plan_status[run.plan].last_updated_timestamp or run.started_at
    if not run.deadline and _only_waits(status, run):
        return times.parse_time(changed_at) + _WAITING_LIMIT
    return None


def is_overdue(run: Run, now: datetime) -> bool:
    """Return whether a scheduled run with no timeout must make way for its schedule's next."""
    if not _may_give_way(run) or run.deadline or run.paused_at or run.cancelled_at:
        return False
    is_stuck = run.stuck_since and now >= times.parse_time(run.stuck_since) + _STUCK_LIMIT
    return bool(is_stuck) or now >= times.parse_time(run.started_at) + _SCHEDULED_LIMIT


def why_overdue(
    status: InstanceStatus, run: Run, queue: Sequence[PlanRun], now: datetime
) -> Failed | None:
    """Return the failure of an overdue run, or follow-up of one, whose schedule has fired again."""
    if not is_overdue(run, now):
        return None
    scheduled = records.followed_by(status, run) or run
    own = next((each for each in queue if each.metadata.uid == scheduled.uid), None)
    schedule = own.metadata.labels.get(well_known.SCHEDULE) if own else None
    waiting = (each.metadata.labels for each in plan_runs.waiting(status, queue))
    if schedule is None or all(each.get(well_known.SCHEDULE) != schedule for each in waiting):
        return None
    state = "was stuck" if run.stuck_since else "had gone on for over 26 hours"
    message = f'It {state} when schedule "{schedule}" was due again.'
    return Failed(steps.TIMED_OUT, f"{message} To allow it longer, give the plan a `timeout`.")


def _may_give_way(run: Run) -> bool:
    """A lifecycle run needs no rule, since any newer spec supersedes it."""
    return run.revision is not None and run.concurrency != "preempt"


def _only_waits(status: InstanceStatus, run: Run) -> bool:
    """Return whether the run has no Job or command under way, and waits for no person."""
    plan = status.plan_status[run.plan]
    has_job = any(
        entry.run == run.number and entry.one_off and not (entry.finished or entry.deleted)
        for entry in status.inventory
    )
    return not (
        has_job or progress.running_commands(plan) or progress.awaiting_approval(plan.phases)
    )
