"""Corrects the times that a clock which was ahead has left in a status.

Each is brought back to the latest that it could be if it were set now, so nothing ends early.
"""

from datetime import datetime, timedelta

from kudo_py import durations
from kudo_py.api.plans import Step
from kudo_py.api.progress import ItemProgress, PlanStatus, StepStatus, TaskProgress
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress, records, transitions
from kudo_py.engine.spec.parsed_version import ParsedVersion

_NOW = timedelta(0)


def corrected(
    status: InstanceStatus, parsed_version: ParsedVersion | None, now: datetime
) -> InstanceStatus:
    """Correct the times of the active runs. Schedules and triggers correct their own.

    `parsed_version` is that of `status.run`, which the other runs may share.
    """
    for run in status.active_runs:
        is_its_own = run is status.active_run or (
            parsed_version and parsed_version.name == run.operator_version
        )
        status = _of_run(status, run, parsed_version if is_its_own else None, now)
    return status


def _of_run(
    status: InstanceStatus, run: Run, parsed_version: ParsedVersion | None, now: datetime
) -> InstanceStatus:
    run = run.replace(
        paused_at=_within(run.paused_at, _NOW, now),
        stuck_since=_within(run.stuck_since, _NOW, now),
        cancelled_at=_within(run.cancelled_at, _NOW, now),
    )
    plan = transitions.plan_of(status, run)
    if plan and parsed_version and (declared := parsed_version.plans.get(run.plan)):
        length = durations.parse_duration(run.timeout or declared.timeout)
        run = run.replace(deadline=_within(run.deadline, length, now))
        status = transitions.with_plan(status, _of_plan(plan, parsed_version, now))
    return records.with_run(status, run)


def _of_plan(plan: PlanStatus, parsed_version: ParsedVersion, now: datetime) -> PlanStatus:
    declared = {at: step for at, _, step in steps_of(parsed_version.plans[plan.name])}
    for at, _, step in steps_of(plan):
        has_times = step.deadline or step.retry_at or step.tasks or step.items
        if has_times and at in declared:
            new = _of_step(step, declared[at], parsed_version, now)
            plan = plan if new == step else progress.with_step(plan, at, new)
    return plan


def _of_step(
    step: StepStatus, declared: Step, parsed_version: ParsedVersion, now: datetime
) -> StepStatus:
    def of_tasks(tasks: tuple[TaskProgress, ...]) -> tuple[TaskProgress, ...]:
        for index, (task, name) in enumerate(zip(tasks, declared.tasks, strict=False)):
            if task.until and name in parsed_version.tasks:
                duration = task.duration or parsed_version.tasks[name].spec.duration
                task = task.replace(
                    until=_within(task.until, durations.parse_duration(duration), now)
                )
                tasks = progress.replaced(tasks, index, task)
        return tasks

    def of_item(item: ItemProgress) -> ItemProgress:
        deadline = _within(item.deadline, durations.parse_duration(item.timeout), now)
        return item.replace(deadline=deadline, tasks=of_tasks(item.tasks))

    length = durations.parse_duration(step.timeout or declared.timeout)
    return step.replace(
        deadline=_within(step.deadline, length, now),
        retry_at=_within(step.retry_at, _NOW, now),  # No pause is as long as the tolerance.
        tasks=of_tasks(step.tasks),
        items=step.items and tuple(map(of_item, step.items)),
    )


def _within(moment: str, length: timedelta | None, now: datetime) -> str:
    if length is not None and times.is_ahead(moment, now + length):
        return times.format_deadline(now + length)
    return moment
