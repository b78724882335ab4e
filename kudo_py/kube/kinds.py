"""Kinds, and the paths of their objects."""

from dataclasses import dataclass
from urllib.parse import quote

from kudo_py.api.base import API_VERSION, Resource
from kudo_py.kube.errors import ApiError


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool = True

    @classmethod
    def of(cls, resource: type[Resource]) -> "Kind":
        return cls(API_VERSION, resource.KIND, resource.PLURAL)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """Return an object's path, or with no name the collection's. No namespace means all."""
        scope = ["namespaces", namespace] if self.namespaced and namespace else []
        parts = [*scope, self.plural, name, subresource]
        return "/".join([api_path(self.api_version), *(_segment(part) for part in parts if part)])


def api_path(api_version: str) -> str:
    group, _, version = api_version.rpartition("/")
    return f"/apis/{_segment(group)}/{_segment(version)}" if group else f"/api/{_segment(version)}"


def is_name(text: str) -> bool:
    """Return whether the text is safe as one segment of an API path."""
    # The server decodes a path before routing it, so escaping alone would let "a/status" through.
    return text not in ("", ".", "..") and "/" not in text and "%" not in text


def _segment(name: str) -> str:
    if not is_name(name):
        raise ApiError(
            422, f'"{name[:100]}" cannot be a name in Kubernetes. Leave out "/" and "%".'
        )
    return quote(name, safe="")


NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
NODE = Kind("v1", "Node", "nodes", namespaced=False)
POD = Kind("v1", "Pod", "pods")
EVENT = Kind("v1", "Event", "events")
CRD = Kind(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
    namespaced=False,
)
CONTROLLER_REVISION = Kind("apps/v1", "ControllerRevision", "controllerrevisions")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
SECRET = Kind("v1", "Secret", "secrets")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SERVICE = Kind("v1", "Service", "services")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets")
JOB = Kind("batch/v1", "Job", "jobs")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
RBAC = "rbac.authorization.k8s.io/v1"
CLUSTER_ROLE = Kind(RBAC, "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_ROLE_BINDING = Kind(RBAC, "ClusterRoleBinding", "clusterrolebindings", namespaced=False)
