"""Proposes the recovery plan for an Instance that stays unhealthy, up to its limit."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kudo_py.api.automation_status import TriggerStatus
from kudo_py.api.instance import Instance
from kudo_py.api.runs import Cause
from kudo_py.api.status import READY, InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.status.conditions import NOT_READY
from kudo_py.engine.triggers.proposals import DecisionInputs, Hold, Proposal

_INCIDENT_ENDS_AFTER = timedelta(hours=1)


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal | Hold]:
    """Propose the plan if it is due, or record that its limit is reached."""
    status, target = instance.status, inputs.desired
    if not (inputs.health_is_current and isinstance(target, DesiredState)):
        return
    declared, since = target.parsed_version.spec.recovery, _unhealthy_since(status)
    if not (declared and since and (due := due_at(instance, target)) and due <= now):
        return
    incident = _incident(status, since)
    if incident.runs >= declared.limit:
        yield Hold(status.replace(recovery=incident.replace(exhausted=True)))
    counted = status.replace(recovery=incident.replace(runs=incident.runs + 1))
    yield Proposal(RunRequest(declared.plan, Cause.RECOVERY, yields=True), target, counted)


def due_at(instance: Instance, target: DesiredState) -> datetime | None:
    """Return when to run the plan or give up, if the Instance stays as it is."""
    status, declared = instance.status, target.parsed_version.spec.recovery
    since = _unhealthy_since(status)
    if not (declared and since) or status.active_run or instance.spec.suspend:
        return None
    incident = _incident(status, since)
    if incident.exhausted or (after := times.parse_duration(declared.after)) is None:
        return None
    return max(since, times.parse_time(incident.last_ended_at or times.format_time(since))) + after


def without_ended_incident(status: InstanceStatus, now: datetime) -> InstanceStatus:
    """Forget the runs of an earlier incident, so that the next one does not begin as exhausted."""
    is_recovering = status.active_run and status.active_run.cause is Cause.RECOVERY
    if is_recovering or status.recovery is None:
        return status
    is_over = _incident(status, _unhealthy_since(status) or now) != status.recovery
    return status.replace(recovery=None) if is_over else status


def _unhealthy_since(status: InstanceStatus) -> datetime | None:
    ready = status.condition(READY)
    is_unhealthy = ready is not None and ready.reason == NOT_READY
    return times.parse_time(ready.last_transition_time) if ready and is_unhealthy else None


def _incident(status: InstanceStatus, since: datetime) -> TriggerStatus:
    """Return the runs so far. Brief health does not reset the count, or a relapse could loop."""
    incident = status.recovery or TriggerStatus()
    ended_at = incident.last_ended_at
    if ended_at and since - times.parse_time(ended_at) >= _INCIDENT_ENDS_AFTER:
        return TriggerStatus()
    return incident
