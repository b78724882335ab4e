"""The changes of status by which a run pauses, is cancelled and ends.

An *attempt* (`status.attempted`) is the work of reaching one spec, which may take several lifecycle
runs.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress, records, revision_history, rotation
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import listing

SUPERSEDED = "Superseded"
PREEMPTED = "Preempted"
CANCELLED = "Cancelled"
ABANDONED = "Abandoned"
"""Cancelled, with a command that may still be running."""
CANCELLED_REASONS = (CANCELLED, ABANDONED)
INTERRUPTED_REASONS = (SUPERSEDED, PREEMPTED, *CANCELLED_REASONS)
"""The reasons of a run that ended through no fault of its plan."""
CANCELLING = "Cancelling"
NEWER_SPEC = Failed(SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")

# Kubernetes cannot end a command, so one that hangs would hold up every other run for good.
GRACE = timedelta(minutes=1)


def with_plan(status: InstanceStatus, plan: PlanStatus) -> InstanceStatus:
    return status.replace(plan_status=status.plan_status | {plan.name: plan})


def plan_of(status: InstanceStatus, run: Run) -> PlanStatus | None:
    """Return the run's progress, unless a later run of its plan has replaced it."""
    plan = status.plan_status.get(run.plan)
    return plan if plan and plan.uid == run.uid else None


def with_every_plan(status: InstanceStatus, parsed_version: ParsedVersion) -> InstanceStatus:
    """Add the plans that have never run to `planStatus`, as KUDO does."""
    ran = {name: plan for name, plan in status.plan_status.items() if plan.uid}
    never = {
        name: progress.outline(name, plan, State.NEVER_RUN)
        for name, plan in parsed_version.plans.items()
        if name not in ran
    }
    return status.replace(plan_status=never | ran)


def begin_changes(
    status: InstanceStatus, uid: str, target: DesiredState, *, is_preflight: bool = False
) -> InstanceStatus:
    """Record that the run is about to change objects.

    If the spec changes before this plan completes, the plan then runs again for the new spec, even
    if that is a return to the installed one (`attempted.unsettled`).
    """
    run, attempt = records.active(status, uid), status.attempted
    if run.changed_nothing:
        status = records.with_run(status, run.replace(changed_nothing=False))
    if not (attempt and run.cause.lifecycle):
        return status
    attempt = attempt.replace(
        unsettled=tuple(dict.fromkeys((*attempt.unsettled, run.plan))),
        only_preflight=is_preflight and (attempt.only_preflight or not attempt.unsettled),
        upgrading=attempt.upgrading or run.cause is Cause.UPGRADE,
    )
    status = revision_history.with_objects_changed(rotation.with_secrets_in_use(status, target))
    return status.replace(attempted=attempt, immutable_parameters=target.immutable_parameters)


def must_record_first(status: InstanceStatus, run: Run, stored: InstanceStatus) -> bool:
    """Return whether to write the status now, lest a crash hide that objects were changed.

    The first run needs no record, since any spec that follows it runs the same plan, unless
    it reads `first_install`: its own claims would then pass for an earlier Instance's.
    """
    unfinished = revision_history.unfinished_labels
    is_recorded = (
        any(
            (each.number, each.uid) == (run.number, run.uid) and not each.changed_nothing
            for each in stored.active_runs
        )
        and stored.attempted == status.attempted
        and unfinished(stored) == unfinished(status)  # The specs that have changed objects.
        and stored.engaged == status.engaged  # The secret values that the application may have.
    )
    return (run.number > 1 or status.first_install is not None) and not is_recorded


def paused(status: InstanceStatus, uid: str, now: datetime) -> InstanceStatus:
    run = records.active(status, uid)
    since = run.paused_at or times.format_deadline(now)
    return records.with_run(status, run.replace(paused_at=since, stuck_since=""))


def resumed(status: InstanceStatus, uid: str, now: datetime) -> InstanceStatus:
    """Resume a paused run, with every timeout postponed by the length of the pause."""
    run = records.active(status, uid)
    if not run.paused_at:
        return status
    pause = now - times.parse_time(run.paused_at)
    status = with_plan(status, progress.postponed(status.plan_status[run.plan], pause))
    deadline = times.postponed(run.deadline, pause)
    return records.with_run(status, run.replace(paused_at="", deadline=deadline))


def complete(
    status: InstanceStatus, uid: str, target: DesiredState, now: datetime
) -> InstanceStatus:
    """End a run successfully. After an attempt's last plan, record the revision."""
    run, attempt = records.active(status, uid), status.attempted
    status = _ended(status, run.replace(status=State.COMPLETE), now)
    if not (attempt and run.cause.lifecycle):
        return status
    if remaining := attempt.remaining[1:]:
        done = (*attempt.done, run.plan)
        return status.replace(attempted=attempt.replace(remaining=remaining, done=done))
    earlier = (status.completed, *status.revisions) if status.completed else ()
    number = earlier[0].number + 1 if earlier else 1
    revision, others = revision_history.split_completed(status, target.revision)
    failed_runs = tuple(  # No run could finish a `finally` that this version has dropped.
        each if each.plan in target.parsed_version.plans else each.replace(unfinished_finally=False)
        for each in status.failed_runs
    )
    return status.replace(
        attempted=None,
        failed_runs=failed_runs,
        trials=others,  # The history of the revisions that never completed.
        engaged=(),
        completed=revision.replace(number=number, completed_at=times.format_time(now)),
        revisions=earlier,
        immutable_parameters=target.immutable_parameters,
    )


def fail(status: InstanceStatus, uid: str, failure: Failed, now: datetime) -> InstanceStatus:
    """End a run as failed. A lifecycle run takes its attempt with it, unless it is preempted."""
    run, message = records.active(status, uid), clipped(failure.message)
    if plan := plan_of(status, run):
        if left := progress.running_commands(plan):
            message = f"{message.rstrip('.')}. A command may still be running in {listing(left)}."
        run = run.replace(failed_step=_last_step(plan))
        status = with_plan(status, progress.stopped(plan, message))
    if status.attempted and run.cause.lifecycle and failure.reason != PREEMPTED:
        status = status.replace(attempted=status.attempted.replace(failure=message))
    run = run.replace(status=State.FATAL_ERROR, reason=failure.reason, message=message)
    return _ended(status, run, now)


def cancel(
    status: InstanceStatus, uid: str, cause: Failed, still_running: Sequence[str], now: datetime
) -> InstanceStatus:
    """End the run, or leave it cancelling while Jobs and commands are `still_running`.

    A run says `Cancelled` only once all its work has stopped.
    """
    if still_running:
        message = f"Waiting for {listing(still_running, 3)} to stop."
        return begin_cancelling(status, uid, now, message)
    plan = plan_of(status, records.active(status, uid))
    if cause.reason == CANCELLED and plan and progress.running_commands(plan):
        cause = replace(cause, reason=ABANDONED)
    return fail(status, uid, cause, now)


def begin_cancelling(
    status: InstanceStatus, uid: str, now: datetime, message: str = ""
) -> InstanceStatus:
    run = records.active(status, uid)
    since = run.cancelled_at or times.format_deadline(now)
    return records.with_run(status, run.replace(cancelled_at=since, message=message))


def commands_awaited_until(run: Run) -> datetime:
    """Return when a cancelled run stops waiting for its commands."""
    return times.parse_time(run.cancelled_at) + GRACE


def _last_step(plan: PlanStatus) -> str:
    """Return the name of the step that has failed, or else of one that is in progress."""
    states = (State.FATAL_ERROR, State.ERROR, State.IN_PROGRESS)
    return next((s.name for each in states for _, _, s in steps_of(plan) if s.status is each), "")


def _ended(status: InstanceStatus, run: Run, now: datetime) -> InstanceStatus:
    run = run.replace(
        finished_at=times.format_time(now),
        deadline="",
        paused_at="",
        cancelled_at="",
        stuck_since="",
        changed_nothing=False,
    )
    return _with_follow_up_done(records.with_run(status, run), run)


def _with_follow_up_done(status: InstanceStatus, run: Run) -> InstanceStatus:
    """Take a follow-up that has ended off its run's list, unless it is to start again."""
    source = records.followed_by(status, run)
    if source is None or run.reason == PREEMPTED:
        return status
    if run.cause is not Cause.FINALLY:
        others = tuple(each for each in source.on_failure if each != run.plan)
        return records.with_run(status, source.replace(on_failure=others))
    if run.reason == SUPERSEDED:
        return status
    return records.with_run(status, source.replace(finally_plan=""))
