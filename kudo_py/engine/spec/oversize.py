"""Truncates an Instance or a PlanRun to the limits before it is cached.

Parsed, a megabyte of JSON can take 25. What is over a limit can never be used, so a placeholder
with its size takes its place, and the checks reject that as they would the value.
"""

from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import (
    MAX_INPUT_BYTES,
    MAX_PARAMETER_BYTES,
    MAX_SCHEDULES,
    MAX_STEPS,
)

_SIZE = "kudo.dev/oversized-bytes"
_SMALL_VALUE_BYTES = 256
_MAX_LABELS = 100
_NEEDED_LABELS = (well_known.INSTANCE, well_known.SCHEDULE, well_known.VELERO_RESTORE)


def size_of(values: Json) -> int:
    """Return the bytes that these values take as JSON, or took before they were truncated."""
    recorded = values.get(_SIZE)
    return max(len(canonical(values)), recorded if isinstance(recorded, int) else 0)


def truncated_instance_spec(spec: Json, status: Json) -> Json:
    """Return an Instance's spec without what is over a limit."""
    given = {
        key: value for key, value in (spec.get("parameters") or {}).items() if value is not None
    }
    if (size := size_of(given)) > MAX_PARAMETER_BYTES:
        # What is installed goes on, and asks which parameters are set and what is public.
        in_use = given.keys() & status.get("completed", {}).get("explicit", ())
        kept = {name: _if_small(given[name]) for name in sorted(in_use)}
        spec = spec | {"parameters": kept | {_SIZE: size}}
    if schedules := spec.get("schedules"):  # One more than the limit, to be told of it.
        spec = spec | {"schedules": list(map(_with_inputs, schedules[: MAX_SCHEDULES + 1]))}
    return spec


def is_truncated(spec: Json) -> bool:
    """Return whether the spec's parameters have been truncated."""
    return _SIZE in (spec.get("parameters") or ())


def truncated_plan_run(body: Json) -> Json:
    """Return a PlanRun without what is over a limit."""
    spec, metadata = _with_inputs(body["spec"]), body["metadata"] | {"managedFields": ()}
    if len(approved := spec.get("approved", ())) > MAX_STEPS:
        spec = spec | {"approved": list(dict.fromkeys(approved))[:MAX_STEPS]}
    if len(labels := metadata.get("labels", {})) > _MAX_LABELS:
        metadata["labels"] = {name: labels[name] for name in _NEEDED_LABELS if name in labels}
    return body | {"spec": spec, "metadata": metadata}


def _with_inputs(request: Json) -> Json:
    size = size_of(request.get("inputs") or {})
    return request | {"inputs": {_SIZE: size}} if size > MAX_INPUT_BYTES else request


def _if_small(value: Any) -> Any:
    size = len(canonical(value))
    return value if size <= _SMALL_VALUE_BYTES else {_SIZE: size}
