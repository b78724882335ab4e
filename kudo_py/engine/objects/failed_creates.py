"""Why a workload cannot create its pods, where only its FailedCreate events tell."""

import re

from kudo_py.api.base import Json
from kudo_py.engine.objects.health import has_finished
from kudo_py.engine.objects.scopes import group_kind

_PREAMBLE = re.compile(r'.*(?<![\w.])(?=[\w.]+ "[^"]*" is (?:forbidden|invalid): )', re.DOTALL)
_POD_NAME = re.compile(r'^[Pp]ods? "[^"]*"')
_COMBINED = "(combined from similar events): "


def lacks_pods(body: Json) -> bool:
    """Return whether the controller of a StatefulSet, DaemonSet or Job owes it a pod."""
    kind = group_kind(body)
    if kind not in (("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")):
        return False
    spec, status = body["spec"], body.get("status", {})
    if body["kind"] == "StatefulSet":
        present, available = status.get("replicas", 0), status.get("availableReplicas", 0)
        is_next_due = spec.get("podManagementPolicy") == "Parallel" or available >= present
        return bool(is_next_due and present < spec["replicas"])
    if body["kind"] == "DaemonSet":
        wanted = status.get("desiredNumberScheduled", 0)
        # With `maxSurge`, the old pod stays until the new one is there.
        is_surge_due = status.get("updatedNumberScheduled", 0) < wanted and not status.get(
            "numberUnavailable"
        )
        return bool(is_surge_due or status.get("currentNumberScheduled", 0) < wanted)
    if spec.get("suspend") or has_finished(body):
        return False
    at_once, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
    # Without `completions`, no pod starts after the first has succeeded.
    left = spec.get("completions", 0 if succeeded else at_once) - succeeded
    return bool(status.get("active", 0) < min(at_once, left))


def refusal_in(message: str) -> str:
    """Return the API server's error from an event's message, worded alike at each retry."""
    refusal = _PREAMBLE.sub("", message.removeprefix(_COMBINED), count=1)
    return _POD_NAME.sub("a new pod", refusal).strip()
