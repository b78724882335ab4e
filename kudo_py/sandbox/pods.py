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


class Fate(Enum):
    """The simulated state of a pod's containers."""

    READY = auto()
    HELD = auto()
    CRASHING = auto()
    COMPLETED = auto()
    FAILED = auto()
    STOPPED = auto()
    NO_IMAGE = auto()
    MISSPELT = auto()


_PHASES = {
    Fate.READY: "Running",
    Fate.HELD: "Running",
    Fate.CRASHING: "Running",
    Fate.COMPLETED: "Succeeded",
    Fate.FAILED: "Failed",
    Fate.STOPPED: "Failed",
    Fate.NO_IMAGE: "Pending",
    Fate.MISSPELT: "Pending",
}


def awaits_removal(pod: Json) -> bool:
    """Return whether the kubelet should finish deleting the pod.

    With no grace period the API server removes it, unless the server dies just after marking it.
    """
    metadata = pod["metadata"]
    grace = metadata.get("deletionGracePeriodSeconds")
    return grace is not None and (grace > 0 or not metadata.get("finalizers"))


def next_status(pod: Json, now: str) -> Json | None:
    """Return the status to report, or None if the pod's status is already right."""
    status = pod["status"]
    if status.get("phase") in _FINAL_PHASES:
        return None
    fate = _fate_of(pod)
    since = status.get("startTime", now)
    address = _HOST_IP if pod["spec"].get("hostNetwork") else _address_of(pod)
    wanted = status | {
        "observedGeneration": pod["metadata"]["generation"],
        "phase": _PHASES[fate],
        "startTime": since,
        "hostIP": _HOST_IP,
        "hostIPs": [{"ip": _HOST_IP}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": _conditions(pod, fate, now),
        "containerStatuses": [
            _container_status(pod, container, fate, since)
            for container in pod["spec"]["containers"]
        ],
    }
    if initializers := pod["spec"].get("initContainers"):
        wanted["initContainerStatuses"] = [
            _initializer_status(pod, container, fate, since) for container in initializers
        ]
    return None if wanted == status else wanted


def _fate_of(pod: Json) -> Fate:
    spec = pod["spec"]
    sleeps = well_known.PIPE_POD in pod["metadata"].get("annotations", {})
    one_shot = spec["restartPolicy"] != "Always" and not sleeps
    if "deletionTimestamp" in pod["metadata"]:
        return Fate.STOPPED if one_shot else Fate.COMPLETED
    if any(map(_lacks_image, (*spec.get("initContainers", ()), *spec["containers"]))):
        return Fate.NO_IMAGE
    match _steering_of(pod):
        case "ready":
            return Fate.COMPLETED if one_shot else Fate.READY
        case "fail":
            return Fate.FAILED if one_shot else Fate.CRASHING
        case "hold":
            return Fate.HELD
    return Fate.MISSPELT


def _steering_of(pod: Json) -> str:
    return str(pod["metadata"].get("annotations", {}).get(STATE_ANNOTATION, "ready"))


def _lacks_image(container: Json) -> bool:
    registry, slash, _ = container["image"].partition("/")
    return bool(slash and registry.partition(":")[0].endswith(".invalid"))


def _address_of(pod: Json) -> str:
    """Derive an IP from the UID, so that the node keeps no state.

    With no traffic, clashes are safe.
    """
    return str(_POD_NETWORK[UUID(pod["metadata"]["uid"]).int % _POD_NETWORK.num_addresses])


def _conditions(pod: Json, fate: Fate, now: str) -> list[Json]:
    conditions = {each["type"]: each for each in pod["status"].get("conditions", ())}
    for name, reason in _objections(pod, fate, conditions).items():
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


def _objections(pod: Json, fate: Fate, conditions: dict[str, Json]) -> dict[str, str]:
    """Return the reason why each of the kubelet's conditions is false; empty if it is true."""
    phase = _PHASES[fate]
    initializing = phase == "Pending" and "initContainers" in pod["spec"]
    gated = any(
        conditions.get(gate["conditionType"], {}).get("status") != "True"
        for gate in pod["spec"].get("readinessGates", ())
    )
    unready = ""
    if fate is not Fate.READY:
        unready = "PodCompleted" if phase in _FINAL_PHASES else "ContainersNotReady"
    return {
        "PodScheduled": "",
        "Initialized": "ContainersNotInitialized" if initializing else "",
        "ContainersReady": unready,
        "Ready": unready or ("ReadinessGatesNotReady" if gated else ""),
    }


def _initializer_status(pod: Json, container: Json, fate: Fate, since: str) -> Json:
    if _PHASES[fate] == "Pending":
        return _container_status(pod, container, fate, since)
    if container.get("restartPolicy") == "Always" and _PHASES[fate] == "Running":  # A sidecar.
        return _container_status(pod, container, Fate.READY, since)
    return _container_status(pod, container, Fate.COMPLETED, since) | {"ready": True}


def _container_status(pod: Json, container: Json, fate: Fate, since: str) -> Json:
    crashing = fate is Fate.CRASHING
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": fate is Fate.READY,
        "started": fate in (Fate.READY, Fate.HELD),
        "restartCount": int(crashing),
        "state": _container_state(pod, container, fate, since),
        "lastState": _terminated(1, since) if crashing else {},
    }


def _container_state(pod: Json, container: Json, fate: Fate, since: str) -> Json:
    match fate:
        case Fate.READY | Fate.HELD:
            return {"running": {"startedAt": since}}
        case Fate.COMPLETED:
            return _terminated(0, since)
        case Fate.FAILED:
            return _terminated(1, since)
        case Fate.STOPPED:
            return _terminated(_SIGTERM_EXIT, since)
        case Fate.CRASHING:
            return _waiting("CrashLoopBackOff", f"The annotation {STATE_ANNOTATION} says to fail.")
        case Fate.NO_IMAGE if _lacks_image(container):
            return _waiting("ImagePullBackOff", f'Back-off pulling image "{container["image"]}"')
        case Fate.NO_IMAGE:
            return {"waiting": {"reason": "ContainerCreating"}}
        case Fate.MISSPELT:
            state = _steering_of(pod)
            return _waiting(
                "CreateContainerConfigError",
                f'{STATE_ANNOTATION} cannot be "{state[:40]}". {suggest(state, _STATES)}',
            )


def _waiting(reason: str, message: str) -> Json:
    return {"waiting": {"reason": reason, "message": message}}


def _terminated(code: int, when: str) -> Json:
    reason = "Error" if code else "Completed"
    return {
        "terminated": {"exitCode": code, "reason": reason, "startedAt": when, "finishedAt": when}
    }
