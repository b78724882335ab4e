"""The conditions that sum up an Instance."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.runs import Attempt, Run
from kudo_py.api.status import (
    DRIFTED,
    READY,
    RECONCILING,
    SCHEDULE_BLOCKED,
    STALLED,
    SUSPENDED,
    TRIGGER_BLOCKED,
    Condition,
    InstanceStatus,
)
from kudo_py.engine.base import times
from kudo_py.engine.base.condition_builder import (
    ConditionDraft,
    build_conditions,
    not_ready,
    transition_times,
)
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.data import volumes
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.plan_execution import has_new_request
from kudo_py.engine.runs.transitions import PREEMPTED
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status import automation_conditions
from kudo_py.engine.status.automation_conditions import CHECK_FAILED
from kudo_py.engine.status.failures import unfinished_finally, with_failed_runs
from kudo_py.errors import listing, sentences

PLAN_IN_PROGRESS = "PlanInProgress"
PLAN_FAILED = "PlanInFatalError"
ROLLED_BACK = "RolledBack"
DELETING = "Deleting"
FORBIDDEN = "Forbidden"
NOT_READY = "ResourceNotReady"
UNHEALTHY_REASONS = (NOT_READY, CHECK_FAILED)
STATES = ("ready", "reconciling", "stalled", "unhealthy")
SECONDARY_CONDITIONS = (DRIFTED, SUSPENDED, SCHEDULE_BLOCKED, TRIGGER_BLOCKED)
"""The conditions that an Instance can have while it is ready."""

# A role binding that the plan has just created takes a moment to have effect.
_GRACE = timedelta(minutes=1)


class DriftReport(NamedTuple):
    """The reason and message of a condition."""

    reason: str
    message: str


@dataclass(frozen=True)
class Findings:
    """What a reconcile has found in the cluster."""

    blocker: Blocker | None = None
    unhealthy: Sequence[str] = ()
    drift: DriftReport | None = None
    paused: Sequence[str] = ()
    """The healthy objects whose spec holds them back, each with its state."""


def summarise(
    instance: Instance, stored: InstanceStatus, findings: Findings, now: datetime
) -> InstanceStatus:
    """Return the status with its conditions and failed runs, ready to be written.

    A timestamp changes only if what it dates differs from the stored status.
    """
    status, generation = with_failed_runs(instance.status), instance.metadata.generation
    ready, *rest = _readiness_with_volumes(instance.replace(status=status), findings)
    if not instance.deleting:
        ready = automation_conditions.with_failed_checks(ready, status)
    drafts = [
        each._replace(message=clipped(each.message))
        for each in (ready, *rest, *_others(instance, findings))
    ]
    since = transition_times(
        each for each in stored.conditions if _keeps_its_time(each, drafts, now)
    )
    conditions = build_conditions(drafts, since, now, generation)
    plans = {
        name: plan.replace(last_updated_timestamp=times.format_time(now))
        if plan.uid and plan != stored.plan_status.get(name)
        else plan
        for name, plan in status.plan_status.items()
    }
    return status.replace(observed_generation=generation, conditions=conditions, plan_status=plans)


def forbidden_blocker(status: InstanceStatus, message: str, now: datetime) -> Blocker:
    """Return the blocker for a forbidden request. It counts as stalled after a minute."""
    ready = status.condition(READY)
    if ready is None or ready.reason != FORBIDDEN:
        return Blocker(FORBIDDEN, message, stalled=False)
    return Blocker(FORBIDDEN, message, now - times.parse_time(ready.last_transition_time) >= _GRACE)


def state_of(status: Json) -> tuple[str, str]:
    """Return one of `STATES`, and the reason.

    It takes a status as stored, to spare parsing all of it.
    """
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    ready = conditions.get(READY, {"status": "Unknown", "reason": "NotYetSeen"})
    if ready["status"] == "True":
        return "ready", ""
    if STALLED in conditions:
        return "stalled", conditions[STALLED]["reason"]
    return "unhealthy" if ready["reason"] in UNHEALTHY_REASONS else "reconciling", ready["reason"]


def secondary_conditions_of(status: Json) -> tuple[str, ...]:
    """Return the types of those conditions in a stored status that do not affect readiness."""
    return tuple(
        each["type"]
        for each in status.get("conditions", ())
        if each["type"] in SECONDARY_CONDITIONS
    )


def _keeps_its_time(earlier: Condition, drafts: Sequence[ConditionDraft], now: datetime) -> bool:
    """Return whether a stored condition's time still counts, if its status stays the same."""
    reason = next((each.reason for each in drafts if each.type == earlier.type), "")
    # These two are timed: one for its grace, the other for recovery.
    starts_a_timer = reason in (FORBIDDEN, NOT_READY) and reason != earlier.reason
    return not (starts_a_timer or times.is_ahead(earlier.last_transition_time, now))


def _readiness_with_volumes(instance: Instance, findings: Findings) -> list[ConditionDraft]:
    """Return the readiness conditions, taking the Instance's volumes into account.

    Data at risk is reported first. The message of `Ready` then also names any other problem.
    """
    drafts = _readiness(instance, findings)
    trouble = volumes.claims_blocker(instance.metadata, instance.status.claims)
    if trouble is None or instance.deleting:
        return drafts
    ready, stalled = not_ready("False", trouble.reason, trouble.message, stalled=True)
    return [drafts[0] if drafts[0].status == "False" else ready, stalled]


def _readiness(instance: Instance, findings: Findings) -> list[ConditionDraft]:
    status, blocker = instance.status, findings.blocker
    running = _running(status)
    if blocker:
        return not_ready("False", blocker.reason, blocker.message, stalled=blocker.stalled)
    if instance.deleting:
        return not_ready("False", DELETING, running or "Being deleted.")
    if (attempt := status.attempted) and attempt.failure:
        return _failed(status, attempt)
    if attempt and instance.spec.suspend:
        message = f'Plan "{attempt.remaining[0]}" waits until spec.suspend is false.'
        return [ConditionDraft(READY, "Unknown", SUSPENDED, message)]
    if attempt:
        has_begun = any(run.cause.lifecycle for run in status.active_runs)
        queued = status.active_run is not None and not has_begun
        prefix = f'Plan "{attempt.remaining[0]}" waits its turn. ' if queued else ""
        if has_new_request(instance):
            prefix = f'Plan "{instance.spec.plan_execution.plan_name}" waits its turn. '
        return not_ready("Unknown", PLAN_IN_PROGRESS, prefix + running)
    ready, *pending = _health(status, findings)
    if running:
        return [ready, ConditionDraft(RECONCILING, "True", PLAN_IN_PROGRESS, running)]
    return automation_conditions.exhausted(status, ready) or [ready, *pending]


def _health(status: InstanceStatus, findings: Findings) -> list[ConditionDraft]:
    """Return the readiness that objects, checks and `finally` plans give, after the install."""
    unhealthy = listing(findings.unhealthy, 3, "; ")
    if failed := automation_conditions.failed_checks(status):
        message = sentences(failed, f"Also: {unhealthy}") if unhealthy else failed
        return [ConditionDraft(READY, "False", CHECK_FAILED, message)]
    if unhealthy:
        return [ConditionDraft(READY, "False", NOT_READY, unhealthy)]
    paused = f" {listing(findings.paused, 3, '; ')}." if findings.paused else ""
    ready = ConditionDraft(READY, "True", "ResourcesReady", f"All objects are healthy.{paused}")
    return unfinished_finally(status) or automation_conditions.pending_checks(status) or [ready]


def _failed(status: InstanceStatus, attempt: Attempt) -> list[ConditionDraft]:
    """Return the conditions after a failed plan. It is not stalled until remediation has ended."""
    message = f'Plan "{attempt.remaining[0]}" failed: {attempt.failure}'
    if attempt.rolled_back:
        message = f"The cluster was rolled back to the last completed revision. {message}"
    reason = ROLLED_BACK if attempt.rolled_back else PLAN_FAILED
    since = list(takewhile(lambda run: not run.cause.lifecycle, status.runs))
    failed = next((run for run in status.runs if run.cause.lifecycle), None)
    follow_ups = [
        run
        for run in reversed(since)
        if run.cause.follow_up and (run.yields or (failed and run.follows == failed.number))
    ]
    if (failed and failed.next_follow_up) or any(not run.status.terminal for run in follow_ups):
        return not_ready("False", reason, sentences(_running(status), message))
    for run in follow_ups:
        if run.status is State.FATAL_ERROR and run.reason != PREEMPTED:
            message = sentences(message, f'Then "{run.plan}" failed too: {run.message}')
    return not_ready("False", reason, message, stalled=True)


def _others(instance: Instance, findings: Findings) -> list[ConditionDraft]:
    if instance.deleting:
        return []
    drafts = [ConditionDraft(DRIFTED, "True", *findings.drift)] if findings.drift else []
    if blocked := [each for each in instance.status.schedules if each.reason]:
        message = listing((each.message for each in blocked), 3, " ")
        drafts.append(ConditionDraft(SCHEDULE_BLOCKED, "True", blocked[0].reason, message))
    drafts += automation_conditions.blocked_triggers(instance.status)
    if instance.spec.suspend:
        message = "No plan runs and nothing is repaired until spec.suspend is false."
        drafts.append(ConditionDraft(SUSPENDED, "True", SUSPENDED, message))
    return drafts


def _running(status: InstanceStatus) -> str:
    """Say where each active run is, or which follow-up is about to start."""
    owed = (f'Plan "{run.next_follow_up}" is next.' for run in status.runs if run.next_follow_up)
    return sentences(*(_where_it_is(status, run) for run in status.active_runs)) or next(owed, "")


def _where_it_is(status: InstanceStatus, run: Run) -> str:
    if run.cancelled_at:
        return f'Plan "{run.plan}" is being cancelled. {run.message}'
    steps = listing(progress.step_messages(status.plan_status[run.plan]), 2, "; ")
    return f'Plan "{run.plan}" is at {steps}' if steps else f'Plan "{run.plan}" is running.'
