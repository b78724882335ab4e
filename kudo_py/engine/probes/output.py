"""Reads what a probe's command prints as a result."""

from typing import Any

from kudo_py.engine.parameters.printed_values import EXPECTED, value_of
from kudo_py.engine.probes.limits import MAX_BYTES_PER_SECOND, MAX_RESULT_BYTES
from kudo_py.engine.probes.results import Reason, Result

TOO_LONG = Result(
    reason=Reason.TOO_MUCH_OUTPUT,
    message=f"it printed a result of over {MAX_RESULT_BYTES // 1024} KiB. Print less.",
)
FLOODING = Result(
    reason=Reason.TOO_MUCH_OUTPUT,
    message=f"it prints over {MAX_BYTES_PER_SECOND // 1024} KiB a second, or too many lines. "
    "Have it pause between results.",
)


def result_of(printed: bytes, type_name: str) -> Result:
    """Read the output as a value of this type. No message quotes it, since it may be secret."""
    if len(printed) > MAX_RESULT_BYTES:
        return TOO_LONG
    if (value := _value(printed, type_name)) is not None:
        return Result(value)
    size = len(printed.strip())
    what = f"{size} bytes that are not" if size > 1 else "one byte, not" if size else "nothing, not"
    message = f"it printed {what} {EXPECTED[type_name]}. Check its `command` and its `type`."
    return Result(reason=Reason.WRONG_TYPE, message=message)


def exited(status: int, errors: bytes) -> Result:
    """Return the result of a command that has failed, given the end of its standard error."""
    said = errors.decode(errors="replace").strip()
    message = f"it exited with status {status}{said and ': '}{said}"
    return Result(reason=Reason.FAILED, message=message)


def _value(printed: bytes, type_name: str) -> Any:
    try:
        return value_of(printed.decode(), type_name)
    except UnicodeDecodeError:
        return None


class LineSplitter:
    """Finds the latest whole line of a stream, in bounded memory."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> bytes | None:
        """Return the last line that this data ends, or one that is already too long, or None."""
        finished, newline, rest = (self._unfinished + data).rpartition(b"\n")
        self._unfinished = rest[: MAX_RESULT_BYTES + 1]
        if len(rest) > MAX_RESULT_BYTES:
            return self._unfinished
        return finished.rpartition(b"\n")[2] if newline else None
