"""A run's ULID. It is derived, so that rendering again, as after a crash, gives the same one."""

from hashlib import sha256

from kudo_py.engine.base.times import parse_time

_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def run_id(started_at: str, number: int, uid: str) -> str:
    """A start is known to the second, so the run's number stands in for the milliseconds."""
    seconds = int(parse_time(started_at).timestamp()) if started_at else 0
    time = seconds * 1000 + number % 1000
    bits = time << 80 | int.from_bytes(sha256(uid.encode()).digest()[:10])
    return "".join(_DIGITS[bits >> shift & 31] for shift in range(125, -1, -5))
