"""Reads the durations that a package may write as Jinja."""

import re
from typing import Any

from kudo_py.engine.base import times

_BARE_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_ZERO = re.compile(r"(0+(\.0*)?(ns|us|µs|ms|s|m|h))+")


def has_jinja(written: str) -> bool:
    return "{{" in written or "{%" in written


def is_misspelt(written: str) -> bool:
    """Return whether a field is set to something that is neither a duration nor Jinja."""
    return bool(written) and not has_jinja(written) and not times.parse_duration(written)


def with_unit(text: str) -> str:
    """Return the duration with a unit. A bare number means seconds."""
    return f"{text}s" if _BARE_NUMBER.fullmatch(text) else text


def from_result(result: Any, *, may_be_zero: bool = False) -> str | None:
    """Return the duration that Jinja gave, "" if it gave nothing, or None if it is no duration."""
    text = "" if result is None else with_unit(str(result).strip())
    if not text or (may_be_zero and len(text) <= 40 and _ZERO.fullmatch(text)):
        return ""
    return text if times.parse_duration(text) else None
