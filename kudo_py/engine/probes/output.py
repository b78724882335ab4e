"""Reads what a probe's command prints as a result."""

from typing import Any

from pydantic_core import from_json

from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.values import BadValueError, typed_value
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

_JSON_TYPES = {"array": list, "map": dict}
_EXPECTED = {
    "string": "UTF-8 text",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a JSON array",
    "map": "a JSON object",
}


def result_of(printed: bytes, type_name: str) -> Result:
    """Read the output as a value of this type. No message quotes it, since it may be secret."""
    if len(printed) > MAX_RESULT_BYTES:
        return TOO_LONG
    if (value := _value(printed, type_name)) is not None:
        return Result(value)
    size = len(printed.strip())
    what = f"{size} bytes that are not" if size > 1 else "one byte, not" if size else "nothing, not"
    message = f"it printed {what} {_EXPECTED[type_name]}. Check its `command` and its `type`."
    return Result(reason=Reason.WRONG_TYPE, message=message)


def exited(status: int, errors: bytes) -> Result:
    """Return the result of a command that has failed, given the end of its standard error."""
    said = errors.decode(errors="replace").strip()
    message = f"it exited with status {status}{said and ': '}{said}"
    return Result(reason=Reason.FAILED, message=message)


def _value(printed: bytes, type_name: str) -> Any:
    try:
        given: Any = printed.decode().strip()
        if type_name in _JSON_TYPES:  # Not YAML, in which "ERROR: no such key" is a map.
            given = from_json(given, allow_inf_nan=False)
            if not isinstance(given, _JSON_TYPES[type_name]):
                return None
        return typed_value(Parameter(name="", value_type=type_name), given)
    except (ValueError, BadValueError):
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
