"""The changes of status by which a run starts, pauses, is cancelled and ends.

An *attempt* (`status.attempted`) is the work of reaching one spec, which may take several lifecycle
runs.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from hashlib import sha256

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.plans import Phase, Plan, Step
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_HISTORY, MAX_PLAN_NAME_LENGTH, clipped
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, progress, revision_history, rotation
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import INVALID_INPUT, resolve_inputs
from kudo_py.engine.spec.parsed_version import ROLLBACK, ParsedVersion
from kudo_py.errors import listing

SUPERSEDED = "Superseded"
CANCELLED = "Cancelled"
ABANDONED = "Abandoned"
"""Cancelled, with a command that may still be running."""
CANCELLED_REASONS = (CANCELLED, ABANDONED)
INTERRUPTED_REASONS = (SUPERSEDED, *CANCELLED_REASONS)
"""The reasons of a run that ended through no fault of its plan."""
INVALID_PLAN = "InvalidPlan"
CANCELLING = "Cancelling"
NEWER_SPEC = Failed(SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")
ROLLBACK_PLAN = Plan(
    phases=(Phase(name=ROLLBACK, steps=(Step(name="restore"), Step(name="remove"))),)
)

# Kubernetes cannot end a command, so one that hangs would hold up every other run for good.
_COMMAND_GRACE = timedelta(minutes=1)
_ULID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


@dataclass(frozen=True)
class RunRequest:
    """Which plan to run, why, and with which inputs."""

    plan: str
    cause: Cause
    uid: str = ""
    plan_run: str = ""
    """The name of the PlanRun that asks for it, if one does."""
    inputs: Json = field(default_factory=dict)
    yields: bool = False
    """Whether a newer spec supersedes the run, although it is no lifecycle run."""
    continues: PlanStatus | None = None
    """The progress of a failed run, whose completed work is not repeated."""
    rejection: Failed | None = None
    """Why the run fails as it starts, if its source already knows."""


def start(
    instance: Instance, target: DesiredState, request: RunRequest, now: datetime
) -> InstanceStatus:
    """Start a run. One that cannot be carried out fails at once, so that it leaves a record.

    A rollback works from the completed revision, and any other run from `target`.
    """
    if request.cause is Cause.ROLLBACK:
        assert instance.status.completed, "there is no revision to roll back to"
        status = _with_new_run(instance, instance.status.completed, request, now)
        uid = active(status).uid
        return with_plan(status, progress.initial_status(ROLLBACK, ROLLBACK_PLAN, uid))
    status = _with_new_run(instance, target.revision, request, now)
    parsed_version = target.parsed_version
    if request.rejection:
        return fail(status, request.rejection, now)
    if request.cause is not Cause.DELETION and (
        why := validation.why_not_runnable(parsed_version, request.plan)
    ):
        return fail(status, Failed(INVALID_PLAN, why), now)
    inputs, problems = resolve_inputs(parsed_version, request.plan, request.inputs)
    if problems:
        return fail(status, Failed(INVALID_INPUT, listing(problems, 5, " ")), now)
    plan = parsed_version.plans[request.plan]
    # An `onFailure` plan gets the failed run's inputs, which stay as secret as they were.
    inherited = (
        instance.status.run.secret_inputs
        if instance.status.run and request.cause is Cause.FAILURE
        else ()
    )
    secret = tuple(each.name for each in plan.inputs if each.secret or each.name in inherited)
    run = active(status).replace(
        inputs=inputs, secret_inputs=secret, deadline=times.deadline_after(plan.timeout, now)
    )
    status = status.replace(run=run)
    if request.continues:
        return with_plan(status, progress.for_retry(request.continues, run.uid))
    return with_plan(status, progress.initial_status(request.plan, plan, run.uid))


def next_number(status: InstanceStatus) -> int:
    """Return the number of the next run to start."""
    return status.run.number + 1 if status.run else 1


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


def begin_changes(status: InstanceStatus, uid: str, target: DesiredState) -> InstanceStatus:
    """Record that the run is about to change objects.

    If the spec changes before this plan completes, the plan then runs again for the new spec, even
    if that is a return to the installed one (`attempted.unsettled`).
    """
    run, attempt = status.active_run, status.attempted
    if not (run and run.uid == uid and attempt and run.cause.lifecycle):
        return status
    attempt = attempt.replace(
        unsettled=tuple(dict.fromkeys((*attempt.unsettled, run.plan))),
        upgrading=attempt.upgrading or run.cause is Cause.UPGRADE,
    )
    status = revision_history.with_objects_changed(rotation.with_secrets_in_use(status, target))
    return status.replace(attempted=attempt, immutable_parameters=target.immutable_parameters)


def must_record_first(status: InstanceStatus, run: Run, stored: InstanceStatus) -> bool:
    """Return whether to write the status now, lest a crash hide that objects were changed.

    The first run needs no record, since any spec that follows it runs the same plan.
    """
    unfinished = revision_history.unfinished_labels
    is_recorded = (
        any(each.number == run.number and each.uid == run.uid for each in stored.active_runs)
        and stored.attempted == status.attempted
        and unfinished(stored) == unfinished(status)  # The specs that have changed objects.
        and stored.engaged == status.engaged  # The secret values that the application may have.
    )
    return run.number > 1 and not is_recorded


def paused(status: InstanceStatus, now: datetime) -> InstanceStatus:
    run = active(status)
    return status.replace(run=run.replace(paused_at=run.paused_at or times.format_deadline(now)))


def resumed(status: InstanceStatus, now: datetime) -> InstanceStatus:
    """Resume a paused run, with every timeout postponed by the length of the pause."""
    run = active(status)
    if not run.paused_at:
        return status
    pause = now - times.parse_time(run.paused_at)
    status = with_plan(status, progress.postponed(status.plan_status[run.plan], pause))
    return status.replace(
        run=run.replace(paused_at="", deadline=times.postponed(run.deadline, pause))
    )


def complete(status: InstanceStatus, target: DesiredState, now: datetime) -> InstanceStatus:
    """End the active run successfully. After an attempt's last plan, record the revision."""
    run, attempt = active(status), status.attempted
    status = _ended(status, run.replace(status=State.COMPLETE), now)
    if not (attempt and run.cause.lifecycle):
        return status
    if remaining := attempt.remaining[1:]:
        done = (*attempt.done, run.plan)
        return status.replace(attempted=attempt.replace(remaining=remaining, done=done))
    earlier = (status.completed, *status.revisions) if status.completed else ()
    number = earlier[0].number + 1 if earlier else 1
    revision, others = revision_history.split_completed(status, target.revision)
    return status.replace(
        attempted=None,
        trials=others,  # The history of the revisions that never completed.
        engaged=(),
        completed=revision.replace(number=number, completed_at=times.format_time(now)),
        revisions=earlier,
        immutable_parameters=target.immutable_parameters,
        recovery=None,
    )


def fail(status: InstanceStatus, failure: Failed, now: datetime) -> InstanceStatus:
    """End the active run as failed, and its attempt with it if it is a lifecycle run."""
    run, message = active(status), clipped(failure.message)
    if plan := plan_of(status, run):
        if left := progress.running_commands(plan):
            message = f"{message.rstrip('.')}. A command may still be running in {listing(left)}."
        status = with_plan(status, progress.stopped(plan, message))
    if status.attempted and run.cause.lifecycle:
        status = status.replace(attempted=status.attempted.replace(failure=message))
    run = run.replace(status=State.FATAL_ERROR, reason=failure.reason, message=message)
    return _ended(status, run, now)


def active(status: InstanceStatus) -> Run:
    """Return the active run, which must exist."""
    assert status.active_run, "no run is active"
    return status.active_run


def cancel(
    status: InstanceStatus, cause: Failed, still_running: Sequence[str], now: datetime
) -> InstanceStatus:
    """End the run, or leave it cancelling while Jobs and commands are `still_running`.

    A run says `Cancelled` only once all its work has stopped.
    """
    if still_running:
        return begin_cancelling(status, now, f"Waiting for {listing(still_running, 3)} to stop.")
    plan = plan_of(status, active(status))
    if cause.reason == CANCELLED and plan and progress.running_commands(plan):
        cause = replace(cause, reason=ABANDONED)
    return fail(status, cause, now)


def begin_cancelling(status: InstanceStatus, now: datetime, message: str = "") -> InstanceStatus:
    run = active(status)
    since = run.cancelled_at or times.format_deadline(now)
    return status.replace(run=run.replace(cancelled_at=since, message=message))


def commands_awaited_until(run: Run) -> datetime:
    """Return when a cancelled run stops waiting for its commands."""
    return times.parse_time(run.cancelled_at) + _COMMAND_GRACE


def run_id(started_at: str, number: int, uid: str) -> str:
    """Return a run's ULID. It is derived, so rendering again after a crash gives the same one.

    A start is known to the second, so the run's number stands in for the milliseconds.
    """
    seconds = int(times.parse_time(started_at).timestamp()) if started_at else 0
    time = seconds * 1000 + number % 1000
    bits = time << 80 | int.from_bytes(sha256(uid.encode()).digest()[:10])
    return "".join(_ULID_DIGITS[bits >> shift & 31] for shift in range(125, -1, -5))


def _with_new_run(
    instance: Instance, revision: Revision, request: RunRequest, now: datetime
) -> InstanceStatus:
    status, uid = instance.status, request.uid
    number = next_number(status)
    if not uid or any(run.uid == uid for run in status.runs):
        # Derived, so that a run which is decided again after a crash knows its own objects.
        seed = f"{instance.metadata.uid}/{number}/{request.plan}/{revision.digest}"
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, seed))
    run = Run(
        number=number,
        uid=uid,
        plan=request.plan[:MAX_PLAN_NAME_LENGTH],
        cause=request.cause,
        status=State.IN_PROGRESS,
        generation=instance.metadata.generation,
        operator_version=revision.operator_version,
        digest=revision.digest,
        started_at=times.format_time(now),
        plan_run=request.plan_run,
        previous=status.completed.digest if status.completed else "",
        revision=None if request.cause.lifecycle else revision,
        yields=request.yields,
    )
    # A run that leaves the history stays in `sources` while an object is as it applied it.
    older = status.runs[MAX_HISTORY:] + status.sources
    return origins.trimmed(
        status.replace(run=run, history=status.runs[:MAX_HISTORY], sources=older)
    )


def _ended(status: InstanceStatus, run: Run, now: datetime) -> InstanceStatus:
    if run.cause is Cause.RECOVERY and status.recovery:
        status = status.replace(
            recovery=status.recovery.replace(last_ended_at=times.format_time(now))
        )
    run = run.replace(
        finished_at=times.format_time(now), deadline="", paused_at="", cancelled_at=""
    )
    return status.replace(run=run)
