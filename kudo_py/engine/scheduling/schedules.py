"""Decides which schedules are due, and builds the PlanRun for each firing.

A firing is named after the time in `nextAt`, which moves only once its PlanRun exists. So one that
is decided again after a crash finds its own PlanRun, however much later that is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.automation import DEFAULT_KEEP, Schedule
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.names import MAX_NAME_LENGTH, with_suffix
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.api.status import InstanceStatus, ScheduleStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.data import volumes
from kudo_py.engine.scheduling import plan_runs, stuck_runs
from kudo_py.engine.spec.declarations import cron
from kudo_py.engine.spec.declarations.schedules import CheckedSchedule, combined, of_package
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.errors import listing

INVALID_SCHEDULE = "InvalidSchedule"
PLAN_RUN_REFUSED = "PlanRunRefused"
SCHEDULE_SKIPPED = "ScheduleSkipped"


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
        return with_suffix(f"{self.instance.name}-{self.schedule.name}", end)

    def manifest(self) -> Json:
        schedule, labels = self.schedule, {well_known.SCHEDULE: self.schedule.name}
        return plan_runs.owned_manifest(
            self.instance, self.name, schedule.plan, schedule.inputs, labels
        )


def in_effect(
    instance: Instance, running: DesiredState | None, desired: DesiredState | None
) -> list[CheckedSchedule]:
    """Return the Instance's own schedules, and those of the package that it runs.

    `running` is the last completed revision, so that no mistake in the spec stops the backups.
    """
    source = running if instance.status.completed else desired
    package = (
        of_package(source.parsed_version, source.revision.parameters)
        if source
        else [_without_version(each) for each in instance.status.schedules if each.from_package]
    )
    versions = (each.parsed_version if each else None for each in (source, desired))
    return combined(instance.spec.schedules, package, *versions)


def with_entries(
    status: InstanceStatus,
    schedules: Sequence[CheckedSchedule],
    queue: Sequence[PlanRun],
    now: datetime,
) -> InstanceStatus:
    """Give each schedule an entry in the status. A new, edited or fixed one counts from now."""
    stored = {entry.name: entry for entry in reversed(status.schedules)}
    entries = []
    for checked in schedules:
        schedule, name = checked.schedule, checked.schedule.name[:MAX_NAME_LENGTH]
        entry = _described(stored.pop(name, ScheduleStatus(name=name)), checked)
        digest = digest_of([schedule.plan, schedule.cron, schedule.time_zone, schedule.inputs])
        if checked.problem:
            entry = entry.replace(
                digest="", next_at="", reason=INVALID_SCHEDULE, message=checked.problem
            )
        elif entry.suspended or status.completed is None:
            entry = entry.replace(digest="", next_at="", overdue_at="", reason="", message="")
        else:
            if entry.digest != digest or _is_from_a_wrong_clock(entry, schedule, now):
                entry = _restarted(entry.replace(digest=digest), schedule, now)
            entry = _with_last_success(entry, status, queue, now)
        entries.append(entry)
    return status.replace(schedules=tuple(entries))


def due(
    instance: Instance, schedules: Sequence[CheckedSchedule], now: datetime
) -> Iterator[Firing]:
    """Yield the schedules that are due, once each however many times have passed.

    The status must have been through `with_entries`.
    """
    for index, entry in enumerate(() if instance.spec.suspend else instance.status.schedules):
        if times.has_passed(entry.next_at, now):
            due_at = times.parse_time(entry.next_at)
            yield Firing(instance.metadata, index, schedules[index].schedule, due_at)


def next_due_at(instance: Instance) -> datetime | None:
    """Return when a schedule is next due. A rejected firing is retried like any other error."""
    entries = () if instance.spec.suspend else instance.status.schedules
    moments = (
        times.parse_time(each.next_at)
        for each in entries
        if each.next_at and each.reason != PLAN_RUN_REFUSED
    )
    return min(moments, default=None)


def why_skipped(
    firing: Firing, status: InstanceStatus, queue: Sequence[PlanRun], now: datetime
) -> str:
    """Return what keeps the schedule from firing, or "" if nothing does."""
    earlier = unfinished_plan_run(firing, status, queue)
    run = plan_runs.run_of(earlier, status) if earlier else None
    # The new PlanRun ends one that is overdue. Until then, the schedule stays blocked.
    if earlier and not (run and firing.due_at <= now and stuck_runs.is_overdue(run, now)):
        advice = "If it is stuck, use `kudo plan cancel`."
        return f'its PlanRun "{earlier.metadata.name}" has not ended. {advice}'
    # Backups of an empty volume would push the good ones out.
    if lost := volumes.lost_claims(status):
        return f"the data of PersistentVolumeClaim {listing(lost, 5)} is gone."
    return ""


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


def after_skips(instance: Instance, schedules: Sequence[CheckedSchedule]) -> Iterator[Firing]:
    """Yield the next firing of each schedule that is blocked because it skipped one."""
    for index, entry in enumerate(instance.status.schedules):
        if entry.reason == SCHEDULE_SKIPPED:
            due_at = times.parse_time(entry.next_at)
            yield Firing(instance.metadata, index, schedules[index].schedule, due_at)


def unblocked(status: InstanceStatus, firing: Firing) -> InstanceStatus:
    return _with(status, firing, status.schedules[firing.index].replace(reason="", message=""))


def refused(status: InstanceStatus, firing: Firing, why: str) -> InstanceStatus:
    """Record that the firing's PlanRun could not be created. The schedule stays due."""
    message = clipped(f'Schedule "{firing.schedule.name}" cannot create its PlanRun: {why}')
    entry = status.schedules[firing.index].replace(reason=PLAN_RUN_REFUSED, message=message)
    return _with(status, firing, entry)


def limits(status: InstanceStatus) -> dict[str, int]:
    """Return how many finished PlanRuns each schedule keeps."""
    return {each.name: each.keep for each in reversed(status.schedules) if each.keep > 0}


def _without_version(entry: ScheduleStatus) -> CheckedSchedule:
    """Stand in for a package's schedule that cannot be read, so that its loss is reported."""
    schedule = Schedule(
        name=entry.name,
        plan=entry.plan,
        cron=entry.cron,
        time_zone=entry.time_zone,
        keep=entry.keep,
        suspend=entry.suspended,
    )
    problem = "cannot fire, since the OperatorVersion that last completed cannot be read."
    message = f'Schedule "{entry.name}" {problem} Restore it, or upgrade the Instance.'
    return CheckedSchedule(schedule, "" if entry.suspended else message, from_package=True)


def _described(entry: ScheduleStatus, checked: CheckedSchedule) -> ScheduleStatus:
    schedule = checked.schedule
    return entry.replace(
        plan=clipped(schedule.plan),
        cron=clipped(schedule.cron),
        time_zone=clipped(schedule.time_zone),
        keep=DEFAULT_KEEP if schedule.keep is None else schedule.keep,
        suspended=bool(schedule.suspend or (checked.from_package and not schedule.cron)),
        from_package=checked.from_package,
    )


def _restarted(entry: ScheduleStatus, schedule: Schedule, now: datetime) -> ScheduleStatus:
    """Count from now. One that is overdue stays so, since only a success shows that it works."""
    overdue_at = entry.overdue_at if times.has_passed(entry.overdue_at, now) else ""
    return _with_next_time(entry.replace(overdue_at=overdue_at), schedule, now)


def _with_last_success(
    entry: ScheduleStatus, status: InstanceStatus, queue: Sequence[PlanRun], now: datetime
) -> ScheduleStatus:
    """Record the latest success, and the second time after it at which the schedule is due."""
    own = [each for each in queue if each.metadata.labels.get(well_known.SCHEDULE) == entry.name]
    results = (plan_runs.run_of(each, status) or each.status for each in own)
    ends = [each.finished_at for each in results if each.status is State.COMPLETE]
    # Times in this format sort as text.
    latest = max(end for end in ("", entry.last_success_at, *ends) if not times.is_ahead(end, now))
    if entry.overdue_at and latest == entry.last_success_at:
        return entry
    is_new_success = entry.overdue_at and latest > entry.last_success_at
    moment = times.parse_time(latest) if is_new_success else now
    for _ in range(2):
        moment = cron.next_after(entry.cron, entry.time_zone, moment)
    return entry.replace(last_success_at=latest, overdue_at=times.format_time(moment))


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
