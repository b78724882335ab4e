"""Formats and parses timestamps as Kubernetes does, and durations as Go does."""

import re
from datetime import UTC, datetime, timedelta

_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)")
_MAX_LENGTH = timedelta(days=3650)
_CLOCK_SKEW = timedelta(minutes=5)
_HOURS_IN = {"y": 8760, "w": 168, "d": 24, "h": 1}
_LONG_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(y|w|d|h)(?:ears?|eeks?|ays?)?")


def format_time(moment: datetime) -> str:
    """Format a time as Kubernetes does, in whole seconds."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_deadline(moment: datetime) -> str:
    """Format a time with milliseconds, for a deadline, which must not come early."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def has_passed(deadline: str, now: datetime) -> bool:
    return bool(deadline) and parse_time(deadline) <= now


def is_ahead(moment: str, latest: datetime) -> bool:
    """Return whether a timestamp is further ahead than clock skew between replicas explains."""
    return bool(moment) and parse_time(moment) > latest + _CLOCK_SKEW


def parse_duration(text: str) -> timedelta | None:
    """Parse a Go duration. Return None if it is invalid, zero or over ten years."""
    if len(text) > 40 or _PART.sub("", text):
        return None
    seconds = sum(float(count) * _SECONDS_IN[unit] for count, unit in _PART.findall(text))
    if not 0 < seconds <= _MAX_LENGTH.total_seconds():
        return None
    return max(timedelta(seconds=seconds), timedelta.resolution)  # Zero would mean no limit.


def not_a_duration(text: str) -> str:
    """Return the end of a sentence about text that is no duration, with what to write instead."""
    parts = _LONG_PART.findall(text := text[:100])
    hours = sum(float(count) * _HOURS_IN[unit] for count, unit in parts)
    meant = f"{hours:g}h{_LONG_PART.sub('', text)}"
    if any(unit != "h" for _, unit in parts) and parse_duration(meant):
        return f'is not a duration. The largest unit is the hour, so write "{meant}".'
    return 'is not a duration. Write one such as "90s", "15m" or "1h30m", of up to ten years.'


def deadline_after(duration: str, now: datetime) -> str:
    """Return the timestamp that lies this duration ahead, or "" if there is no duration."""
    length = parse_duration(duration)
    return format_deadline(now + length) if length else ""


def postponed(deadline: str, by: timedelta) -> str:
    return deadline and format_deadline(parse_time(deadline) + by)
