"""Starts a run: gives it its number, its UID and its inputs, and records it in the status."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.plans import Concurrency, Phase, Plan, Step
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Failure, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_PLAN_NAME_LENGTH
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import origins, progress, records
from kudo_py.engine.runs.transitions import fail, with_plan
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import INVALID_INPUT, resolve_inputs
from kudo_py.engine.spec.parsed_version import ROLLBACK
from kudo_py.errors import listing
from kudo_py.ulids import ulid

INVALID_PLAN = "InvalidPlan"
ROLLBACK_PLAN = Plan(
    phases=(Phase(name=ROLLBACK, steps=(Step(name="restore"), Step(name="remove"))),)
)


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


def run_id(started_at: str, number: int, uid: str) -> str:
    """Return a run's ULID. It is derived, so rendering again after a crash gives the same one.

    A start is known to the second, so the run's number stands in for the milliseconds.
    """
    seconds = int(times.parse_time(started_at).timestamp()) if started_at else 0
    return ulid(seconds * 1000 + number % 1000, sha256(uid.encode()).digest())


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
