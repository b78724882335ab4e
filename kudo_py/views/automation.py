"""An Instance's checks and triggers, as lines of text."""

from kudo_py.api.automation_status import CheckStatus, TriggerStatus
from kudo_py.api.instance import Instance
from kudo_py.engine.base import times
from kudo_py.engine.status.automation_conditions import trigger_problems


def check_lines(instance: Instance) -> list[str]:
    return [f"{each.name}: {_verdict(each)}" for each in instance.status.checks]


def trigger_lines(instance: Instance) -> list[str]:
    """Return a line for each trigger that has fired, or cannot."""
    problems = trigger_problems(instance.status)
    return [
        f"{name}: {problems[name][1] if name in problems else _firings(entry)}"
        for name, entry in instance.status.all_triggers.items()
        if name in problems or entry.last_fired_at
    ]


def _verdict(check: CheckStatus) -> str:
    since = check.since and f" since {check.since}"
    return f"{check.state}{since}. {check.message}".rstrip()


def _firings(entry: TriggerStatus) -> str:
    facts = (
        f"last fired at {times.format_time(times.parse_time(entry.last_fired_at))}",
        entry.plan_run and f"PlanRun {entry.plan_run} has not ended",
        f"runs in a row that have not helped: {entry.runs}" if entry.runs else "",
    )
    return f"{', '.join(filter(None, facts))}."
