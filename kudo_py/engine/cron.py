"""When a cron line next matches, in a time zone."""

from datetime import UTC, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from kudo_py.engine.values import shown
from kudo_py.errors import suggest

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST = 300
_FORM = 'Write minute, hour, day of month, month and day of week, as in "0 3 * * *".'


def next_after(line: str, zone: str, moment: datetime) -> datetime:
    """For a line and a zone that have no problem."""
    matches = CronSim(_expression(line), moment.astimezone(ZoneInfo(zone or "UTC")))
    # Asked during a repeated hour, it begins with that hour's first pass.
    return next(each for each in (match.astimezone(UTC) for match in matches) if each > moment)


@lru_cache(maxsize=1024)
def line_problem(line: str) -> str:
    subject, fields = f"has the cron line {shown(line)}", line.split()
    if len(line) > _LONGEST:
        return f"has a cron line of more than {_LONGEST} characters. Use ranges, as in 1-5."
    if line.strip().startswith("@"):
        if line.strip().lower() not in _NAMED:
            return f"{subject}, which is not a known name. {suggest(line, _NAMED)}"
    elif fields and "TZ=" in fields[0]:
        return f"{subject}. Give the zone as `timeZone` instead."
    elif len(fields) != 5:
        return f"{subject}, which does not have five fields. {_FORM}"
    try:
        match = next(CronSim(_expression(line), datetime(2000, 1, 1, tzinfo=UTC)), None)
    except CronSimError as error:
        return f"{subject}, which has a {str(error).lower()}. {_FORM}"
    return "" if match else f"{subject}, which matches no date. {_FORM}"


def zone_problem(zone: str) -> str:
    if not zone or zone in _zones():
        return ""
    hint = suggest(zone[:60], _zones())
    hint = hint if hint.startswith("Did") else 'Write a name such as "Europe/Berlin".'
    return f"has the unknown time zone {shown(zone)}. {hint}"


@cache
def _zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def _expression(line: str) -> str:
    """A line that names hours goes by the wall clock, which cronsim takes a leading `*` to deny."""
    minute, hour, *rest = _NAMED.get(line.strip().lower(), line).replace("?", "*").split()
    if hour not in ("*", "*/1"):
        minute, hour = minute.replace("*", "0-59"), hour.replace("*", "0-23")
    return " ".join((minute, hour, *rest))
