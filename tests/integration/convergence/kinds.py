"""The common kinds, each as a base and the choices that make a valid manifest of it.

A choice is a path and its alternatives. `None` leaves the field out, and a path of "" merges the
alternative into the spec, for fields that are valid only together.
"""

from typing import NamedTuple


class Choice(NamedTuple):
    path: str
    alternatives: list
    immutable: bool = False


class Shape(NamedTuple):
    api_version: str
    base: dict
    choices: list[Choice]


def _claims(size, mode="ReadWriteOnce"):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return [{"metadata": {"name": "data"}, "spec": spec}]


def _pod(at):
    container = f"{at}.containers.0"
    field = {"fieldRef": {"fieldPath": "metadata.name"}}
    return [
        Choice(f"{at}.serviceAccountName", [None, "default"]),
        Choice(f"{at}.nodeSelector", [None, {"kubernetes.io/os": "linux"}]),
        Choice(f"{at}.terminationGracePeriodSeconds", [None, 0, 5]),
        Choice(f"{at}.securityContext", [None, {"runAsUser": 1}, {"fsGroup": 2}]),
        Choice(f"{at}.tolerations", [None, [{"operator": "Exists"}], [{"key": "a", "value": "b"}]]),
        Choice(
            f"{at}.volumes",
            [
                None,
                [{"name": "files", "emptyDir": {}}],
                [{"name": "files", "configMap": {"name": "none", "optional": True}}],
                [{"name": "files", "secret": {"secretName": "none", "optional": True}}],
            ],
        ),
        Choice(f"{container}.image", ["app:1", "app:2", "app:latest"]),
        Choice(f"{container}.args", [None, ["a"], ["a", "b"]]),
        Choice(
            f"{container}.env",
            [
                None,
                [{"name": "A", "value": "1"}],
                [{"name": "A", "valueFrom": field}, {"name": "B", "value": "2"}],
                [{"name": "B", "value": "3"}, {"name": "A", "value": "$(B)"}],
                [{"name": "A", "value": ""}],
            ],
        ),
        Choice(
            f"{container}.ports",
            [
                None,
                [{"name": "http", "containerPort": 80}],
                [{"name": "http", "containerPort": 8080}, {"name": "admin", "containerPort": 80}],
                [{"name": "http", "containerPort": 80, "protocol": "UDP"}],
            ],
        ),
        Choice(
            f"{container}.livenessProbe",
            [
                None,
                {"httpGet": {"port": 80}},
                {"tcpSocket": {"port": 80}, "periodSeconds": 3},
                {"exec": {"command": ["true"]}},
            ],
        ),
        Choice(
            f"{container}.resources",
            [None, {"limits": {"memory": "1Gi"}}, {"requests": {"cpu": "1m"}}],
        ),
    ]


_TEMPLATE = {"metadata": {"labels": {"app": "NAME"}}, "spec": {"containers": [{"name": "main"}]}}
_WORKLOAD = {"spec": {"template": _TEMPLATE}}
_SELECTOR = Choice(
    "spec.selector",
    [{"matchLabels": {"app": "NAME"}}] * 3
    + [{"matchExpressions": [{"key": "app", "operator": "In", "values": ["NAME"]}]}],
    immutable=True,
)
_RBAC = "rbac.authorization.k8s.io"
_PEER = [{"podSelector": {"matchLabels": {"app": "peer"}}}]
_BACKENDS = [
    {"service": {"name": "a", "port": port}} for port in ({"number": 80}, {"name": "http"})
]

METADATA = [
    Choice("metadata.labels", [None, {"tier": "a"}, {"tier": "b", "team": "c"}]),
    Choice("metadata.annotations", [None, {"note": "a"}, {"other": "b"}]),
]

SHAPES = {
    "Deployment": Shape(
        "apps/v1",
        _WORKLOAD,
        [
            _SELECTOR,
            Choice("spec.replicas", [0, 1, 2]),
            Choice("spec.revisionHistoryLimit", [None, 2]),
            Choice(
                "spec.strategy",
                [
                    None,
                    {"type": "Recreate"},
                    {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2}},
                    {"rollingUpdate": {"maxUnavailable": "50%"}},
                ],
            ),
            *_pod("spec.template.spec"),
        ],
    ),
    "StatefulSet": Shape(
        "apps/v1",
        _WORKLOAD,
        [
            _SELECTOR,
            Choice("spec.replicas", [0, 1]),
            Choice("spec.serviceName", ["a", "a", "a", "b"], immutable=True),
            Choice(
                "spec.volumeClaimTemplates", [_claims("1Gi"), _claims("1024Mi"), _claims("2Gi")]
            ),
            Choice(
                "spec.updateStrategy",
                [None, {"type": "OnDelete"}, {"rollingUpdate": {"partition": 0}}],
            ),
            *_pod("spec.template.spec"),
        ],
    ),
    "DaemonSet": Shape(
        "apps/v1",
        _WORKLOAD,
        [
            _SELECTOR,
            Choice(
                "spec.updateStrategy",
                [None, {"type": "OnDelete"}, {"rollingUpdate": {"maxUnavailable": 2}}],
            ),
            *_pod("spec.template.spec"),
        ],
    ),
    "CronJob": Shape(
        "batch/v1",
        {"spec": {"jobTemplate": _WORKLOAD}},
        [
            Choice("spec.schedule", ["0 0 30 2 *", "0 0 31 4 *"]),  # Never.
            Choice("spec.concurrencyPolicy", [None, "Forbid"]),
            Choice("spec.jobTemplate.spec.template.spec.restartPolicy", ["Never", "OnFailure"]),
            *_pod("spec.jobTemplate.spec.template.spec"),
        ],
    ),
    "Service": Shape(
        "v1",
        {},
        [
            Choice(
                "spec.ports",
                [
                    [{"name": "http", "port": 80}],
                    [{"name": "http", "port": 80, "targetPort": "http"}],
                    [{"name": "http", "port": 81}, {"name": "admin", "port": 80}],
                    [{"name": "http", "port": 80, "protocol": "UDP"}],
                    [{"port": 80}],
                ],
            ),
            Choice("spec.selector", [None, {"app": "a"}, {"app": "a", "role": "b"}]),
            Choice(
                "",
                [
                    None,
                    {"type": "NodePort"},
                    {"type": "NodePort", "externalTrafficPolicy": "Local"},
                    {"type": "ExternalName", "externalName": "db.example"},
                    {"sessionAffinity": "ClientIP"},
                ],
            ),
        ],
    ),
    "ConfigMap": Shape(
        "v1",
        {},
        [
            Choice("data", [None, {"a": "1"}, {"a": "2", "b": "3"}, {"a": ""}]),
            Choice("binaryData", [None, {"c": "AA=="}]),
            Choice("immutable", [None, None, True]),
        ],
    ),
    "Secret": Shape(
        "v1",
        {},
        [
            Choice("stringData", [{"a": "1"}, {"a": "2", "b": "3"}]),
            Choice("data", [None, {"c": "AA=="}]),
            Choice("type", [None, None, None, "example.com/own"], immutable=True),
        ],
    ),
    "PersistentVolumeClaim": Shape(
        "v1",
        {"spec": {"resources": {"requests": {"storage": "1Gi"}}}},
        [Choice("spec.accessModes", [["ReadWriteOnce"], ["ReadWriteMany"]], immutable=True)],
    ),
    "Role": Shape(
        f"{_RBAC}/v1",
        {},
        [
            Choice(
                "rules",
                [
                    [],
                    [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
                    [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}],
                ],
            )
        ],
    ),
    "RoleBinding": Shape(
        f"{_RBAC}/v1",
        {"roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole"}},
        [
            Choice("roleRef.name", ["view", "edit"]),
            Choice(
                "subjects",
                [None, [{"kind": "Group", "name": "a"}], [{"kind": "ServiceAccount", "name": "a"}]],
            ),
        ],
    ),
    "NetworkPolicy": Shape(
        "networking.k8s.io/v1",
        {},
        [
            Choice("spec.podSelector", [{}, {"matchLabels": {"app": "a"}}]),
            Choice("spec.ingress", [None, [], [{}], [{"from": _PEER}]]),
            Choice("spec.egress", [None, [{"to": _PEER}]]),
            Choice("spec.policyTypes", [None, None, ["Ingress", "Egress"]]),
        ],
    ),
    "Ingress": Shape("networking.k8s.io/v1", {}, [Choice("spec.defaultBackend", _BACKENDS)]),
    "PodDisruptionBudget": Shape(
        "policy/v1",
        {"spec": {"selector": {"matchLabels": {"app": "none"}}}},
        [Choice("", [{"minAvailable": 0}, {"maxUnavailable": 1}, {"maxUnavailable": "50%"}])],
    ),
}
