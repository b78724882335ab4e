"""Builds and follows the PlanRuns of triggers, and keeps one from starting on old evidence.

A PlanRun is named after the count of the trigger's firings, which moves only once the PlanRun
exists. So a firing that is decided again after a crash finds its own PlanRun.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import count

from kudo_py.api import well_known
from kudo_py.api.automation_status import TriggerStatus
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.names import with_suffix
from kudo_py.api.plan_run import PlanRun, PlanRunStatus
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.automation.firing import Activity
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.condition_builder import build_conditions, not_ready
from kudo_py.engine.runs.transitions import PREEMPTED
from kudo_py.engine.scheduling import plan_runs
from kudo_py.engine.scheduling.proposals import Confirmed
from kudo_py.engine.spec.declarations.automation import ParsedTrigger

WITHDRAWN = "Withdrawn"

_NAME_END = re.compile(r".*-([0-9]{1,18})-([0-9a-f]{5})")


def disturbances(status: InstanceStatus) -> frozenset[int]:
    """Return the numbers of the ended runs that may have changed what probes find.

    A run that was preempted has only made way for the trigger's own.
    """
    return frozenset(
        run.number
        for run in status.runs
        if run.status.terminal and run.reason != PREEMPTED
        if run.concurrency != "shared" or run.cause in (Cause.TRIGGER, Cause.RECOVERY)
    )


def without_unconfirmed(
    queue: Sequence[PlanRun], status: InstanceStatus, confirmed: Confirmed
) -> list[PlanRun]:
    """Leave out the triggered PlanRuns that must not start on what is known now.

    `status` must have the runs that this very decision has ended.
    """
    held = {each.metadata.uid for each in queued(queue, status)}
    if held and disturbances(status) <= confirmed.after:
        held -= confirmed.uids
    return [each for each in queue if each.metadata.uid not in held]


def queued(queue: Sequence[PlanRun], status: InstanceStatus) -> list[PlanRun]:
    """Return the triggered PlanRuns that have not started, restored copies among them."""
    triggered = [
        each
        for each in queue
        if well_known.TRIGGER in each.metadata.labels and _NAME_END.fullmatch(each.metadata.name)
    ]
    return plan_runs.waiting(status, triggered) if triggered else []


def owned_by(trigger: str, instance: Metadata, queue: Sequence[PlanRun]) -> list[PlanRun]:
    """Return the PlanRuns that this trigger has made for this very Instance."""
    labelled = (each for each in queue if each.metadata.labels.get(well_known.TRIGGER) == trigger)
    return [
        each
        for each in labelled
        if (end := _NAME_END.fullmatch(each.metadata.name)) and end[2] == _digest(trigger, instance)
    ]


def unended(own: Sequence[PlanRun], status: InstanceStatus) -> PlanRun | None:
    active = {run.uid for run in status.active_runs}
    running = (each for each in own if each.metadata.uid in active)
    return next(running, None) or next(iter(plan_runs.waiting(status, own)), None)


def activity_of(trigger: str, current: PlanRun | None, status: InstanceStatus) -> Activity:
    """Return what the trigger's `unended` PlanRun is doing."""
    if current:
        return Activity.RUNNING if plan_runs.run_of(current, status) else Activity.QUEUED
    # An earlier release ran the recovery plan with no PlanRun.
    is_recovering = any(run.cause is Cause.RECOVERY for run in status.active_runs)
    is_own = is_recovering and trigger == well_known.RECOVERY_TRIGGER
    return Activity.RUNNING if is_own else Activity.NONE


def caught_up(
    entry: TriggerStatus, own: Sequence[PlanRun], status: InstanceStatus, now: datetime
) -> TriggerStatus:
    """Record that the trigger's PlanRun has ended, or that there is one which a crash has hidden.

    Every run counts towards the limit until `when` is found false.
    """
    current = unended(own, status)
    name = current.metadata.name if current else ""
    if entry.plan_run and entry.plan_run != name:
        earlier = next((each for each in own if each.metadata.name == entry.plan_run), None)
        entry = entry.replace(plan_run="")
        if earlier is None or earlier.status.reason != WITHDRAWN:
            entry = entry.replace(runs=entry.runs + 1, last_ended_at=times.format_deadline(now))
    return fired(entry, name, now) if name != entry.plan_run else entry


def fired(entry: TriggerStatus, name: str, now: datetime) -> TriggerStatus:
    """Record that the PlanRun of this name exists."""
    return entry.replace(
        firings=int(name.split("-")[-2]),
        plan_run=name,
        last_fired_at=times.format_deadline(now),
        reason="",
        message="",
    )


def next_name(
    trigger: str, entry: TriggerStatus, instance: Metadata, own: Sequence[PlanRun]
) -> str:
    """Return the name of the next PlanRun, which fits a label.

    It passes over those that are left from before the trigger was removed and declared again.
    """
    taken = {each.metadata.name for each in own}
    ends = (f"-{number}-{_digest(trigger, instance)}" for number in count(entry.firings + 1))
    names = (with_suffix(f"{instance.name}-{trigger}", end) for end in ends)
    return next(name for name in names if name not in taken)


def manifest(name: str, trigger: ParsedTrigger, inputs: Json, instance: Instance) -> Json:
    labels = {well_known.TRIGGER: trigger.name}
    return plan_runs.owned_manifest(instance.metadata, name, trigger.plan, inputs, labels)


def withdrawn(plan_run: PlanRun, why: str, now: datetime) -> PlanRunStatus:
    """Return the status with which a queued PlanRun ends."""
    message = f"It was withdrawn before it started, since {why}"
    return PlanRunStatus(
        observed_generation=plan_run.metadata.generation,
        conditions=build_conditions(not_ready("False", WITHDRAWN, message, stalled=True), {}, now),
        status=State.FATAL_ERROR,
        reason=WITHDRAWN,
        message=message,
        finished_at=times.format_time(now),
    )


def _digest(trigger: str, instance: Metadata) -> str:
    return digest_of([instance.uid, well_known.TRIGGER, trigger])[:5]
