"""Writes and reads ULIDs, which are identifiers that begin with a time."""

import re
from datetime import UTC, datetime
from functools import reduce

_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_ULID = re.compile(f"[0-5][{_DIGITS}]{{25}}")  # A later one is past the year 9999.


def ulid(milliseconds: int, entropy: bytes) -> str:
    """Return the ULID of a Unix time and the first ten bytes of `entropy`."""
    bits = milliseconds << 80 | int.from_bytes(entropy[:10])
    return "".join(_DIGITS[bits >> shift & 31] for shift in range(125, -1, -5))


def time_of(text: str) -> datetime | None:
    """Return the time in a ULID, to the second, or None if the text is not one."""
    if not _ULID.fullmatch(text):
        return None
    milliseconds = reduce(lambda sum_, digit: sum_ * 32 + _DIGITS.index(digit), text[:10], 0)
    return datetime.fromtimestamp(milliseconds // 1000, UTC)
