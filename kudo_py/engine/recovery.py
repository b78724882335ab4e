"""Running a plan for an Instance that stays unhealthy, but not for ever."""

from datetime import datetime, timedelta

from kudo_py.api.instance import Instance
from kudo_py.api.status import READY, Cause, InstanceStatus, RecoveryStatus
from kudo_py.engine import runs, times
from kudo_py.engine.conditions import NOT_READY
from kudo_py.engine.runs import Order
from kudo_py.engine.target import Target

_CURED_AFTER = timedelta(hours=1)


def due_at(instance: Instance, target: Target) -> datetime | None:
    """When to act, if the Instance stays as it is."""
    status, declared = instance.status, target.blueprint.spec.recovery
    since = _unhealthy_since(status)
    if not (declared and since) or status.active_run or instance.spec.suspend:
        return None
    spell = _spell(status, since)
    if spell.exhausted or (after := times.duration_of(declared.after)) is None:
        return None
    return max(since, times.moment_of(spell.last_ended_at or times.stamp(since))) + after


def act(instance: Instance, target: Target, now: datetime) -> InstanceStatus:
    """Starts the plan, or gives up."""
    status, declared = instance.status, target.blueprint.spec.recovery
    since = _unhealthy_since(status)
    assert declared and since, "no recovery is due"
    spell = _spell(status, since)
    if spell.runs >= declared.limit:
        return status.but(recovery=spell.but(exhausted=True))
    instance = instance.but(status=status.but(recovery=spell.but(runs=spell.runs + 1)))
    return runs.start(instance, target, Order(declared.plan, Cause.RECOVERY, yields=True), now)


def without_ended_spell(status: InstanceStatus, now: datetime) -> InstanceStatus:
    """Forgets the runs of an earlier incident, so that the next one does not begin as exhausted."""
    is_recovering = status.active_run and status.active_run.cause is Cause.RECOVERY
    if is_recovering or status.recovery is None:
        return status
    is_over = _spell(status, _unhealthy_since(status) or now) != status.recovery
    return status.but(recovery=None) if is_over else status


def _unhealthy_since(status: InstanceStatus) -> datetime | None:
    ready = status.condition(READY)
    is_unhealthy = ready is not None and ready.reason == NOT_READY
    return times.moment_of(ready.last_transition_time) if ready and is_unhealthy else None


def _spell(status: InstanceStatus, since: datetime) -> RecoveryStatus:
    """A short recovery does not start the count again, or a relapse could loop."""
    spell = status.recovery or RecoveryStatus()
    if spell.last_ended_at and since - times.moment_of(spell.last_ended_at) >= _CURED_AFTER:
        return RecoveryStatus()
    return spell
