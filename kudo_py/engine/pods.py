"""Why a pod is not running, and which workload it belongs to."""

from kudo_py.api.base import Json

_NORMAL_WAITS = ("", "ContainerCreating", "PodInitializing")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
_LAST_WORDS = 500


def pod_trouble(status: Json) -> str:
    """Empty for a normal start. Worded to hold still while the kubelet cycles through retries."""
    for condition in status.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return f"{condition.get('reason', 'Unschedulable')} ({condition.get('message', '')})"
    ended = status.get("phase") == "Failed"
    for container in (
        *status.get("initContainerStatuses", ()),
        *status.get("containerStatuses", ()),
    ):
        if not container.get("ready") and (trouble := _container_trouble(container, ended)):
            return trouble
    return status.get("message") or status.get("reason", "") if ended else ""


def workload_of(pod: Json) -> tuple[str, str] | None:
    """The kind and name of the workload that made the pod."""
    metadata = pod["metadata"]
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller"):
            template_hash = metadata.get("labels", {}).get("pod-template-hash")
            if owner["kind"] == "ReplicaSet" and template_hash:
                return "Deployment", owner["name"].removesuffix(f"-{template_hash}")
            return owner["kind"], owner["name"]
    return None


def revision_of(body: Json) -> str:
    """The revision that a StatefulSet wants, or that one of its pods has."""
    if body["kind"] == "StatefulSet":
        return str(body.get("status", {}).get("updateRevision", ""))
    return str(body["metadata"].get("labels", {}).get("controller-revision-hash", ""))


def canaries_of(stateful_set: Json) -> range:
    """The ordinals at or above a partition. The status cannot tell whether these are updated,
    since after a rollback it counts the pods below the partition too."""
    spec = stateful_set["spec"]
    partition = spec["updateStrategy"].get("rollingUpdate", {}).get("partition", 0)
    first = spec.get("ordinals", {}).get("start", 0)
    return range(first + partition, first + spec["replicas"]) if partition else range(0)


def _container_trouble(container: Json, ended: bool) -> str:
    state = container.get("state", {})
    waiting = state.get("waiting", {})
    reason = waiting.get("reason", "")
    if reason in _PULL_FAILURES:
        return f"ImagePullBackOff ({container['image']})"
    death = state.get("terminated") or container.get("lastState", {}).get("terminated")
    if death and death["exitCode"] != 0:
        how = "ran out of memory" if death.get("reason") == "OOMKilled" else "exited"
        cause = f"container {container['name']} {how} with code {death['exitCode']}"
        if not ended:
            return f"CrashLoopBackOff ({cause})"
        last_words = " ".join(death.get("message", "").split())[-_LAST_WORDS:]
        return f"{cause}: {last_words}" if last_words else cause
    if reason in _NORMAL_WAITS:
        return ""
    return f"{reason} ({waiting['message']})" if "message" in waiting else str(reason)
