"""Whether an object is doing what its spec asks."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.status import READY, RECONCILING, STALLED
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.managed_fields import managers_of, path_to
from kudo_py.engine.objects.ownership import AWAITING_AN_OBJECT
from kudo_py.engine.objects.pods import pod_trouble


class HealthState(Enum):
    HEALTHY = auto()
    WAITING = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Health:
    """The health of one object."""

    state: HealthState
    detail: str = ""
    """Why it is not healthy; or, of a healthy one, what its spec holds back."""
    paused: bool = False
    """Whether its spec tells its controller to stand still, so that no plan waits for it."""
    stuck: bool = False
    """Whether a pod cannot be created, scheduled or started."""


HEALTHY = Health(HealthState.HEALTHY)
UNSEEN = Health(HealthState.WAITING, "its controller has not seen the change yet")
UNREPORTED = Health(HealthState.WAITING, "its controller has not reported a status yet")
NO_PODS_HINT = " (if that lasts, see its events)"


def health_of(body: Json, *, reports_status: bool = False) -> Health:
    """Return the object's health by the built-in rules.

    With `reports_status`, its schema promises conditions, so that no status means "not yet".
    """
    metadata, status = body["metadata"], body.get("status")
    if "deletionTimestamp" in metadata and not has_finished(body):
        return _waiting("it is being deleted")
    status = status if isinstance(status, dict) else {}
    if rule := _RULES.get(group_kind(body)):
        return rule(metadata, body.get("spec", {}), status)
    if reports_status and not status:
        return UNREPORTED
    return _by_conditions(metadata, {}, status)


def overriding_health(body: Json) -> Health | None:
    """Return the health that no custom rule can override, if any.

    A status that describes an earlier spec proves nothing.
    """
    metadata, status = body["metadata"], body.get("status")
    if "deletionTimestamp" in metadata and not has_finished(body):
        return _waiting("it is being deleted")
    return UNSEEN if isinstance(status, dict) and _is_stale(metadata, status) else None


def promises_status(definition: Json, api_version: str) -> bool:
    """Return whether a CRD says that a controller will report on each of its objects."""
    for version in definition["spec"]["versions"]:
        if api_version.endswith(f"/{version['name']}"):
            fields = version["schema"]["openAPIV3Schema"].get("properties", {})
            reported = fields.get("status", {}).get("properties", {})
            has_writer = "status" in version.get("subresources", {})
            return has_writer and ("conditions" in reported or "observedGeneration" in reported)
    return False


def runs_once(body: Json) -> bool:
    """Return whether it is meant to end, so that creating it again would do its work again."""
    if group_kind(body) == ("", "Pod"):
        spec = body.get("spec")
        return isinstance(spec, dict) and spec.get("restartPolicy") in ("Never", "OnFailure")
    return group_kind(body) == ("batch", "Job")


def has_finished(body: Json) -> bool:
    status = body.get("status", {})
    if group_kind(body) == ("", "Pod"):
        return status.get("phase") in ("Succeeded", "Failed")
    return runs_once(body) and bool(
        _true_condition(status, "Complete") or _true_condition(status, "Failed")
    )


def unclaimed_storage_class(body: Json) -> str:
    """Return the StorageClass of a pending claim that no pod uses yet.

    It decides whether the claim can bind before then.
    """
    if group_kind(body) != ("", "PersistentVolumeClaim"):
        return ""
    in_use = "volume.kubernetes.io/selected-node" in body["metadata"].get("annotations", {})
    pending = body["status"].get("phase") == "Pending" and not body["spec"].get("volumeName")
    waits = pending and not in_use and "deletionTimestamp" not in body["metadata"]
    return body["spec"].get("storageClassName", "") if waits else ""


def _waiting(detail: str) -> Health:
    return Health(HealthState.WAITING, detail)


def _condition(status: Json, kind: str) -> Json:
    conditions = status.get("conditions")
    listed = conditions if isinstance(conditions, list) else []
    return next(
        (each for each in listed if isinstance(each, dict) and each.get("type") == kind), {}
    )


def _true_condition(status: Json, kind: str) -> Json:
    condition = _condition(status, kind)
    return condition if condition.get("status") == "True" else {}


def _explanation(condition: Json) -> str:
    fallback = f"{condition['type']} is {condition.get('status')}"
    return str(condition.get("message") or condition.get("reason") or fallback)


def _is_stale(metadata: Json, report: Json) -> bool:
    observed = report.get("observedGeneration")
    return isinstance(observed, int) and observed < metadata.get("generation", 0)


def _is_unobserved(metadata: Json, status: Json) -> bool:
    return "observedGeneration" not in status or _is_stale(metadata, status)


def _no_pods_created(wanted: int) -> Health:
    return _waiting(f"0 of {wanted} pods created{NO_PODS_HINT}")


def _rollout(wanted: int, *, updated: int, to_update: int, available: int, present: int) -> Health:
    if wanted and not present:
        return _no_pods_created(wanted)
    if updated < to_update:
        return _waiting(f"{updated} of {to_update} pods updated")
    if available < wanted:
        return _waiting(f"{available} of {wanted} pods ready")
    if present > wanted:
        return _waiting(f"{present - wanted} old pod(s) still running")
    return HEALTHY


def _deployment(metadata: Json, spec: Json, status: Json) -> Health:
    if _is_unobserved(metadata, status):
        # Its controller records no generation for which it could not create a ReplicaSet.
        progress = _condition(status, "Progressing")
        is_refused = progress.get("reason") == "ReplicaSetCreateError"
        return _waiting(_explanation(progress)) if is_refused else UNSEEN
    wanted, present = spec["replicas"], status.get("replicas", 0)
    updated, available = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    health = _rollout(
        wanted, updated=updated, to_update=wanted, available=available, present=present
    )
    if health is HEALTHY:
        return health
    failure = _true_condition(status, "ReplicaFailure")
    if not spec.get("paused"):
        return _waiting(_explanation(failure)) if failure else health
    if failure or (present and available < wanted):
        why = _explanation(failure) if failure else f"{available} of {wanted} pods ready"
        return Health(HealthState.WAITING, f"paused, {why}", paused=True)
    pods = f"{updated} of {wanted} pods updated" if present else "no pods"
    return Health(HealthState.HEALTHY, f"paused, with {pods}", paused=True)


def _stateful_set(metadata: Json, spec: Json, status: Json) -> Health:
    if _is_unobserved(metadata, status):
        return UNSEEN
    wanted, strategy = spec["replicas"], spec["updateStrategy"]
    held_back = strategy.get("rollingUpdate", {}).get("partition", 0)
    return _rollout(
        wanted,
        updated=status.get("updatedReplicas", 0),
        to_update=0 if strategy["type"] == "OnDelete" else wanted - held_back,
        available=status.get("availableReplicas", 0),
        present=status.get("replicas", 0),
    )


def _daemon_set(metadata: Json, spec: Json, status: Json) -> Health:
    if _is_unobserved(metadata, status):
        return UNSEEN
    wanted = status["desiredNumberScheduled"]
    return _rollout(
        wanted,
        updated=status.get("updatedNumberScheduled", 0),
        to_update=0 if spec["updateStrategy"]["type"] == "OnDelete" else wanted,
        available=status.get("numberAvailable", 0),
        present=wanted,
    )


def _replica_set(metadata: Json, spec: Json, status: Json) -> Health:
    if _is_unobserved(metadata, status):
        return UNSEEN
    available, present = status.get("availableReplicas", 0), status.get("replicas", 0)
    if present < spec["replicas"] and (failure := _true_condition(status, "ReplicaFailure")):
        return _waiting(_explanation(failure))
    return _rollout(spec["replicas"], updated=0, to_update=0, available=available, present=present)


def _job(metadata: Json, spec: Json, status: Json) -> Health:
    if _true_condition(status, "Complete"):
        return HEALTHY
    if failure := _true_condition(status, "Failed"):
        return Health(HealthState.FAILED, _explanation(failure))
    if spec.get("suspend"):
        return _suspended_job(metadata)
    counts = ("active", "succeeded", "failed", "terminating", "uncountedTerminatedPods")
    if not any(map(status.get, counts)):
        return _no_pods_created(spec.get("completions", 1))
    return _waiting(f"{status.get('succeeded', 0)} of {spec.get('completions', 1)} pods succeeded")


def _suspended_job(metadata: Json) -> Health:
    """Return healthy, unless a plan counts on the Job's work."""
    notes = metadata.get("annotations", {})
    if well_known.FIELD_MANAGER not in managers_of(metadata, path_to("spec", "suspend")):
        # A queue or a person has put off a Job that was meant to run.
        return _waiting("suspended, though not by its template. It goes on when it is resumed")
    if well_known.AWAITS_READING in notes:
        return _waiting("suspended, and the plan needs its outputs. Set its spec.suspend to false")
    if "helm.sh/hook" in notes:
        return _waiting("suspended, and a hook has to finish. Set its spec.suspend to false")
    return Health(HealthState.HEALTHY, "suspended", paused=True)


def _pod(metadata: Json, spec: Json, status: Json) -> Health:
    phase = status.get("phase")
    if phase == "Failed":
        return Health(HealthState.FAILED, pod_trouble(status) or "it stopped")
    if phase == "Succeeded" or (phase == "Running" and _true_condition(status, READY)):
        return HEALTHY
    trouble = pod_trouble(status)
    return Health(HealthState.WAITING, trouble or "not ready yet", stuck=bool(trouble))


def _volume_claim(metadata: Json, spec: Json, status: Json) -> Health:
    if status.get("phase") == "Bound":
        return HEALTHY
    if status.get("phase") == "Lost":
        return Health(HealthState.FAILED, "its volume is lost")
    if storage_class := spec.get("storageClassName"):
        return _waiting(f'no volume of StorageClass "{storage_class}" is bound yet')
    return _waiting("no volume is bound yet, and it has no StorageClass")


def _service(metadata: Json, spec: Json, status: Json) -> Health:
    has_address = spec.get("externalIPs") or status.get("loadBalancer", {}).get("ingress")
    if spec["type"] == "LoadBalancer" and not has_address:
        return _waiting("its load balancer has no address yet")
    return HEALTHY


def _crd(metadata: Json, spec: Json, status: Json) -> Health:
    if (names := _condition(status, "NamesAccepted")).get("status") == "False":
        return Health(HealthState.FAILED, _explanation(names))
    return HEALTHY if _true_condition(status, "Established") else _waiting("not established yet")


def _namespace(metadata: Json, spec: Json, status: Json) -> Health:
    return HEALTHY if status.get("phase") == "Active" else _waiting("not active")


def _instance(metadata: Json, spec: Json, status: Json) -> Health:
    if _is_unobserved(metadata, status):
        return UNSEEN
    if (stalled := _true_condition(status, STALLED)).get("reason") in AWAITING_AN_OBJECT:
        return _waiting(_explanation(stalled))
    return _by_conditions(metadata, spec, status)


def _by_conditions(metadata: Json, spec: Json, status: Json) -> Health:
    ready = _condition(status, READY) or _condition(status, "Available")
    stalled, reconciling = _true_condition(status, STALLED), _true_condition(status, RECONCILING)
    if any(_is_stale(metadata, report) for report in (status, ready, stalled)):
        return UNSEEN
    if stalled:
        return Health(HealthState.FAILED, _explanation(stalled))
    if reconciling:
        return _waiting(_explanation(reconciling))
    if ready and ready.get("status") != "True":
        return _waiting(_explanation(ready))
    return HEALTHY


_RULES: dict[tuple[str, str], Callable[[Json, Json, Json], Health]] = {
    ("", "Namespace"): _namespace,
    ("", "PersistentVolumeClaim"): _volume_claim,
    ("", "Pod"): _pod,
    ("", "ReplicationController"): _replica_set,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _crd,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
    (GROUP, "Instance"): _instance,
}
