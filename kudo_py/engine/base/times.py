"""Formats and parses timestamps as Kubernetes does."""

from datetime import UTC, datetime, timedelta

from kudo_py.durations import parse_duration

_CLOCK_SKEW = timedelta(minutes=5)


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


def deadline_after(duration: str, now: datetime) -> str:
    """Return the timestamp that lies this duration ahead, or "" if there is no duration."""
    length = parse_duration(duration)
    return format_deadline(now + length) if length else ""


def postponed(deadline: str, by: timedelta) -> str:
    return deadline and format_deadline(parse_time(deadline) + by)
