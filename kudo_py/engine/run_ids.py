"""A run's ULID. It is derived, so that rendering again, as after a crash, gives the same one."""

from hashlib import sha256

from kudo_py.engine.times import moment_of

_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def run_id(started_at: str, number: int, uid: str) -> str:
    """The number orders the runs of one second. One that is only imagined has no start."""
    milliseconds = int(moment_of(started_at).timestamp() * 1000) if started_at else 0
    packed = milliseconds.to_bytes(6) + number.to_bytes(4) + sha256(uid.encode()).digest()[:6]
    bits = int.from_bytes(packed)
    return "".join(_DIGITS[bits >> shift & 31] for shift in range(125, -1, -5))
