"""The image and deploy/, from installing to uninstalling."""

import json

from prometheus_client.parser import text_string_to_metric_families

from kudo_py.api.crds import definitions
from tests.e2e.installation import NAME, NAMESPACE

_SCRAPE = """
from urllib.request import urlopen
print(urlopen("http://127.0.0.1:8080/metrics").read().decode())
"""


def test_two_replicas_run_unprivileged(controller, image):
    system = controller.system
    labels = system.get("Namespace", NAMESPACE)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    pods = controller.pods()
    assert len(pods) == 2
    for name, pod in pods.items():
        assert [container["image"] for container in pod["spec"]["containers"]] == [image]
        assert [container["ready"] for container in pod["status"]["containerStatuses"]] == [True]
        # As the kernel sees the controller's own process.
        seen = system.kubectl("exec", name, "--", "cat", "/proc/1/status", "/proc/1/mounts").stdout
        lines = [line.split() for line in seen.splitlines()]
        status = {line[0]: line[1:] for line in lines}
        assert "0" not in status["Uid:"]
        assert int(status["CapEff:"][0], 16) == 0
        assert [line[3].split(",")[0] for line in lines if line[1:2] == ["/"]] == ["ro"]


def test_a_package_serves_requests_in_a_new_namespace(web):
    web.deploy("-p", "greeting=welcome")
    assert web.page() == "WELCOME from site"


def test_metrics_and_logs_tell_of_a_run(controller, web):
    web.deploy()
    web.space.wait_event("PlanFinished")
    leader = controller.leader()["metadata"]["name"]
    metrics = {pod: _metrics(controller, pod) for pod in controller.pods()}
    assert [pod for pod in metrics if metrics[pod]["kudo_leader",]] == [leader]
    assert metrics[leader]["kudo_plan_runs_total", "web", "deploy", "complete"] >= 1

    lines = controller.system.kubectl("logs", leader).stdout.splitlines()
    entries = [json.loads(line) for line in lines]
    assert any(web.space.name in str(entry) and entry.get("plan") == "deploy" for entry in entries)


def _metrics(controller, pod):
    """By name and label values. Asked from inside, since the network policy keeps others out."""
    text = controller.system.kubectl("exec", pod, "--", "python3", "-c", _SCRAPE).stdout
    families = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_uninstalling_leaves_the_applications_for_the_next_installation(cluster, controller, web):
    runs, containers = web.deploy().runs, web.containers()
    try:
        controller.uninstall()
        assert not controller.system.get("Deployment", NAME)
        assert NAME not in web.space.names("ClusterRole")
        webhooks = "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration"
        assert not web.space.get(webhooks, "kudo-validation")
        for crd in definitions():
            kept = web.space.get("CustomResourceDefinition", crd["metadata"]["name"])
            assert "deletionTimestamp" not in kept["metadata"]
        assert web.page() == "HELLO from site"
    finally:
        controller.install()
    cluster.settle()
    assert web.space.wait_ready("site").runs == runs
    assert web.containers() == containers
