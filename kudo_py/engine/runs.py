"""How a run's start and end change an Instance's status."""

import uuid

from kudo_py.api.instance import Instance
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.status import Cause, InstanceStatus, Run
from kudo_py.engine import checks, progress
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.limits import HISTORY, clipped
from kudo_py.engine.outcome import Failed
from kudo_py.engine.target import Target

SUPERSEDED = "Superseded"
CANCELLED = "Cancelled"
CUT_SHORT = (SUPERSEDED, CANCELLED)
INVALID_PLAN = "InvalidPlan"


def start(
    instance: Instance, target: Target, plan: str, cause: Cause, now: str, uid: str = ""
) -> InstanceStatus:
    status, blueprint = instance.status, target.blueprint
    number = status.run.number + 1 if status.run else 1
    if not uid or any(run.uid == uid for run in status.runs):
        # Derived, so that a run which is decided again after a crash knows its own objects.
        seed = f"{instance.metadata.uid}/{number}/{plan}/{target.revision.digest}"
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, seed))
    run = Run(
        number=number,
        uid=uid,
        plan=plan,
        cause=cause,
        status=State.IN_PROGRESS,
        generation=instance.metadata.generation,
        operator_version=blueprint.name,
        digest=target.revision.digest,
        started_at=now,
        revision=target.revision if cause is Cause.REQUEST else None,
    )
    status = status.but(run=run, history=status.runs[:HISTORY])
    if cause is not Cause.DELETION and (problem := checks.why_not_runnable(blueprint, plan)):
        return fail(status, Failed(INVALID_PLAN, problem), now)
    return with_plan(status, progress.begun(plan, blueprint.plans[plan], uid))


def with_plan(status: InstanceStatus, plan: PlanStatus) -> InstanceStatus:
    return status.but(plan_status=status.plan_status | {plan.name: plan})


def with_every_plan(status: InstanceStatus, blueprint: Blueprint) -> InstanceStatus:
    """Lists the plans that have never run, as KUDO does."""
    ran = {name: plan for name, plan in status.plan_status.items() if plan.uid}
    never = {
        name: progress.outline(name, plan, State.NEVER_RUN)
        for name, plan in blueprint.plans.items()
        if name not in ran
    }
    return status.but(plan_status=never | ran)


def engage(status: InstanceStatus, target: Target) -> InstanceStatus:
    """Notes that the run is about to work on objects, which makes it a real attempt."""
    run, attempt = status.active_run, status.attempted
    if not (run and attempt and run.cause.lifecycle):
        return status
    attempt = attempt.but(
        unsettled=tuple(dict.fromkeys((*attempt.unsettled, run.plan))),
        upgrading=attempt.upgrading or run.cause is Cause.UPGRADE,
    )
    return status.but(attempted=attempt, immutable_parameters=target.immutable_parameters)


def must_record_first(status: InstanceStatus, stored: InstanceStatus) -> bool:
    """Whether a crash would hide that this run has changed objects.

    The first run needs no record, since any spec that follows it runs the same plan.
    """
    run = _active(status)
    recorded = stored.run and stored.run.uid == run.uid and stored.attempted == status.attempted
    return run.number > 1 and not recorded


def complete(status: InstanceStatus, target: Target, now: str) -> InstanceStatus:
    run, attempt = _active(status), status.attempted
    status = status.but(run=run.but(status=State.COMPLETE, finished_at=now, revision=None))
    if not (attempt and run.cause.lifecycle):
        return status
    if remaining := attempt.remaining[1:]:
        return status.but(attempted=attempt.but(remaining=remaining))
    return status.but(
        attempted=None, completed=target.revision, immutable_parameters=target.immutable_parameters
    )


def fail(status: InstanceStatus, failure: Failed, now: str) -> InstanceStatus:
    run, message = _active(status), clipped(failure.message)
    if (plan := status.plan_status.get(run.plan)) and plan.uid == run.uid:
        status = with_plan(status, progress.stopped(plan, message))
    if status.attempted and run.cause.lifecycle:
        status = status.but(attempted=status.attempted.but(failure=message))
    return status.but(
        run=run.but(
            status=State.FATAL_ERROR,
            finished_at=now,
            reason=failure.reason,
            message=message,
            revision=None,
        )
    )


def _active(status: InstanceStatus) -> Run:
    assert status.active_run, "no run is under way"
    return status.active_run
