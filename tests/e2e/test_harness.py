"""The built-in cluster does what the databases' tests rely on. Otherwise they could not fail."""

import pytest

from tests.e2e.harness.stand_ins import BUSYBOX
from tests.support.cluster import eventually
from tests.support.manifests import resource

pytestmark = pytest.mark.usefixtures("built_in")

POLICY = """
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: server}
spec:
  podSelector: {matchLabels: {name: server}}
  ingress:
    - from: [{podSelector: {matchLabels: {name: friend}}}]
      ports: [{port: web}]
"""


def claim(size):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}


def start(space, name, node, volume=None):
    """A web server on two ports, with /data."""
    container = {
        "name": "main",
        "image": BUSYBOX.name,
        "command": ["sh", "-c", "httpd -p 8081 && httpd -f -p 8080"],
        "ports": [{"name": "web", "containerPort": 8080}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    spec = {
        "nodeSelector": {"kubernetes.io/hostname": node},
        "securityContext": {"runAsUser": 1000, "fsGroup": 1000},
        "terminationGracePeriodSeconds": 0,
        "containers": [container],
        "volumes": [{"name": "data", **(volume or {"emptyDir": {}})}],
    }
    pod = resource("Pod", name, "v1", spec=spec)
    pod["metadata"]["labels"] = {"name": name}
    space.apply(pod)
    space.wait_for("Pod", name, lambda got: got["status"]["phase"] == "Running")


def succeeds(space, pod, script):
    return not space.kubectl("exec", pod, "--", "sh", "-c", script, check=False).returncode


def reaches(space, client, server, port=8080):
    address = space.get("Pod", server)["status"]["podIP"]
    return succeeds(space, client, f"nc -w 2 {address} {port} < /dev/null")


def test_a_volume_is_full_at_its_size_until_its_claim_grows(space):
    ephemeral = {"ephemeral": {"volumeClaimTemplate": {"spec": claim("4Mi")}}}
    start(space, "server", "node2", ephemeral)
    fill = "head -c 6000000 /dev/zero > /data/file"
    assert succeeds(space, "server", "touch /data/file && [ $(stat -c %u /data/lost+found) = 0 ]")
    assert not succeeds(space, "server", fill)

    space.patch("PersistentVolumeClaim", "server-data", {"spec": claim("8Mi")})

    space.wait_for(
        "PersistentVolumeClaim",
        "server-data",
        lambda got: got["status"]["capacity"] == {"storage": "8Mi"},
    )
    assert succeeds(space, "server", fill)


def test_a_policy_admits_only_its_peers_to_its_ports(space):
    for name, node in (("server", "node1"), ("stranger", "node1"), ("friend", "node2")):
        start(space, name, node)
    assert reaches(space, "stranger", "server")

    space.apply(POLICY)

    eventually(lambda: not reaches(space, "stranger", "server"), "the policy")
    assert reaches(space, "friend", "server")
    assert not reaches(space, "friend", "server", 8081)


def test_a_node_can_be_cut_off_and_switched_off_and_keeps_its_volumes(space, nodes):
    space.apply(resource("PersistentVolumeClaim", "data", "v1", spec=claim("1Mi")))
    start(space, "server", "node3", {"persistentVolumeClaim": {"claimName": "data"}})
    start(space, "client", "node1")
    assert succeeds(space, "server", "touch /data/kept /dev/shm/lost")

    with nodes.cut_off("node3", "peers"):
        assert not reaches(space, "client", "server")
        assert succeeds(space, "server", "true")
    with nodes.cut_off("node3", "api-server"):
        assert reaches(space, "client", "server")
        nodes.wait_lost("node3")
    with nodes.cut_off("node3"):
        assert not reaches(space, "client", "server")
    assert reaches(space, "client", "server")
    with nodes.switched_off("node3"):
        assert not reaches(space, "client", "server")

    eventually(lambda: reaches(space, "client", "server"), "the server to start again")
    assert succeeds(space, "server", "[ -e /data/kept ] && [ ! -e /dev/shm/lost ]")
    with nodes.drained("node3"):
        assert space.names("Pod") == {"client"}
