"""Parses durations as Go does, and reads those that a package may write as Jinja."""

import re
from datetime import timedelta
from typing import Any

_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)")
_MAX_LENGTH = timedelta(days=3650)
_HOURS_IN = {"y": 8760, "w": 168, "d": 24, "h": 1}
_LONG_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(y|w|d|h)(?:ears?|eeks?|ays?)?")
_BARE_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_ZERO = re.compile(r"(0+(\.0*)?(ns|us|µs|ms|s|m|h))+")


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


def has_jinja(written: str) -> bool:
    return "{{" in written or "{%" in written


def is_misspelt(written: str) -> bool:
    """Return whether a field is set to something that is neither a duration nor Jinja."""
    return bool(written) and not has_jinja(written) and not parse_duration(written)


def with_unit(text: str) -> str:
    """Return the duration with a unit. A bare number means seconds."""
    return f"{text}s" if _BARE_NUMBER.fullmatch(text) else text


def from_result(result: Any, *, may_be_zero: bool = False) -> str | None:
    """Return the duration that Jinja gave, "" if it gave nothing, or None if it is no duration."""
    text = "" if result is None else with_unit(str(result).strip())
    if not text or (may_be_zero and len(text) <= 40 and _ZERO.fullmatch(text)):
        return ""
    return text if parse_duration(text) else None
