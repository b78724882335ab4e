"""An Instance's schedules, its own and its package's."""

from kudo_py.api.instance import Instance
from kudo_py.api.status import ScheduleStatus
from kudo_py.engine.manual.automation import schedule_summary


def schedule_lines(instance: Instance) -> list[str]:
    """Return a line for each schedule: what it runs and when, or why it cannot."""
    return [f"{each.name}: {_state(each)}" for each in instance.status.schedules]


def _state(entry: ScheduleStatus) -> str:
    if entry.reason and not entry.next_at:
        return entry.message
    facts = (
        schedule_summary(entry),
        entry.next_at and f"next at {entry.next_at}",
        f"last success at {entry.last_success_at}" if entry.last_success_at else "no success yet",
    )
    return f"{', '.join(filter(None, facts))}. {entry.message}".rstrip()
