"""The status that a kubelet would report for a pod, had it run the containers. No I/O."""

from enum import Enum, auto
from ipaddress import ip_network
from uuid import UUID

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.errors import suggest

STATE_ANNOTATION = "sandbox.kudo.dev/state"

_HOST_IP = "192.0.2.1"  # Reserved for documentation.
_STATES = ("ready", "hold", "fail")
_POD_NETWORK = ip_network("198.18.0.0/15")  # Reserved for testing.
_FINAL_PHASES = ("Succeeded", "Failed")
_SIGTERM_EXIT = 143


class PodState(Enum):
    """The simulated state of a pod's containers."""

    READY = auto()
    HELD = auto()
    CRASHING = auto()
    COMPLETED = auto()
    FAILED = auto()
    STOPPED = auto()
    NO_IMAGE = auto()
    BAD_ANNOTATION = auto()


_PHASES = {
    PodState.READY: "Running",
    PodState.HELD: "Running",
    PodState.CRASHING: "Running",
    PodState.COMPLETED: "Succeeded",
    PodState.FAILED: "Failed",
    PodState.STOPPED: "Failed",
    PodState.NO_IMAGE: "Pending",
    PodState.BAD_ANNOTATION: "Pending",
}


def awaits_removal(pod: Json) -> bool:
    """Return whether the kubelet should finish deleting the pod.

    With no grace period the API server removes it, unless the server dies just after marking it.
    """
    metadata = pod["metadata"]
    grace = metadata.get("deletionGracePeriodSeconds")
    return grace is not None and (grace > 0 or not metadata.get("finalizers"))


def has_stopped(pod: Json) -> bool:
    """Return whether the pod's containers have ended or crashed, and their commands with them."""
    return _state_of(pod) not in (PodState.READY, PodState.HELD)


def next_status(pod: Json, now: str) -> Json | None:
    """Return the status to report, or None if the pod's status is already right."""
    status = pod["status"]
    if status.get("phase") in _FINAL_PHASES:
        return None
    state = _state_of(pod)
    since = status.get("startTime", now)
    address = _HOST_IP if pod["spec"].get("hostNetwork") else _address_of(pod)
    wanted = status | {
        "observedGeneration": pod["metadata"]["generation"],
        "phase": _PHASES[state],
        "startTime": since,
        "hostIP": _HOST_IP,
        "hostIPs": [{"ip": _HOST_IP}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": _conditions(pod, state, now),
        "containerStatuses": [
            _container_status(pod, container, state, since)
            for container in pod["spec"]["containers"]
        ],
    }
    if init_containers := pod["spec"].get("initContainers"):
        wanted["initContainerStatuses"] = [
            _init_container_status(pod, container, state, since) for container in init_containers
        ]
    return None if wanted == status else wanted


def _state_of(pod: Json) -> PodState:
    spec = pod["spec"]
    sleeps = well_known.PIPE_POD in pod["metadata"].get("annotations", {})
    one_shot = spec["restartPolicy"] != "Always" and not sleeps
    if "deletionTimestamp" in pod["metadata"]:
        return PodState.STOPPED if one_shot else PodState.COMPLETED
    if any(map(_lacks_image, (*spec.get("initContainers", ()), *spec["containers"]))):
        return PodState.NO_IMAGE
    match _requested_state(pod):
        case "ready":
            return PodState.COMPLETED if one_shot else PodState.READY
        case "fail":
            return PodState.FAILED if one_shot else PodState.CRASHING
        case "hold":
            return PodState.HELD
    return PodState.BAD_ANNOTATION


def _requested_state(pod: Json) -> str:
    return str(pod["metadata"].get("annotations", {}).get(STATE_ANNOTATION, "ready"))


def _lacks_image(container: Json) -> bool:
    registry, slash, _ = container["image"].partition("/")
    return bool(slash and registry.partition(":")[0].endswith(".invalid"))


def _address_of(pod: Json) -> str:
    """Derive an IP from the UID, so that the node keeps no state.

    With no traffic, clashes are safe.
    """
    return str(_POD_NETWORK[UUID(pod["metadata"]["uid"]).int % _POD_NETWORK.num_addresses])


def _conditions(pod: Json, state: PodState, now: str) -> list[Json]:
    conditions = {each["type"]: each for each in pod["status"].get("conditions", ())}
    for name, reason in _false_reasons(pod, state, conditions).items():
        truth = "False" if reason else "True"
        before = conditions.get(name, {})
        since = before.get("lastTransitionTime") if before.get("status") == truth else now
        conditions[name] = {
            "type": name,
            "status": truth,
            "lastProbeTime": None,
            "lastTransitionTime": since,
        } | ({"reason": reason} if reason else {})
    return list(conditions.values())


def _false_reasons(pod: Json, state: PodState, conditions: dict[str, Json]) -> dict[str, str]:
    """Return the reason why each of the kubelet's conditions is false; empty if it is true."""
    phase = _PHASES[state]
    initializing = phase == "Pending" and "initContainers" in pod["spec"]
    gated = any(
        conditions.get(gate["conditionType"], {}).get("status") != "True"
        for gate in pod["spec"].get("readinessGates", ())
    )
    unready = ""
    if state is not PodState.READY:
        unready = "PodCompleted" if phase in _FINAL_PHASES else "ContainersNotReady"
    return {
        "PodScheduled": "",
        "Initialized": "ContainersNotInitialized" if initializing else "",
        "ContainersReady": unready,
        "Ready": unready or ("ReadinessGatesNotReady" if gated else ""),
    }


def _init_container_status(pod: Json, container: Json, state: PodState, since: str) -> Json:
    if _PHASES[state] == "Pending":
        return _container_status(pod, container, state, since)
    if container.get("restartPolicy") == "Always" and _PHASES[state] == "Running":  # A sidecar.
        return _container_status(pod, container, PodState.READY, since)
    return _container_status(pod, container, PodState.COMPLETED, since) | {"ready": True}


def _container_status(pod: Json, container: Json, state: PodState, since: str) -> Json:
    crashing = state is PodState.CRASHING
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": state is PodState.READY,
        "started": state in (PodState.READY, PodState.HELD),
        "restartCount": int(crashing),
        "state": _container_state(pod, container, state, since),
        "lastState": _terminated(1, since) if crashing else {},
    }


def _container_state(pod: Json, container: Json, state: PodState, since: str) -> Json:
    match state:
        case PodState.READY | PodState.HELD:
            return {"running": {"startedAt": since}}
        case PodState.COMPLETED:
            return _terminated(0, since)
        case PodState.FAILED:
            return _terminated(1, since)
        case PodState.STOPPED:
            return _terminated(_SIGTERM_EXIT, since)
        case PodState.CRASHING:
            return _waiting("CrashLoopBackOff", f"The annotation {STATE_ANNOTATION} says to fail.")
        case PodState.NO_IMAGE if _lacks_image(container):
            return _waiting("ImagePullBackOff", f'Back-off pulling image "{container["image"]}"')
        case PodState.NO_IMAGE:
            return {"waiting": {"reason": "ContainerCreating"}}
        case PodState.BAD_ANNOTATION:
            requested = _requested_state(pod)
            return _waiting(
                "CreateContainerConfigError",
                f'{STATE_ANNOTATION} cannot be "{requested[:40]}". {suggest(requested, _STATES)}',
            )


def _waiting(reason: str, message: str) -> Json:
    return {"waiting": {"reason": reason, "message": message}}


def _terminated(code: int, when: str) -> Json:
    reason = "Error" if code else "Completed"
    return {
        "terminated": {"exitCode": code, "reason": reason, "startedAt": when, "finishedAt": when}
    }
