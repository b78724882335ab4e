"""Checks cron lines and time zones, and finds the next time that a line matches."""

import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from kudo_py.engine.parameters.values import shown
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
_MAX_LENGTH = 300
_FORM = 'Write minute, hour, day of month, month and day of week, as in "0 3 * * *".'


def next_after(line: str, zone: str, moment: datetime) -> datetime:
    """Return the first match after `moment`. The line and the zone must be valid."""
    matches = CronSim(_expression(line), moment.astimezone(ZoneInfo(zone or "UTC")))
    # Asked during a repeated hour, it begins with that hour's first pass.
    return next(each for each in (match.astimezone(UTC) for match in matches) if each > moment)


@lru_cache(maxsize=1024)
def line_problem(line: str) -> str:
    subject, fields = f"has the cron line {shown(line)}", line.split()
    if len(line) > _MAX_LENGTH:
        return f"has a cron line of more than {_MAX_LENGTH} characters. Use ranges, as in 1-5."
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
    """Rewrite a line for cronsim, which gives a leading `*` meanings of its own."""
    fields = _NAMED.get(line.strip().lower(), line).replace("?", "*").split()
    minute, hour, day, month, weekday = fields
    # A line that names hours goes by the wall clock.
    if hour not in ("*", "*/1"):
        minute, hour = minute.replace("*", "0-59"), hour.replace("*", "0-23")
    # In a CronJob `MON/2` ends on Saturday. cronsim would go on to 7, which is Sunday.
    weekday = re.sub(r"(^|,)([0-6]|[A-Za-z]{3})/", r"\1\2-6/", weekday)
    return " ".join((minute, hour, _days(day, "1-31"), month, _days(weekday, "0-6")))


def _days(field: str, whole_range: str) -> str:
    """Start the field with `*` only if a CronJob takes it as unrestricted, which `*/2` is not."""
    if {"*", "*/1"} & set(field.split(",")):
        return f"*,{field}"
    return field.replace("*", whole_range)
