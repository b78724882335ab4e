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
from kudo_py.api.plans import Concurrency, Phase, Plan, Step
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Failure, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_PLAN_NAME_LENGTH, clipped
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import origins, progress, records, revision_history, rotation
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import INVALID_INPUT, resolve_inputs
from kudo_py.engine.spec.parsed_version import ROLLBACK, ParsedVersion
from kudo_py.errors import listing

SUPERSEDED = "Superseded"
PREEMPTED = "Preempted"
CANCELLED = "Cancelled"
ABANDONED = "Abandoned"
"""Cancelled, with a command that may still be running."""
CANCELLED_REASONS = (CANCELLED, ABANDONED)
INTERRUPTED_REASONS = (SUPERSEDED, PREEMPTED, *CANCELLED_REASONS)
"""The reasons of a run that ended through no fault of its plan."""
INVALID_PLAN = "InvalidPlan"
CANCELLING = "Cancelling"
NEWER_SPEC = Failed(SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")
ROLLBACK_PLAN = Plan(
    phases=(Phase(name=ROLLBACK, steps=(Step(name="restore"), Step(name="remove"))),)
)

# Kubernetes cannot end a command, so one that hangs would hold up every other run for good.
GRACE = timedelta(minutes=1)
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
    secret_inputs: tuple[str, ...] = ()
    """The inputs that come from a run in which they were secret."""
    yields: bool = False
    """Whether a newer spec supersedes the run, although it is no lifecycle run."""
    continues: PlanStatus | None = None
    """The progress of a failed run, whose completed work is not repeated."""
    rejection: Failed | None = None
    """Why the run fails as it starts, if its source already knows."""
    follows: int = 0
    """The number of the run whose `onFailure` or `finally` this is."""
    failure: Failure | None = None


def concurrency_of(request: RunRequest, target: DesiredState) -> Concurrency:
    """Return how the run treats others. One that brings about a spec is always exclusive."""
    plan, cause = target.parsed_version.plans.get(request.plan), request.cause
    is_fixed = cause.lifecycle or cause in (Cause.ROLLBACK, Cause.DELETION)
    return "exclusive" if plan is None or is_fixed else plan.concurrency


def start(
    instance: Instance, target: DesiredState, request: RunRequest, now: datetime
) -> InstanceStatus:
    """Start a run. One that cannot be carried out fails at once, so that it leaves a record.

    A rollback works from the completed revision, and any other run from `target`.
    """
    status, revision = instance.status, target.revision
    if request.cause is Cause.ROLLBACK:
        assert status.completed, "there is no revision to roll back to"
        revision = status.completed
    run = _new_run(instance, revision, request, now)
    run = run.replace(concurrency=concurrency_of(request, target))
    status = origins.trimmed(records.with_new_run(status, run))
    if request.cause is Cause.ROLLBACK:
        return with_plan(status, progress.initial_status(ROLLBACK, ROLLBACK_PLAN, run.uid))
    parsed_version = target.parsed_version
    if request.rejection:
        return fail(status, run.uid, request.rejection, now)
    if request.cause is not Cause.DELETION and (
        why := validation.why_not_runnable(parsed_version, request.plan)
    ):
        return fail(status, run.uid, Failed(INVALID_PLAN, why), now)
    inputs, problems = resolve_inputs(parsed_version, request.plan, request.inputs)
    if problems:
        return fail(status, run.uid, Failed(INVALID_INPUT, listing(problems, 5, " ")), now)
    plan = parsed_version.plans[request.plan]
    secret = (
        each.name for each in plan.inputs if each.secret or each.name in request.secret_inputs
    )
    is_last = request.cause.follow_up or request.cause is Cause.DELETION
    run = run.replace(
        inputs=inputs,
        secret_inputs=tuple(secret),
        deadline=times.deadline_after(plan.timeout, now),
        changed_nothing=not request.continues and any(s.approval for _, _, s in steps_of(plan)),
        finally_plan="" if is_last else plan.finally_plan[:MAX_PLAN_NAME_LENGTH],
    )
    status = records.with_run(status, run)
    if request.continues:
        return with_plan(status, progress.for_retry(request.continues, run.uid))
    return with_plan(status, progress.initial_status(request.plan, plan, run.uid))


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
    run, attempt = records.active(status, uid), status.attempted
    if run.changed_nothing:
        status = records.with_run(status, run.replace(changed_nothing=False))
    if not (attempt and run.cause.lifecycle):
        return status
    attempt = attempt.replace(
        unsettled=tuple(dict.fromkeys((*attempt.unsettled, run.plan))),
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
    return status.replace(
        attempted=None,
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


def run_id(started_at: str, number: int, uid: str) -> str:
    """Return a run's ULID. It is derived, so rendering again after a crash gives the same one.

    A start is known to the second, so the run's number stands in for the milliseconds.
    """
    seconds = int(times.parse_time(started_at).timestamp()) if started_at else 0
    time = seconds * 1000 + number % 1000
    bits = time << 80 | int.from_bytes(sha256(uid.encode()).digest()[:10])
    return "".join(_ULID_DIGITS[bits >> shift & 31] for shift in range(125, -1, -5))


def _new_run(instance: Instance, revision: Revision, request: RunRequest, now: datetime) -> Run:
    status, uid = instance.status, request.uid
    number = records.next_number(status)
    if not uid or any(run.uid == uid for run in status.runs):
        # Derived, so that a run which is decided again after a crash knows its own objects.
        seed = f"{instance.metadata.uid}/{number}/{request.plan}/{revision.digest}"
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, seed))
    return Run(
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
        follows=request.follows,
        failure=request.failure,
    )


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
    source = next((each for each in status.runs if each.number == run.follows), None)
    if source is None or run.reason == PREEMPTED:
        return status
    if run.cause is not Cause.FINALLY:
        others = tuple(each for each in source.on_failure if each != run.plan)
        return records.with_run(status, source.replace(on_failure=others))
    if run.reason == SUPERSEDED:
        return status
    return records.with_run(status, source.replace(finally_plan=""))
