"""Finds the pods that a change to their workload would replace."""

from collections.abc import Iterable

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.pods import workload_of
from kudo_py.engine.replacement.policy import cascade_for

_ROLLING = (("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"))
_TEMPLATE = ("spec", "template")
_STRATEGY = ("spec", "updateStrategy")


def stops_pods(replaced: Json, successor: Json) -> bool:
    """Return whether replacing a workload deletes its pods."""
    return group_kind(successor) in _ROLLING and cascade_for(replaced, successor) != "Orphan"


def changes_pods(before: Json, after: Json) -> bool:
    """Return whether a workload's pod template differs."""
    return group_kind(after) in _ROLLING and dig(before, _TEMPLATE) != dig(after, _TEMPLATE)


def pods_of(workload: Json, pods: Iterable[Json]) -> tuple[str, ...]:
    owner = workload["kind"], workload["metadata"]["name"]
    return tuple(
        sorted(
            pod["metadata"]["name"]
            for pod in pods
            if workload_of(pod) == owner and "deletionTimestamp" not in pod["metadata"]
        )
    )


def restarted(workload: Json, pods: Iterable[Json]) -> tuple[str, ...]:
    """Return the pods that a workload with a new pod template would restart."""
    if dig(workload, ("spec", "paused")) or dig(workload, (*_STRATEGY, "type")) == "OnDelete":
        return ()
    names = pods_of(workload, pods)
    if workload["kind"] != "StatefulSet":
        return names
    first = dig(workload, ("spec", "ordinals", "start")) or 0
    partition = dig(workload, (*_STRATEGY, "rollingUpdate", "partition")) or 0
    rolled = range(first + partition, first + workload["spec"].get("replicas", 1))
    return tuple(name for name in names if int(name.rpartition("-")[2]) in rolled)
