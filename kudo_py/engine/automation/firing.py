"""Decides when a trigger fires, withdraws its PlanRun or gives up.

A trigger fires by creating a PlanRun (see `triggered_runs`), which then queues like any other.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from kudo_py.api.automation_status import TriggerStatus
from kudo_py.api.status import InstanceStatus
from kudo_py.api.well_known import RECOVERY_TRIGGER
from kudo_py.engine.automation.verdicts import Stopwatch, Unusable, Verdict
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec.declarations.automation import ParsedTrigger

INVALID_CONDITION = "TriggerError"
INPUTS_REFUSED = "InputsRefused"


class Activity(Enum):
    """What the trigger's PlanRun is doing."""

    NONE = auto()
    QUEUED = auto()
    RUNNING = auto()


class Action(Enum):
    NONE = auto()
    FIRE = auto()
    CONFIRM = auto()
    """Let the queued PlanRun start."""
    WITHDRAW = auto()


@dataclass(frozen=True)
class Decision:
    """What to do now, and what to remember."""

    entry: TriggerStatus
    stopwatch: Stopwatch
    action: Action = Action.NONE
    due_at: datetime | None = None
    """When to decide again, if nothing changes until then."""


def decide(
    trigger: ParsedTrigger,
    entry: TriggerStatus,
    stopwatch: Stopwatch,
    verdict: Verdict,
    activity: Activity,
    now: datetime,
    *,
    suspended: bool = False,
) -> Decision:
    """Decide from the verdict of `when`, which must rest on no result from before the last run."""
    entry = _with_error_shown(_not_ahead(entry, now), trigger, verdict)
    if activity is Activity.RUNNING:  # What a plan does on its way says nothing of its success.
        return Decision(entry, Stopwatch())
    if verdict is False:
        entry = entry.replace(runs=0, exhausted=False)
    holds = False if suspended or isinstance(verdict, Unusable) else verdict
    stopwatch = stopwatch.after(holds, now)
    if activity is Activity.QUEUED:
        action = {True: Action.CONFIRM, False: Action.WITHDRAW, None: Action.NONE}[holds]
        return Decision(entry, stopwatch, action)
    if entry.exhausted or (due := stopwatch.reaches(trigger.wait)) is None:
        return Decision(entry, stopwatch)
    for moment in filter(None, (entry.last_fired_at, entry.last_ended_at)):
        due = max(due, times.parse_time(moment) + trigger.cooldown)
    if due > now:
        return Decision(entry, stopwatch, due_at=due)
    if entry.runs >= trigger.limit:
        return Decision(entry.replace(exhausted=True), stopwatch)
    return Decision(entry, stopwatch, Action.FIRE)


def blocked(entry: TriggerStatus, name: str, reason: str, why: str) -> TriggerStatus:
    """Record why the trigger cannot fire. Only a new reason is written, not each new wording."""
    if entry.reason == reason:
        return entry
    return entry.replace(reason=reason, message=clipped(f'Trigger "{name}" cannot fire. {why}'))


def entry_of(status: InstanceStatus, name: str) -> TriggerStatus:
    return status.all_triggers.get(name, TriggerStatus())


def with_entry(status: InstanceStatus, name: str, entry: TriggerStatus) -> InstanceStatus:
    if entry == entry_of(status, name):
        return status
    if name == RECOVERY_TRIGGER:
        return status.replace(recovery=entry)
    return status.replace(triggers=status.triggers | {name: entry})


def _with_error_shown(
    entry: TriggerStatus, trigger: ParsedTrigger, verdict: Verdict
) -> TriggerStatus:
    if isinstance(verdict, Unusable):
        return blocked(entry, trigger.name, INVALID_CONDITION, verdict.message)
    is_over = verdict is False or (verdict and entry.reason == INVALID_CONDITION)
    return entry.replace(reason="", message="") if is_over else entry


def _not_ahead(entry: TriggerStatus, now: datetime) -> TriggerStatus:
    """Correct the times that a clock which was ahead has left."""

    def corrected(moment: str) -> str:
        return times.format_deadline(now) if times.is_ahead(moment, now) else moment

    return entry.replace(
        last_fired_at=corrected(entry.last_fired_at), last_ended_at=corrected(entry.last_ended_at)
    )
