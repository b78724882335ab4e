"""What can be told from an object's kind alone: its scope, and whether it is applied first."""

from collections.abc import Iterable

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig

_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}


def group_kind(body: Json) -> tuple[str, str]:
    return body["apiVersion"].rpartition("/")[0], body["kind"]


def is_crd(body: Json) -> bool:
    return group_kind(body) == _CRD


def is_crd_or_namespace(body: Json) -> bool:
    """Return whether other objects may need it in order to be created at all."""
    return group_kind(body) in (_CRD, ("", "Namespace"))


def apply_order(body: Json) -> int:
    """Return a key for a stable sort that puts CRDs and Namespaces first."""
    return 0 if is_crd_or_namespace(body) else 1


def cluster_scoped_kinds(bodies: Iterable[Json]) -> set[tuple[str, str]]:
    """Return Kubernetes' own cluster-scoped kinds, and those that these objects define.

    It is for use with no cluster to ask.
    """
    built_in = {(group, kind) for group, kinds in _CLUSTER_SCOPED.items() for kind in kinds.split()}
    return built_in | {
        (str(dig(body, ("spec", "group"))), str(dig(body, ("spec", "names", "kind"))))
        for body in bodies
        if group_kind(body) == _CRD and dig(body, ("spec", "scope")) == "Cluster"
    }
