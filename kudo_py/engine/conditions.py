"""The conditions that sum up an Instance."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import READY, RECONCILING, STALLED, Condition, InstanceStatus
from kudo_py.engine import progress
from kudo_py.engine.decide import has_new_request
from kudo_py.engine.limits import clipped
from kudo_py.engine.target import Obstacle
from kudo_py.errors import listing

PLAN_IN_PROGRESS = "PlanInProgress"
PLAN_FAILED = "PlanInFatalError"
DELETING = "Deleting"
FORBIDDEN = "Forbidden"
# A right that the plan has just granted itself takes a moment to count.
_GRACE = timedelta(minutes=1)
_NOT_READY = "ResourceNotReady"
STATES = ("ready", "reconciling", "stalled", "unhealthy")

Truth = Literal["True", "False", "Unknown"]


class _Claim(NamedTuple):
    type: str
    status: Truth
    reason: str
    message: str


def summarise(
    instance: Instance,
    stored: InstanceStatus,
    obstacle: Obstacle | None,
    unhealthy: Sequence[str],
    now: str,
) -> InstanceStatus:
    """The status ready to be written. Times move only where it differs from the stored one."""
    status, generation = instance.status, instance.metadata.generation
    conditions = []
    for claim in _claims(instance, obstacle, unhealthy):
        earlier = stored.condition(claim.type)
        unchanged = earlier is not None and earlier.status == claim.status
        if earlier and claim.reason == FORBIDDEN != earlier.reason:  # Its grace starts now.
            unchanged = False
        conditions.append(
            Condition(
                type=claim.type,
                status=claim.status,
                reason=claim.reason,
                message=clipped(claim.message),
                observed_generation=generation,
                last_transition_time=earlier.last_transition_time if earlier and unchanged else now,
            )
        )
    plans = {
        name: plan.but(last_updated_timestamp=now)
        if plan.uid and plan != stored.plan_status.get(name)
        else plan
        for name, plan in status.plan_status.items()
    }
    return status.but(
        observed_generation=generation, conditions=tuple(conditions), plan_status=plans
    )


def for_want_of_a_right(status: InstanceStatus, message: str, now: str) -> Obstacle:
    ready = status.condition(READY)
    since = ready.last_transition_time if ready and ready.reason == FORBIDDEN else now
    waited = datetime.fromisoformat(now) - datetime.fromisoformat(since)
    return Obstacle(FORBIDDEN, message, stalled=waited >= _GRACE)


def state_of(status: Json) -> tuple[str, str]:
    """One of `STATES`, and the reason. From a status as stored, to spare parsing all of it."""
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    ready = conditions.get(READY, {"status": "Unknown", "reason": "NotYetSeen"})
    if ready["status"] == "True":
        return "ready", ""
    if STALLED in conditions:
        return "stalled", ready["reason"]
    return "unhealthy" if ready["reason"] == _NOT_READY else "reconciling", ready["reason"]


def _claims(
    instance: Instance, obstacle: Obstacle | None, unhealthy: Sequence[str]
) -> list[_Claim]:
    status = instance.status
    running = _running(status)
    if obstacle:
        return _not_ready("False", obstacle.reason, obstacle.message, stalled=obstacle.stalled)
    if instance.deleting:
        return _not_ready("False", DELETING, running or "Being deleted.")
    if (attempt := status.attempted) and attempt.failure:
        message = f'Plan "{attempt.remaining[0]}" failed: {attempt.failure}'
        return _not_ready("False", PLAN_FAILED, message, stalled=True)
    if attempt:
        queued = status.run is not None and not status.run.cause.lifecycle
        prefix = f'Plan "{attempt.remaining[0]}" waits its turn. ' if queued else ""
        if has_new_request(instance):
            prefix = f'Plan "{instance.spec.plan_execution.plan_name}" waits its turn. '
        return _not_ready("Unknown", PLAN_IN_PROGRESS, prefix + running)

    if unhealthy:
        ready = _Claim(READY, "False", _NOT_READY, listing(unhealthy, 3, "; "))
    else:
        ready = _Claim(READY, "True", "ResourcesReady", "All objects are healthy.")
    return [ready, _Claim(RECONCILING, "True", PLAN_IN_PROGRESS, running)] if running else [ready]


def _not_ready(truth: Truth, reason: str, message: str, *, stalled: bool = False) -> list[_Claim]:
    activity = STALLED if stalled else RECONCILING
    return [_Claim(READY, truth, reason, message), _Claim(activity, "True", reason, message)]


def _running(status: InstanceStatus) -> str:
    run = status.active_run
    if run is None:
        return ""
    steps = listing(progress.under_way(status.plan_status[run.plan]), 2, "; ")
    return f'Plan "{run.plan}" is at {steps}' if steps else f'Plan "{run.plan}" is running.'
