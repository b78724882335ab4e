"""Decides whether to stop or await the Jobs and commands of a run that has ended."""

from collections.abc import Iterator

from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.runs import steps, transitions


def jobs_to_stop(status: InstanceStatus) -> list[Run]:
    """Return the runs whose unfinished Jobs are deleted."""
    return [run for run, later in _failed(status) if _stops_its_jobs(run, later)]


def jobs_to_await(status: InstanceStatus) -> list[Run]:
    """Return the runs that failed for another reason, so that their Jobs may yet succeed."""
    return [run for run, later in _failed(status) if not _stops_its_jobs(run, later)]


def commands_to_await(status: InstanceStatus) -> set[str]:
    """Return the UIDs of the runs whose commands the next run could otherwise start twice."""
    return {
        run.uid
        for run, later in _failed(status)
        if run.reason == transitions.SUPERSEDED
        and not any(
            each.reason in transitions.CANCELLED_REASONS or each.cause is Cause.DELETION
            for each in later
        )
    }


def _stops_its_jobs(run: Run, later: tuple[Run, ...]) -> bool:
    """Return whether anything has happened that would have stopped the run itself.

    Its Jobs are then stopped too, so that a stuck Job cannot block its fix.
    """
    yields = run.cause.lifecycle or run.yields
    return run.reason in (*transitions.INTERRUPTED_REASONS, steps.TIMED_OUT) or any(
        each.reason in transitions.INTERRUPTED_REASONS
        or each.cause is Cause.DELETION
        or (yields and each.cause.lifecycle and each.digest != run.digest)
        for each in later
    )


def _failed(status: InstanceStatus) -> Iterator[tuple[Run, tuple[Run, ...]]]:
    """Yield each failed run with the runs since. One that is cancelling counts as cancelled."""
    every = tuple(
        run.replace(reason=transitions.CANCELLED) if run.cancelled_at else run
        for run in status.runs
    )
    return ((run, every[:age]) for age, run in enumerate(every) if run.reason)
