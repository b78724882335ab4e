"""Objects in API versions that Kubernetes has removed, rewritten for their successors.

An object keeps its meaning, so defaults that changed are written out. What is malformed passes
through, for the API server to reject in its own words.
"""

from collections.abc import Callable

from kudo_py.api.base import Json
from kudo_py.engine.objects.conversion import specs
from kudo_py.engine.objects.conversion.definitions import definition

_Rewrite = Callable[[Json], Json]


def _as_it_is(body: Json) -> Json:
    return body


def _spec(rewrite: _Rewrite) -> _Rewrite:
    def of_body(body: Json) -> Json:
        spec = body.get("spec")
        return body | {"spec": rewrite(spec)} if isinstance(spec, dict) else body

    return of_body


_APPS = "apps/v1"
_NETWORKING = "networking.k8s.io/v1"
_RBAC = "rbac.authorization.k8s.io/v1"

_SUCCESSORS: dict[tuple[str, str], tuple[str, _Rewrite]] = {
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"): (
        "apiextensions.k8s.io/v1",
        definition,
    ),
    ("apps/v1beta1", "Deployment"): (_APPS, _spec(specs.apps_deployment)),
    ("apps/v1beta1", "StatefulSet"): (_APPS, _spec(specs.updated_on_delete)),
    ("apps/v1beta2", "DaemonSet"): (_APPS, _as_it_is),
    ("apps/v1beta2", "Deployment"): (_APPS, _as_it_is),
    ("apps/v1beta2", "ReplicaSet"): (_APPS, _as_it_is),
    ("apps/v1beta2", "StatefulSet"): (_APPS, _as_it_is),
    ("autoscaling/v2beta2", "HorizontalPodAutoscaler"): ("autoscaling/v2", _as_it_is),
    ("batch/v1beta1", "CronJob"): ("batch/v1", _as_it_is),
    ("extensions/v1beta1", "DaemonSet"): (_APPS, _spec(specs.updated_on_delete)),
    ("extensions/v1beta1", "Deployment"): (_APPS, _spec(specs.extensions_deployment)),
    ("extensions/v1beta1", "Ingress"): (_NETWORKING, _spec(specs.ingress)),
    ("extensions/v1beta1", "NetworkPolicy"): (_NETWORKING, _as_it_is),
    ("extensions/v1beta1", "ReplicaSet"): (_APPS, _spec(specs.workload)),
    ("networking.k8s.io/v1beta1", "Ingress"): (_NETWORKING, _spec(specs.ingress)),
    ("networking.k8s.io/v1beta1", "IngressClass"): (_NETWORKING, _as_it_is),
    ("policy/v1beta1", "PodDisruptionBudget"): ("policy/v1", _spec(specs.disruption_budget)),
    ("rbac.authorization.k8s.io/v1beta1", "ClusterRole"): (_RBAC, _as_it_is),
    ("rbac.authorization.k8s.io/v1beta1", "ClusterRoleBinding"): (_RBAC, _as_it_is),
    ("rbac.authorization.k8s.io/v1beta1", "Role"): (_RBAC, _as_it_is),
    ("rbac.authorization.k8s.io/v1beta1", "RoleBinding"): (_RBAC, _as_it_is),
    ("scheduling.k8s.io/v1beta1", "PriorityClass"): ("scheduling.k8s.io/v1", _as_it_is),
    ("storage.k8s.io/v1beta1", "StorageClass"): ("storage.k8s.io/v1", _as_it_is),
}


def converted(body: Json) -> Json | None:
    """Return the object in its successor version, or None when it has no mechanical one."""
    found = _SUCCESSORS.get((str(body.get("apiVersion")), str(body.get("kind"))))
    if found is None:
        return None
    successor, rewrite = found
    # Generated manifests carry an empty status, which the successor's schema may not take.
    wanted = {key: value for key, value in body.items() if key != "status"}
    return rewrite(wanted) | {"apiVersion": successor}
