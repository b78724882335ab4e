"""Derives the series that name one Instance from its stored status.

They are derived once for each change of the status. Each says when it holds, so a scrape only
compares times, and nothing needs a timer.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from kudo_py.api.automation_status import CheckState
from kudo_py.api.base import Json
from kudo_py.api.runs import Cause
from kudo_py.api.well_known import RECOVERY_TRIGGER
from kudo_py.engine.base import times

_FAILURE_SECONDS = 24 * 3600
_SHORT_RUN_SECONDS = 5 * 60


class Gauge(NamedTuple):
    """A metric. Its `labels` follow those that name the Instance."""

    name: str
    labels: tuple[str, ...]
    meaning: str


class Sample(NamedTuple):
    """A series, which exists from the Unix time `start` until `end`."""

    gauge: Gauge
    labels: tuple[str, ...]
    value: float = 1
    start: float = -inf
    end: float = inf


PLAN_FAILURE = Gauge(
    "kudo_plan_failure_timestamp_seconds",
    ("plan", "reason"),
    "When a run outside the lifecycle failed, until the plan completes or a day has passed.",
)
RUN_START = Gauge(
    "kudo_run_start_timestamp_seconds",
    ("plan", "cause", "state"),
    "When a run started, for each that has lasted five minutes and not ended.",
)
LAST_SUCCESS = Gauge(
    "kudo_schedule_last_success_timestamp_seconds",
    ("schedule", "plan"),
    "When a run of the schedule last completed.",
)
OVERDUE = Gauge(
    "kudo_schedule_overdue",
    ("schedule", "plan"),
    "1 for each schedule that has been due twice since its last success.",
)
BLOCKED = Gauge(
    "kudo_schedule_blocked", ("schedule", "reason"), "1 for each schedule that cannot fire."
)
CHECK_FAILED = Gauge("kudo_check_failed", ("check",), "1 for each check that fails.")
TRIGGER_BLOCKED = Gauge(
    "kudo_trigger_blocked",
    ("trigger", "reason"),
    "1 for each trigger that has reached its limit, or cannot fire.",
)
GAUGES = PLAN_FAILURE, RUN_START, LAST_SUCCESS, OVERDUE, BLOCKED, CHECK_FAILED, TRIGGER_BLOCKED


def samples_of(body: Json) -> tuple[Sample, ...]:
    """Return an Instance's series. It takes the Instance as stored, to spare parsing all of it."""
    status = body.get("status", {})
    samples = [*_runs(status, is_suspended=body.get("spec", {}).get("suspend", False))]
    if "deletionTimestamp" not in body["metadata"]:
        samples += (*_failures(status), *_schedules(status), *_automation(status))
    # Prometheus rejects a series that appears twice, as for two schedules of one name.
    return tuple({(each.gauge, each.labels): each for each in samples}.values())


def _failures(status: Json) -> Iterator[Sample]:
    for run in status.get("failedRuns", ()):
        ended = _seconds(run["finishedAt"])
        yield Sample(
            PLAN_FAILURE, (run["plan"], run["reason"]), ended, end=ended + _FAILURE_SECONDS
        )


def _runs(status: Json, *, is_suspended: bool) -> Iterator[Sample]:
    for run in (status.get("run"), *status.get("sharedRuns", ()), *status.get("parkedRuns", ())):
        if run and "finishedAt" not in run:
            is_paused = is_suspended and run["cause"] != Cause.DELETION
            state = "paused" if is_paused or "pausedAt" in run else _state_of(run, status)
            started = _seconds(run["startedAt"])
            labels = run["plan"], run["cause"], state
            yield Sample(RUN_START, labels, started, start=started + _SHORT_RUN_SECONDS)


def _state_of(run: Json, status: Json) -> str:
    phases = status.get("planStatus", {}).get(run["plan"], {}).get("phases", ())
    steps = (step for phase in phases for step in phase.get("steps", ()))
    waits = "cancelledAt" not in run and any(step.get("awaitsApproval") for step in steps)
    return "awaiting_approval" if waits else "running"


def _schedules(status: Json) -> Iterator[Sample]:
    for entry in status.get("schedules", ()):
        labels = entry["name"], entry.get("plan", "")
        if reason := entry.get("reason"):
            yield Sample(BLOCKED, (entry["name"], reason))
        if entry.get("suspended"):
            continue
        if moment := entry.get("lastSuccessAt"):
            yield Sample(LAST_SUCCESS, labels, _seconds(moment))
        if moment := entry.get("overdueAt"):
            yield Sample(OVERDUE, labels, start=_seconds(moment))


def _automation(status: Json) -> Iterator[Sample]:
    for check in status.get("checks", ()):
        if CheckState(check["state"]).is_failing:
            yield Sample(CHECK_FAILED, (check["name"],))
    triggers = status.get("triggers", {}) | {RECOVERY_TRIGGER: status.get("recovery", {})}
    for name, entry in triggers.items():
        if reason := "LimitReached" if entry.get("exhausted") else entry.get("reason"):
            yield Sample(TRIGGER_BLOCKED, (name, reason))


def _seconds(moment: str) -> float:
    return times.parse_time(moment).timestamp()
