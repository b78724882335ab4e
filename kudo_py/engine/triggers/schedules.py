"""Decides which schedules are due, and builds the PlanRun for each firing.

A firing is named after the time in `nextAt`, which moves only once its PlanRun exists. So one that
is decided again after a crash finds its own PlanRun, however much later that is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.automation import Schedule
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.names import DNS_LABEL
from kudo_py.api.plan_run import PlanRun, PlanRunSpec
from kudo_py.api.status import InstanceStatus, ScheduleStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.limits import MAX_SCHEDULES, clipped
from kudo_py.engine.objects.ownership import instance_label, owner_reference
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.inputs import why_rejected
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.triggers import cron, plan_runs

INVALID_SCHEDULE = "InvalidSchedule"
PLAN_RUN_REFUSED = "PlanRunRefused"
SCHEDULE_SKIPPED = "ScheduleSkipped"

_MAX_NAME_LENGTH = 63


@dataclass(frozen=True)
class Firing:
    """One time at which a schedule is due."""

    instance: Metadata
    index: int
    schedule: Schedule
    due_at: datetime

    @property
    def name(self) -> str:
        """The PlanRun's name, which fits a label. Its digest keeps shortened names distinct."""
        digest = digest_of([self.instance.uid, self.schedule.name])[:5]
        end = f"-{self.due_at:%Y%m%d-%H%M}-{digest}"
        start = f"{self.instance.name}-{self.schedule.name}"[: _MAX_NAME_LENGTH - len(end)]
        return start.rstrip("-.") + end

    def manifest(self) -> Json:
        schedule = self.schedule
        labels = {well_known.SCHEDULE: schedule.name} | instance_label(self.instance)
        body = PlanRun(
            metadata=Metadata(name=self.name, labels=labels),
            spec=PlanRunSpec(
                instance=self.instance.name, plan=schedule.plan, inputs=schedule.inputs
            ),
        ).manifest()
        body["metadata"]["ownerReferences"] = [owner_reference(self.instance, controller=False)]
        return body


def problems(schedules: Sequence[Schedule], parsed_version: ParsedVersion | None) -> list[str]:
    """Return each schedule's problem, or "". Without a version, plans and inputs go unchecked."""
    found = []
    for index, schedule in enumerate(schedules[: MAX_SCHEDULES + 1]):
        problem = _problem(schedule, schedules[:index], parsed_version)
        found.append(problem and clipped(f"Schedule {shown(schedule.name)} {problem}"))
    return found


def with_entries(
    instance: Instance, parsed_version: ParsedVersion | None, now: datetime
) -> InstanceStatus:
    """Give each schedule an entry in the status. A new, edited or fixed one counts from now."""
    status, schedules = instance.status, instance.spec.schedules
    stored = {entry.name: entry for entry in reversed(status.schedules)}
    entries = []
    for schedule, problem in zip(schedules, problems(schedules, parsed_version), strict=False):
        name = schedule.name[:_MAX_NAME_LENGTH]
        entry = stored.pop(name, ScheduleStatus(name=name))
        digest = digest_of([schedule.plan, schedule.cron, schedule.time_zone, schedule.inputs])
        if problem:
            entry = entry.replace(digest="", next_at="", reason=INVALID_SCHEDULE, message=problem)
        elif status.completed is None:
            entry = ScheduleStatus(name=name)
        elif entry.digest != digest or _is_from_a_wrong_clock(entry, schedule, now):
            entry = _with_next_time(entry.replace(digest=digest), schedule, now)
        entries.append(entry)
    return status.replace(schedules=tuple(entries))


def due(instance: Instance, now: datetime) -> Iterator[Firing]:
    """Yield the schedules that are due, once each however many times have passed.

    The status must have been through `with_entries`.
    """
    for index, entry in enumerate(() if instance.spec.suspend else instance.status.schedules):
        if times.has_passed(entry.next_at, now):
            due_at = times.parse_time(entry.next_at)
            yield Firing(instance.metadata, index, instance.spec.schedules[index], due_at)


def next_due_at(instance: Instance) -> datetime | None:
    """Return when a schedule is next due. A rejected firing is retried like any other error."""
    entries = () if instance.spec.suspend else instance.status.schedules
    moments = (
        times.parse_time(each.next_at)
        for each in entries
        if each.next_at and each.reason != PLAN_RUN_REFUSED
    )
    return min(moments, default=None)


def unfinished_plan_run(
    firing: Firing, status: InstanceStatus, queue: Sequence[PlanRun]
) -> PlanRun | None:
    """Return the schedule's earlier PlanRun, if that has not ended."""
    for each in queue:
        is_own = each.metadata.labels.get(well_known.SCHEDULE) == firing.schedule.name
        if is_own and each.metadata.name != firing.name and not each.has_ended:
            run = plan_runs.run_of(each, status)
            if not (run and run.status.terminal):
                return each
    return None


def fired(status: InstanceStatus, firing: Firing, now: datetime) -> InstanceStatus:
    """Record that the firing's PlanRun exists, and set the next time."""
    entry = status.schedules[firing.index].replace(
        last_at=times.format_time(now), last_plan_run=firing.name
    )
    return _with(status, firing, _with_next_time(entry, firing.schedule, now))


def skipped(status: InstanceStatus, firing: Firing, why: str, now: datetime) -> InstanceStatus:
    """Record a skipped firing. It shows as blocked, or a stuck run would stop backups unnoticed."""
    entry = _with_next_time(status.schedules[firing.index], firing.schedule, now)
    message = clipped(f'Schedule "{firing.schedule.name}" was due, but {why}')
    return _with(status, firing, entry.replace(reason=SCHEDULE_SKIPPED, message=message))


def after_skips(instance: Instance) -> Iterator[Firing]:
    """Yield the next firing of each schedule that is blocked because it skipped one."""
    for index, entry in enumerate(instance.status.schedules):
        if entry.reason == SCHEDULE_SKIPPED:
            due_at = times.parse_time(entry.next_at)
            yield Firing(instance.metadata, index, instance.spec.schedules[index], due_at)


def unblocked(status: InstanceStatus, firing: Firing) -> InstanceStatus:
    return _with(status, firing, status.schedules[firing.index].replace(reason="", message=""))


def refused(status: InstanceStatus, firing: Firing, why: str) -> InstanceStatus:
    """Record that the firing's PlanRun could not be created. The schedule stays due."""
    message = clipped(f'Schedule "{firing.schedule.name}" cannot create its PlanRun: {why}')
    entry = status.schedules[firing.index].replace(reason=PLAN_RUN_REFUSED, message=message)
    return _with(status, firing, entry)


def limits(instance: Instance) -> dict[str, int]:
    """Return how many finished PlanRuns each schedule keeps."""
    schedules = reversed(instance.spec.schedules)
    return {each.name: each.keep for each in schedules if each.name and each.keep > 0}


def _problem(
    schedule: Schedule, before: Sequence[Schedule], parsed_version: ParsedVersion | None
) -> str:
    if len(before) >= MAX_SCHEDULES:
        return f"and any after it are past the limit of {MAX_SCHEDULES} schedules. Remove some."
    if not DNS_LABEL.fullmatch(schedule.name):
        return 'needs another name. Use at most 63 lower-case letters, digits and "-".'
    if any(other.name == schedule.name for other in before):
        return "appears twice. Rename one."
    if problem := cron.line_problem(schedule.cron) or cron.zone_problem(schedule.time_zone):
        return problem
    if schedule.keep < 1:
        return "has `keep` below 1. Keep at least one run."
    if parsed_version and (why := why_rejected(parsed_version, schedule.plan, schedule.inputs)):
        return f"cannot run. {why}"
    return ""


def _is_from_a_wrong_clock(entry: ScheduleStatus, schedule: Schedule, now: datetime) -> bool:
    """Return whether a clock that was ahead set its times, so that it would miss a firing."""
    if times.is_ahead(entry.last_at, now):
        return True
    return times.is_ahead(entry.next_at, now) and times.is_ahead(
        entry.next_at, times.parse_time(_with_next_time(entry, schedule, now).next_at)
    )


def _with_next_time(entry: ScheduleStatus, schedule: Schedule, now: datetime) -> ScheduleStatus:
    if times.is_ahead(entry.last_at, now):
        entry = entry.replace(last_at=times.format_time(now))
    # Another replica's clock may have been a little ahead of this one.
    since = max(now, times.parse_time(entry.last_at)) if entry.last_at else now
    next_at = times.format_time(cron.next_after(schedule.cron, schedule.time_zone, since))
    return entry.replace(next_at=next_at, reason="", message="")


def _with(status: InstanceStatus, firing: Firing, entry: ScheduleStatus) -> InstanceStatus:
    entries = list(status.schedules)
    entries[firing.index] = entry
    return status.replace(schedules=tuple(entries))
