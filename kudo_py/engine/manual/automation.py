"""Says in a line each what a package's probes, checks, triggers and schedules do."""

from collections.abc import Callable
from typing import Any

from kudo_py.api.automation import Probe, Schedule
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.status import ScheduleStatus

Summaries = list[tuple[str, str]]
"""The name of each, with what it does."""


def probes(spec: OperatorVersionSpec) -> Summaries:
    return [(each.name, _probe(each)) for each in spec.probes]


def checks(spec: OperatorVersionSpec) -> Summaries:
    return [
        (each.name, f"fails when {_condition(each.ok, 'false', each.for_duration)}")
        for each in spec.checks
    ]


def triggers(spec: OperatorVersionSpec) -> Summaries:
    found = [
        (each.name, f"runs {each.plan} when {_condition(each.when, 'true', each.for_duration)}")
        for each in spec.triggers
    ]
    if recovery := spec.recovery:
        found.append(("recovery", f"runs {recovery.plan} when unhealthy for {recovery.after}"))
    return found


def schedules(spec: OperatorVersionSpec) -> Summaries:
    return [(each.name, schedule_summary(each)) for each in spec.schedules]


SUMMARIES: dict[str, Callable[[OperatorVersionSpec], Summaries]] = {
    "probes": probes,
    "checks": checks,
    "triggers": triggers,
    "schedules": schedules,
}


def schedule_summary(schedule: Schedule | ScheduleStatus) -> str:
    is_off = schedule.suspend if isinstance(schedule, Schedule) else schedule.suspended
    parts = (
        f"runs {schedule.plan}",
        schedule.cron and f'at "{schedule.cron}"',
        schedule.time_zone and f"in {schedule.time_zone}",
        "(suspended)" if is_off else "",
    )
    return " ".join(filter(None, parts))


def _probe(probe: Probe) -> str:
    labels = ",".join(map("=".join, (probe.selector or {}).items()))
    where = f"pod {probe.pod}" if probe.pod else f"the pods with {labels}" if labels else "each pod"
    return f"streams from {where}" if probe.stream else f"asks {where} every {probe.every or '30s'}"


def _condition(expression: Any, truth: str, duration: str) -> str:
    text = " ".join(str(expression).split())
    return f"`{text}` is {truth}" + (f" for {duration}" if duration else "")
