"""Running a plan for an Instance that stays unhealthy, but not for ever."""

from datetime import datetime, timedelta

from kudo_py.api.instance import Instance
from kudo_py.api.status import READY, Cause, InstanceStatus, RecoveryStatus
from kudo_py.engine.base import times
from kudo_py.engine.runs import transitions
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.status.conditions import NOT_READY

_CURED_AFTER = timedelta(hours=1)


def due_at(instance: Instance, target: DesiredState) -> datetime | None:
    """When to act, if the Instance stays as it is."""
    status, declared = instance.status, target.parsed_version.spec.recovery
    since = _unhealthy_since(status)
    if not (declared and since) or status.active_run or instance.spec.suspend:
        return None
    spell = _spell(status, since)
    if spell.exhausted or (after := times.parse_duration(declared.after)) is None:
        return None
    return max(since, times.parse_time(spell.last_ended_at or times.format_time(since))) + after


def act(instance: Instance, target: DesiredState, now: datetime) -> InstanceStatus:
    """Starts the plan, or gives up."""
    status, declared = instance.status, target.parsed_version.spec.recovery
    since = _unhealthy_since(status)
    assert declared and since, "no recovery is due"
    spell = _spell(status, since)
    if spell.runs >= declared.limit:
        return status.replace(recovery=spell.replace(exhausted=True))
    instance = instance.replace(status=status.replace(recovery=spell.replace(runs=spell.runs + 1)))
    return transitions.start(
        instance, target, RunRequest(declared.plan, Cause.RECOVERY, yields=True), now
    )


def without_ended_incident(status: InstanceStatus, now: datetime) -> InstanceStatus:
    """Forgets the runs of an earlier incident, so that the next one does not begin as exhausted."""
    is_recovering = status.active_run and status.active_run.cause is Cause.RECOVERY
    if is_recovering or status.recovery is None:
        return status
    is_over = _spell(status, _unhealthy_since(status) or now) != status.recovery
    return status.replace(recovery=None) if is_over else status


def _unhealthy_since(status: InstanceStatus) -> datetime | None:
    ready = status.condition(READY)
    is_unhealthy = ready is not None and ready.reason == NOT_READY
    return times.parse_time(ready.last_transition_time) if ready and is_unhealthy else None


def _spell(status: InstanceStatus, since: datetime) -> RecoveryStatus:
    """A short recovery does not start the count again, or a relapse could loop."""
    spell = status.recovery or RecoveryStatus()
    if spell.last_ended_at and since - times.parse_time(spell.last_ended_at) >= _CURED_AFTER:
        return RecoveryStatus()
    return spell
