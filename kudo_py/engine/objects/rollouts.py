"""Which pod of a StatefulSet holds up a rolling update for good.

Kubernetes replaces a pod only while all are ready, so it never replaces one that a bad template
broke, even once the template has been put right.
"""

from dataclasses import dataclass

from kudo_py.api.base import Json

_MAX_PODS = 1000


@dataclass(frozen=True, slots=True)
class Rollout:
    """The revisions and ordinals of a StatefulSet's rolling update."""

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
