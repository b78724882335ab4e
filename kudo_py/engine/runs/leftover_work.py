"""Decides whether to stop or await the Jobs and commands of a run that has ended."""

from collections.abc import Iterator
from datetime import datetime

from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.runs import transitions
from kudo_py.engine.runs.step_progress import quorum, steps


def jobs_to_stop(status: InstanceStatus) -> list[Run]:
    """Return the runs whose unfinished Jobs are deleted."""
    return [run for run, later in _failed(status) if _stops_its_jobs(run, later)]


def jobs_to_await(status: InstanceStatus) -> list[Run]:
    """Return the runs that failed for another reason, so that their Jobs may yet succeed."""
    return [run for run, later in _failed(status) if not _stops_its_jobs(run, later)]


def commands_to_await(status: InstanceStatus, now: datetime) -> set[str]:
    """Return the UIDs of the runs whose commands the next run could otherwise start twice."""
    return {
        run.uid
        for run, later in _failed(status)
        if run.reason in (transitions.SUPERSEDED, transitions.PREEMPTED)
        and (run.resumes_if_preempted or not _is_given_up(run, now))
        and not any(
            each.reason in transitions.CANCELLED_REASONS or each.cause is Cause.DELETION
            for each in later
        )
    }


def waits_for(run: Run, earlier: Run, now: datetime) -> bool:
    """Return whether a run waits for the Jobs and commands that an earlier run has left."""
    if run.concurrency == "preempt":  # They may be on a lost node.
        return False
    return _overlap(run, earlier) and (run.plan == earlier.plan or not _is_given_up(earlier, now))


def given_up_at(run: Run) -> datetime | None:
    """Return when other plans stop waiting for a preempted run's work, which may never end."""
    is_preempted = run.reason == transitions.PREEMPTED
    return times.parse_time(run.finished_at) + transitions.GRACE if is_preempted else None


def _is_given_up(run: Run, now: datetime) -> bool:
    return (moment := given_up_at(run)) is not None and moment <= now


def _overlap(run: Run, earlier: Run) -> bool:
    """Return whether two runs may work on the same things."""
    if run.cause is Cause.DELETION or run.plan == earlier.plan or run.follows == earlier.number:
        return True
    return "shared" not in (run.concurrency, earlier.concurrency)


def _stops_its_jobs(run: Run, later: list[Run]) -> bool:
    """Return whether anything has happened that would have stopped the run itself.

    Its Jobs are then stopped too, so that a stuck Job cannot block its fix.
    """
    yields = run.cause.lifecycle or run.yields
    gave_up = run.reason in (*transitions.INTERRUPTED_REASONS, steps.TIMED_OUT, quorum.NOT_MET)
    return gave_up or any(
        each.reason in transitions.INTERRUPTED_REASONS
        or each.cause is Cause.DELETION
        or (yields and each.cause.lifecycle and each.digest != run.digest)
        for each in later
    )


def _failed(status: InstanceStatus) -> Iterator[tuple[Run, list[Run]]]:
    """Yield each failed run with those since that concern it. Cancelling counts as cancelled."""
    every = [
        run.replace(reason=transitions.CANCELLED) if run.cancelled_at else run
        for run in status.runs
    ]
    for age, run in enumerate(every):
        if run.reason:
            yield run, [each for each in every[:age] if _overlap(each, run)]
