"""Evaluates the fields of checks and triggers, and records what each evaluation has read.

What was read says whether a result rests on a pod that has not been asked yet, and when it is out
of date. It is recorded as the expression runs, so it includes what imported macros read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from kudo_py.api.names import OBJECT_NAME
from kudo_py.durations import not_a_duration, parse_duration
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.item_maps import with_item_maps
from kudo_py.render.model import Context

OBSERVED = ("probes", "checks", "unhealthy", "older_than")
"""The variables that only checks and triggers have."""

Read = tuple[str, ...]
"""A path from the variables, such as `("probes", "state", "db-0")`, and all that is under it.

`("now", time)` says that the clock was compared with that time.
"""

NOT_A_POD = (
    "a probe's results are by the name of the pod, and this key cannot be one. "
    "Write the whole name, as in probes.role[name ~ '-0']."
)

_MAX_READS = 1000
_WHOLE_MAP_METHODS = (
    *("__iter__", "__reversed__", "__len__", "__eq__", "__ne__", "__or__", "__repr__"),
    *("keys", "values", "items", "copy"),
)


class Evaluation(NamedTuple):
    """The value of an expression or its error, and what it read on the way."""

    value: Any
    error: str
    reads: Sequence[Read]


class RecordingMap(dict[str, Any]):
    """A map that records which keys are read. Any other use reads all of it."""

    def __init__(self, entries: Mapping[str, Any], path: Read, reads: set[Read]) -> None:
        super().__init__(entries)
        self._path = path
        self._reads = reads

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._noted(key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._noted(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(self._noted(key), default)

    def _noted(self, key: Any) -> Any:
        if isinstance(key, str):
            is_full = len(self._reads) >= _MAX_READS
            self._reads.add(self._path if is_full else (*self._path, str(key)))
        return key


def _reading_all(name: str) -> Callable[..., Any]:
    def method(self: RecordingMap, *args: Any) -> Any:
        self._reads.add(self._path)
        return getattr(dict, name)(self, *args)

    return method


for _name in _WHOLE_MAP_METHODS:
    setattr(RecordingMap, _name, _reading_all(_name))


class PodResults(RecordingMap):
    """A probe's results by pod. A pod that is gone has none, like one that does not answer."""

    def __missing__(self, key: Any) -> None:
        return None

    def _noted(self, key: Any) -> Any:
        if not is_pod_key(key):
            raise UsageError(NOT_A_POD)
        return super()._noted(key)


def is_pod_key(key: Any) -> bool:
    """Return whether the key names a pod, or says that there is none, as an empty output does."""
    # Comparing first lets an undefined key raise its own error.
    return key in (None, "") or (isinstance(key, str) and bool(OBJECT_NAME.fullmatch(key)))


def _older_than(now: str, reads: set[Read], time: Any, duration: Any) -> bool:
    """Return whether the time lies at least that long ago, and record when it will."""
    if not (length := parse_duration(str(duration))):
        raise UsageError(f'in older_than(), "{duration}" {not_a_duration(str(duration))}')
    try:
        turning_point = datetime.fromisoformat(str(time)) + length
        is_older = turning_point <= datetime.fromisoformat(now)
    except (ValueError, TypeError, OverflowError):
        raise UsageError(
            f'in older_than(), "{time}" is not a time such as "2026-01-31T08:00:00Z".'
        ) from None
    reads.add(("now", turning_point.isoformat()))
    return is_older


def everything_in(observed: Mapping[str, Any]) -> list[Read]:
    return [("checks",), ("outputs",), *(("probes", name) for name in observed["probes"])]


def evaluate_recording(evaluate: Callable[[Context], Any], context: Context) -> Evaluation:
    """Call `evaluate` with a context whose observed variables record what is read of them."""
    observed = context.observed or {}
    reads: set[Read] = set()
    variables = {
        "probes": {
            name: PodResults(pods, ("probes", name), reads)
            for name, pods in observed["probes"].items()
        },
        "checks": RecordingMap(observed["checks"], ("checks",), reads),
        "outputs": RecordingMap(with_item_maps(observed["outputs"]), ("outputs",), reads),
        "unhealthy": observed["unhealthy"],
        "older_than": partial(_older_than, observed["now"], reads),
    }
    try:
        value = evaluate(replace(context, observed=variables))
    except RenderError as error:
        return Evaluation(None, str(error), sorted(reads))
    return Evaluation(value, "", sorted(reads))
