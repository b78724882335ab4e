"""The Node that the simulated node registers."""

from kudo_py.api.base import Json
from kudo_py.sandbox.download import KUBERNETES_VERSION
from kudo_py.sandbox.flags import LOOPBACK

NODE_NAME = "simulated-node"

_CAPACITY = {"cpu": "100k", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "100k"}


def node_object(port: int, annotations: dict[str, str], now: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": NODE_NAME,
            "annotations": annotations,
            "labels": {
                "kubernetes.io/hostname": NODE_NAME,
                "kubernetes.io/os": "linux",
                "node-role.kubernetes.io/simulated": "",
                "sandbox.kudo.dev/simulated": "true",
            },
        },
        "status": {
            "capacity": _CAPACITY,
            "allocatable": _CAPACITY,
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "nodeInfo": {
                "kubeletVersion": f"v{KUBERNETES_VERSION}.0-simulated",
                "containerRuntimeVersion": "none",
                "operatingSystem": "linux",
            },
            "conditions": [
                {
                    "type": "Ready",
                    "status": "True",
                    "reason": "Simulated",
                    "message": "This node is simulated: it runs no containers.",
                    "lastHeartbeatTime": now,
                    "lastTransitionTime": now,
                }
            ],
        },
    }
