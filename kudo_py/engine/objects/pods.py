"""Why a pod is not running, and which workload it belongs to."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base import times
from kudo_py.engine.secrets.redaction import Redactor

_NORMAL_WAITS = ("ContainerCreating", "PodInitializing")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
_MAX_MESSAGE_LENGTH = 500
_TERMINATION_MESSAGE = re.compile(r"(?<= with code )(-?\d+\)?): (.*)")


def pod_trouble(status: Json) -> str:
    """Return why the pod is not running now, or nothing for a normal start.

    A crash reads the same from the exit to the end of the back-off, to spare writes of status.
    """
    for condition in status.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return f"{condition.get('reason', 'Unschedulable')} ({condition.get('message', '')})"
    ended = status.get("phase") == "Failed"
    if ended and (reason := status.get("reason")):  # As in an eviction, which kills containers.
        return f"{reason} ({status['message'].strip()})" if status.get("message") else str(reason)
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    unready = [each for each in containers if not each.get("ready")]
    reasons = [*(_why_stopped(each, ended) for each in unready), *map(_why_unready, unready)]
    return next(filter(None, reasons), status.get("message", "") if ended else "")


def without_termination_message(trouble: str) -> str:
    """Cut off what the container wrote, which may be the end of its log with a password in it."""
    return _TERMINATION_MESSAGE.sub(r"\1", trouble)


def with_redacted_message(trouble: str, values: Iterable[bytes]) -> str:
    """Take a Secret's values out of the termination message, and leave the rest as it is."""
    redactor = Redactor(value.decode(errors="replace") for value in values)
    return _TERMINATION_MESSAGE.sub(lambda at: f"{at[1]}: {redactor.redact(at[2])}", trouble)


def workload_of(pod: Json) -> tuple[str, str] | None:
    """Return the kind and name of the workload that made the pod."""
    metadata = pod["metadata"]
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller"):
            template_hash = metadata.get("labels", {}).get("pod-template-hash")
            if owner["kind"] == "ReplicaSet" and template_hash:
                return "Deployment", owner["name"].removesuffix(f"-{template_hash}")
            return owner["kind"], owner["name"]
    return None


def unreachable_since(node: Json) -> datetime | None:
    """Return when a node stopped reporting, if it has. One that is not ready still reports."""
    for each in node.get("status", {}).get("conditions", ()):
        if (each["type"], each["status"]) == ("Ready", "Unknown"):
            since = each.get("lastTransitionTime")
            return times.parse_time(since) if since else None
    return None


def terminating_since(pod: Json) -> datetime | None:
    """Return when a pod was deleted, if it is waiting for its node to stop it."""
    metadata = pod["metadata"]
    if not (grace := metadata.get("deletionGracePeriodSeconds")):
        return None
    return times.parse_time(metadata["deletionTimestamp"]) - timedelta(seconds=grace)


def revision_of(body: Json) -> str:
    """Return the revision that a StatefulSet wants, or that one of its pods has."""
    if body["kind"] == "StatefulSet":
        return str(body.get("status", {}).get("updateRevision", ""))
    return str(body["metadata"].get("labels", {}).get("controller-revision-hash", ""))


def canaries_of(stateful_set: Json) -> range:
    """Return the ordinals at or above a partition.

    The status cannot tell whether these are updated, since after a rollback it counts the pods
    below the partition too.
    """
    spec = stateful_set["spec"]
    partition = spec["updateStrategy"].get("rollingUpdate", {}).get("partition", 0)
    labels = spec.get("template", {}).get("metadata", {}).get("labels")
    if labels and labels.get(well_known.HERITAGE) != well_known.HERITAGE_VALUE:
        return range(0)  # An adopted release's pods are not in the watch.
    first = spec.get("ordinals", {}).get("start", 0)
    return range(first + partition, first + spec["replicas"]) if partition else range(0)


def _why_stopped(container: Json, ended: bool) -> str:
    state = container.get("state", {})
    waiting = state.get("waiting", {})
    reason = waiting.get("reason", "")
    if reason in _PULL_FAILURES:
        return f"ImagePullBackOff ({container['image']})"
    if state.get("terminated", {}).get("exitCode"):
        return _exit(container["name"], state["terminated"], ended)
    if reason == "CrashLoopBackOff" and (last := container.get("lastState", {}).get("terminated")):
        return _exit(container["name"], last, ended)
    if reason in _NORMAL_WAITS:
        return ""
    return f"{reason} ({waiting['message']})" if "message" in waiting else str(reason)


def _why_unready(container: Json) -> str:
    has_crashed = container.get("lastState", {}).get("terminated", {}).get("exitCode")
    if has_crashed and "running" in container.get("state", {}):
        return f"container {container['name']} is running after a restart, and is not ready"
    return ""


def _exit(container: str, terminated: Json, ended: bool) -> str:
    how = "ran out of memory" if terminated.get("reason") == "OOMKilled" else "exited"
    cause = f"container {container} {how} with code {terminated['exitCode']}"
    cause = cause if ended else f"CrashLoopBackOff ({cause})"
    message = " ".join(terminated.get("message", "").split())
    if len(message) > _MAX_MESSAGE_LENGTH:
        # Only whole words, since the last few letters of a secret would not be recognised.
        message = "... " + message[-_MAX_MESSAGE_LENGTH:].split(" ", 1)[-1]
    return f"{cause}: {message}" if message else cause
