"""Why a workload is not getting its pods: it cannot create them, or its rollout is stuck."""

import re
from dataclasses import dataclass

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.objects.health import has_finished
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import our_fields, owners_of, path_to

_PREAMBLE = re.compile(r'.*(?<![\w.])(?=[\w.]+ "[^"]*" is (?:forbidden|invalid): )', re.DOTALL)
_POD_NAME = re.compile(r'^[Pp]ods? "[^"]*"')
_SCALABLE = (("apps", "Deployment"), ("apps", "ReplicaSet"), ("apps", "StatefulSet"))
_MAX_PODS = 1000
_COMBINED = "(combined from similar events): "


def lacks_pods(body: Json) -> bool:
    """Return whether the controller of a StatefulSet, DaemonSet or Job owes it a pod.

    Only its FailedCreate events tell why.
    """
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


def is_scaled_away(body: Json) -> bool:
    """Return whether someone else has set the replicas of a workload to zero."""
    if group_kind(body) not in _SCALABLE or body["spec"]["replicas"]:
        return False
    metadata = body["metadata"]
    owners = owners_of(metadata, path_to("spec", "replicas"))
    managers = {(each["manager"], each.get("subresource")) for each in owners}
    if our_fields(metadata) is None:  # KUDO applied it, and its template may have the zero.
        return any(subresource == "scale" for _, subresource in managers)
    return (well_known.FIELD_MANAGER, None) not in managers


def create_error_in(message: str) -> str:
    """Return the API server's error from an event's message, worded alike at each retry."""
    refusal = _PREAMBLE.sub("", message.removeprefix(_COMBINED), count=1)
    return _POD_NAME.sub("a new pod", refusal).strip()


@dataclass(frozen=True, slots=True)
class Rollout:
    """The revisions and ordinals of a StatefulSet's rolling update.

    Kubernetes replaces a pod only while all are ready, so it never replaces one that a bad template
    broke, even once the template has been put right.
    """

    current: str
    update: str
    ordinals: range
    """Those at or above the partition."""
    has_one_pod: bool

    def is_stuck_on(self, revision: str, *, in_trouble: bool) -> bool:
        """Return whether an unready pod of this revision blocks the update.

        One of the current revision may hold data that the others need and be about to recover, so
        it is left alone unless there are no others.
        """
        if revision in ("", self.update):
            return False
        return revision != self.current or (self.has_one_pod and in_trouble)


def rollout_of(stateful_set: Json) -> Rollout | None:
    """Return its rolling update, if it has that strategy and its status is up to date."""
    spec, status = stateful_set["spec"], stateful_set.get("status", {})
    strategy = spec["updateStrategy"]
    is_current = status.get("observedGeneration", -1) >= stateful_set["metadata"].get(
        "generation", 0
    )
    if strategy["type"] != "RollingUpdate" or not is_current or not status.get("updateRevision"):
        return None
    first = spec.get("ordinals", {}).get("start", 0)
    partition = strategy.get("rollingUpdate", {}).get("partition", 0)
    return Rollout(
        current=status.get("currentRevision", ""),
        update=status["updateRevision"],
        ordinals=range(first + partition, first + spec["replicas"])[:_MAX_PODS],
        has_one_pod=status.get("replicas") == 1,
    )
