"""Previews how a spec changes an Instance's schedules."""

from collections.abc import Iterator
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.status import ScheduleStatus
from kudo_py.engine.manual.automation import schedule_summary
from kudo_py.engine.scheduling import schedules
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.tasks.effects import Action, Effect


def effects(instance: Instance, target: DesiredState, now: datetime) -> Iterator[Effect]:
    """Compare the schedules in the status with those that apply once the spec has completed."""
    before = {each.name: each for each in instance.status.schedules}
    status = instance.status.replace(completed=target.revision)
    in_effect = schedules.in_effect(instance.replace(status=status), target, target)
    for entry in schedules.with_entries(status, in_effect, (), now).schedules:
        old, subject = before.pop(entry.name, None), f'Schedule "{entry.name}"'
        if entry.reason == schedules.INVALID_SCHEDULE:
            if old is None or old.message != entry.message:
                yield Effect(Action.NOTE, entry.message)
        elif old is None:
            yield Effect(Action.CREATE, f"{subject}, which {schedule_summary(entry)}")
        elif _described(old) != _described(entry):
            yield Effect(Action.CHANGE, subject, (f"-{_described(old)}", f"+{_described(entry)}"))
        elif old.digest and old.digest != entry.digest:
            yield Effect(Action.CHANGE, f"{subject}, in its inputs")
    for name in before:
        yield Effect(Action.DELETE, f'Schedule "{name}"')


def _described(entry: ScheduleStatus) -> str:
    return f"{schedule_summary(entry)}, and keeps {entry.keep} PlanRuns"
