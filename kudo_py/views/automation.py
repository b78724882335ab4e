"""An Instance's checks and triggers, as lines of text."""

from kudo_py.api.automation_status import CheckStatus, TriggerStatus
from kudo_py.api.instance import Instance
from kudo_py.engine.base import times
from kudo_py.engine.spec.declarations.automation import triggers_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.automation_conditions import trigger_problems


def check_lines(instance: Instance) -> list[str]:
    return [f"{each.name}: {_verdict(each)}" for each in instance.status.checks]


def trigger_lines(instance: Instance, version: ParsedVersion | None) -> list[str]:
    """Return a line for each trigger. Without the version, only those in the status are known."""
    declared = {each.name: TriggerStatus() for each in triggers_of(version.spec)} if version else {}
    problems = trigger_problems(instance.status)
    return [
        f"{name}: {problems[name][1] if name in problems else _firings(entry)}"
        for name, entry in (declared | instance.status.all_triggers).items()
    ]


def _verdict(check: CheckStatus) -> str:
    since = check.since and f" since {check.since}"
    return f"{check.state}{since}. {check.message}".rstrip()


def _firings(entry: TriggerStatus) -> str:
    if not entry.last_fired_at:
        return "has not fired."
    facts = (
        f"last fired at {times.format_time(times.parse_time(entry.last_fired_at))}",
        entry.plan_run and f"PlanRun {entry.plan_run} has not ended",
        f"runs in a row that have not helped: {entry.runs}" if entry.runs else "",
    )
    return f"{', '.join(filter(None, facts))}."
