"""Kubernetes' own controllers must be satisfied by what the node reports."""

import json

import pytest

from kudo_py.errors import KudoError
from kudo_py.sandbox import SimulatedNode

STATE = "sandbox.kudo.dev/state"
LABELS = {"app": "web"}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
WAITING = "jsonpath={.status.containerStatuses[0].state.waiting.reason}"


def template(state="ready", image="nginx:1", **spec):
    return {
        "metadata": {"labels": LABELS, "annotations": {STATE: state}},
        "spec": {"containers": [{"name": "main", "image": image}], **spec},
    }


def pod(**options):
    body = template(**options)
    body["metadata"]["name"] = "web"
    return {"apiVersion": "v1", "kind": "Pod", **body}


def workload(kind, **spec):
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": LABELS}, "template": template(), **spec},
    }


def job(state, **spec):
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "web"},
        "spec": {"template": template(state, restartPolicy="Never"), **spec},
    }


def test_the_node_says_that_it_is_simulated(kubectl):
    [row] = kubectl("get", "nodes", "--no-headers").splitlines()
    assert row.split()[:3] == ["simulated-node", "Ready", "simulated"]


@pytest.mark.parametrize(
    ("kind", "spec", "pods"),
    [("Deployment", {"replicas": 3}, 3), ("StatefulSet", {"replicas": 2}, 2), ("DaemonSet", {}, 1)],
)
def test_a_workload_rolls_out_and_is_updated(kubectl, eventually, kind, spec, pods):
    def images():
        return [pod["spec"]["containers"][0]["image"] for pod in kubectl.get("pods")["items"]]

    kubectl.apply(workload(kind, **spec))
    kubectl("rollout", "status", f"{kind}/web", "--timeout=120s")
    kubectl("set", "image", f"{kind}/web", "main=nginx:2")
    kubectl("rollout", "status", f"{kind}/web", "--timeout=120s")
    eventually(lambda: images() == ["nginx:2"] * pods)


def test_a_service_gets_the_pods_address(kubectl, eventually):
    kubectl.apply(pod())
    kubectl("expose", "pod/web", "--port=80")
    [endpoint] = eventually(
        lambda: [
            endpoint
            for endpoints in kubectl.get("endpointslices")["items"]
            for endpoint in endpoints["endpoints"] or ()
        ]
    )
    assert endpoint["addresses"] == [kubectl.get("pod/web")["status"]["podIP"]]


def test_a_claim_gets_a_volume_once_used_and_loses_it_when_deleted(kubectl):
    unused = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "unused"}}
    kubectl.apply(unused | {"spec": CLAIM})
    claims = [{"metadata": {"name": "data"}, "spec": CLAIM}]
    kubectl.apply(workload("StatefulSet", volumeClaimTemplates=claims))
    kubectl("rollout", "status", "statefulset/web", "--timeout=120s")
    claim = kubectl.get("pvc/data-web-0")
    assert claim["status"]["capacity"] == {"storage": "5Gi"}
    assert kubectl.get("pvc/unused")["status"]["phase"] == "Pending"

    kubectl("delete", "statefulset/web", "pvc/data-web-0", "--timeout=120s")
    kubectl.wait(f"pv/{claim['spec']['volumeName']}", "delete")


def test_a_job_completes(kubectl):
    kubectl.apply(job("ready", completions=2))
    kubectl.wait("job/web", "condition=Complete")
    assert kubectl.get("job/web")["status"]["succeeded"] == 2


def test_a_job_can_be_made_to_fail(kubectl):
    kubectl.apply(job("fail", backoffLimit=0))
    kubectl.wait("job/web", "condition=Failed")


def test_a_held_job_ends_when_its_pod_is_let_go(kubectl, eventually):
    kubectl.apply(job("hold"))
    eventually(lambda: kubectl.get("pods", "--field-selector=status.phase=Running")["items"])
    assert "conditions" not in kubectl.get("job/web")["status"]
    kubectl("annotate", "pods", "--all", "--overwrite", f"{STATE}=ready")
    kubectl.wait("job/web", "condition=Complete")


def test_a_pod_follows_its_annotation(kubectl):
    kubectl.apply(pod(state="hold", initContainers=[{"name": "first", "image": "busybox"}]))
    kubectl.wait("pod/web", "jsonpath={.status.phase}=Running")
    assert kubectl("get", "pod/web", "--no-headers").split()[1:3] == ["0/1", "Running"]
    kubectl("annotate", "pod/web", "--overwrite", f"{STATE}=ready")
    kubectl.wait("pod/web", "condition=Ready")
    kubectl("annotate", "pod/web", "--overwrite", f"{STATE}=fail")
    kubectl.wait("pod/web", f"{WAITING}=CrashLoopBackOff")


def test_an_invalid_registry_holds_a_pod_until_its_image_is_mended(kubectl):
    kubectl.apply(pod(image="registry.invalid/web:1"))
    kubectl.wait("pod/web", f"{WAITING}=ImagePullBackOff")
    kubectl("set", "image", "pod/web", "main=web:1")
    kubectl.wait("pod/web", "condition=Ready")


def test_logs_and_exec_say_that_the_node_is_simulated(kubectl):
    kubectl.apply(pod())
    kubectl.wait("pod/web", "condition=Ready")
    assert "simulated" in kubectl.attempt("logs", "web").stdout
    refused = kubectl.attempt("exec", "web", "--", "true")
    assert refused.returncode
    assert "simulated" in refused.stderr


def test_a_pods_whole_life_costs_three_requests(plane, kubectl, eventually):
    def verbs():
        *lines, _unfinished = plane.audit_log.read_text().split("\n")
        return sorted(
            request["verb"]
            for request in map(json.loads, lines)
            if request["userAgent"] == "kudo-simulated-node"
            and kubectl.namespace in request["requestURI"]
        )

    kubectl.apply(pod())
    kubectl.wait("pod/web", "condition=Ready")
    kubectl("delete", "pod/web", "--timeout=120s")
    eventually(lambda: "delete" in verbs())
    assert verbs() == ["delete", "update", "update"]


def test_the_node_stays_ready(kubectl, eventually):
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    kubectl("patch", "node/simulated-node", "--subresource=status", "-p", json.dumps(unready))
    kubectl.wait("node/simulated-node", "condition=Ready")
    kubectl("delete", "node/simulated-node", "--wait=false")
    kubectl.wait("node/simulated-node", "create")
    kubectl.wait("node/simulated-node", "condition=Ready")


def test_the_node_outlasts_a_restart_of_the_api_server(plane, kubectl):
    kubectl.apply(pod(state="hold"))
    kubectl.wait("pod/web", "jsonpath={.status.phase}=Running")
    plane.restart_api_server()
    kubectl("annotate", "pod/web", "--overwrite", f"{STATE}=ready")
    kubectl.wait("pod/web", "condition=Ready")


def test_a_node_that_may_not_register_says_why(plane):
    with pytest.raises(KudoError, match="forbidden"), SimulatedNode(plane.kubeconfig_for("nobody")):
        pass
