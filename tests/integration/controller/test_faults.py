"""The controller under crashes, outages and refusals."""

import signal
import subprocess
import sys

import pytest

from kudo_py.sandbox import ControlPlane
from tests.support.cluster import Cluster
from tests.support.manifests import (
    HOLD,
    LOAD_BALANCER,
    LOAD_BALANCER_ADDRESS,
    READY,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)

MIGRATION = {
    "before": config_map("before"),
    "job": workload("Job", "migrate", HOLD),
    "after": config_map("after"),
}


def test_after_kill_9_a_plan_resumes_at_its_step(cluster, space):
    space.apply(operator_version(MIGRATION, drift="report"), instance())
    run = space.wait_message("Job migrate").run
    job = space.get("Job", "migrate")["metadata"]["uid"]
    with cluster.controller.down():
        space.patch("ConfigMap", "before", {"data": {"value": "edited"}})
        space.steer("migrate", READY)
    status = space.wait_ready()
    assert [each.uid for each in status.runs] == [run.uid]
    assert space.get("Job", "migrate")["metadata"]["uid"] == job
    assert space.get("ConfigMap", "before")["data"] == {"value": "edited"}
    assert space.get("ConfigMap", "after")


def many(template):
    return "{% for n in range(100) %}\n---" + template.replace("\n        ", "\n") + "{% endfor %}"


def test_kill_9_in_mid_task_leaks_no_cluster_scoped_object(cluster, space):
    space.apply(operator_version({"roles": many(cluster_role("{{ namespace }}-{{ n }}"))}))
    space.apply(instance())
    space.wait_for("ClusterRole", f"{space.name}-1")
    with cluster.controller.down():
        space.delete()
    space.wait_gone()
    assert [name for name in space.names("ClusterRole") if name.startswith(space.name)] == []


def test_a_change_undone_during_a_crash_is_still_undone_in_the_cluster(cluster, space):
    templates = {"maps": many(config_map("c-{{ n }}", "{{ params.v }}"))}
    space.apply(operator_version(templates, parameters=[{"name": "v"}]), instance(v="a"))
    space.wait_ready()
    space.apply(instance(v="b"))
    space.wait_for("ConfigMap", "c-1", lambda body: body["data"]["value"] == "b")
    with cluster.controller.down():
        space.apply(instance(v="a"))
    space.wait_ready()
    assert {body["data"].get("value", "a") for body in space.list("ConfigMap")} == {"a"}


def test_a_job_that_vanished_unseen_is_not_run_twice(cluster, space):
    job = workload("Job", "migrate", HOLD, spec="ttlSecondsAfterFinished: 0")
    space.apply(operator_version({"job": job}), instance())
    space.wait_message("Job migrate")
    with cluster.controller.down():
        space.steer("migrate", READY)
        space.wait_gone("Job", "migrate")
    assert "It may have done its work" in space.wait_stalled().message

    space.apply(instance(request={"planName": "deploy", "uid": "again"}))
    space.steer("migrate", READY)
    space.wait_ready()


def test_a_job_that_was_seen_to_succeed_may_vanish(cluster, space):
    templates = {
        "both": workload("Job", spec="ttlSecondsAfterFinished: 0")
        + "---"
        + workload("Deployment", "app", HOLD)
    }
    space.apply(operator_version(templates), instance())
    space.wait_status(lambda status: any(entry.finished for entry in status.inventory))
    with cluster.controller.down():
        space.wait_gone("Job")
        space.delete("Deployment", "app", "Foreground")
        space.wait_gone("Deployment", "app")
    space.steer("app", READY)
    assert len(space.wait_ready().runs) == 1


def test_it_outlives_a_restart_of_the_api_server(tmp_path):
    # On a cluster of its own, and with none of Kubernetes' controllers on the path, since those
    # back off for up to a minute after a restart.
    with ControlPlane(tmp_path) as control_plane, Cluster(control_plane) as cluster:
        space = cluster.space()
        space.apply(operator_version({"service": LOAD_BALANCER}), instance())
        space.wait_message("no address yet")
        control_plane.restart_api_server()
        space.patch("Service", "db", LOAD_BALANCER_ADDRESS, "status")
        space.wait_ready()
        space.apply(operator_version(version="2"), instance(version="2"))
        assert space.wait_ready().run.cause == "Upgrade"


def test_a_webhook_outage_is_waited_out(space):
    def webhook(policy):
        return f"""
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingWebhookConfiguration
            metadata: {{name: {space.name}}}
            webhooks:
              - name: down.example.com
                failurePolicy: {policy}
                sideEffects: None
                admissionReviewVersions: [v1]
                clientConfig: {{service: {{namespace: {space.name}, name: absent}}}}
                namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {space.name}}}}}
                rules:
                  - {{apiGroups: [""], apiVersions: [v1], resources: [configmaps],
                     operations: [CREATE]}}
            """

    space.apply(webhook("Fail"))
    probe = ("create", "configmap", "probe", "--dry-run=server")
    assert any(space.kubectl(*probe, check=False).returncode for _ in range(100))
    space.apply(operator_version({"c": config_map()}), instance())
    assert space.wait_message("failed calling webhook").active_run
    space.apply(webhook("Ignore"))
    assert len(space.wait_ready().runs) == 1


def test_a_missing_permission_is_named_and_then_used(cluster, space):
    def grant(*resources):
        space.apply(f"""
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata: {{name: {space.name}}}
            rules:
              - {{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}}
              - {{apiGroups: [kudo.dev], resources: ["*"], verbs: ["*"]}}
              - {{apiGroups: [""], resources: {list(resources)}, verbs: ["*"]}}
            """)

    grant("events")
    names = (space.name, f"--clusterrole={space.name}", f"--user={space.name}")
    space.kubectl("create", "clusterrolebinding", *names)
    cluster.controller.kill()
    try:
        cluster.controller.start(cluster.control_plane.kubeconfig_for(space.name))
        templates = {"c": config_map(), "theirs": cluster_role("view")}
        plans = {"deploy": plan("delete-theirs", "c")}
        space.apply(operator_version(templates, plans), instance())
        status = space.wait_message('cannot patch resource "configmaps"')
        assert status.plan_status["deploy"].phases[0].steps[1].status == "ERROR"
        grant("events", "configmaps")
        assert len(space.wait_ready().runs) == 1
    finally:
        cluster.controller.kill()
        cluster.controller.start()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_on_a_signal(cluster, space, how):
    space.apply(operator_version(MIGRATION), instance())
    space.wait_message("Job migrate")
    cluster.controller.process.send_signal(how)
    try:
        assert cluster.controller.wait() == 0
    finally:
        cluster.controller.start()


def refusal(kubeconfig):
    command = [sys.executable, "-m", "kudo_py", "controller", "--kubeconfig", kubeconfig]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 255
    assert done.stderr.startswith("Error: ")
    return done.stderr


def test_it_says_why_it_cannot_start(cluster, tmp_path):
    assert "There is no kubeconfig" in refusal(tmp_path / "absent")
    assert "cannot list resource" in refusal(cluster.control_plane.kubeconfig_for("nobody"))
    with ControlPlane(tmp_path, crds=False) as bare:
        assert "kubectl apply -f crds/" in refusal(bare.kubeconfig)
    assert "Cannot reach the cluster" in refusal(bare.kubeconfig)


def test_an_unrecorded_job_that_an_older_controller_rendered_is_awaited(cluster, space):
    both = workload("Job", "migrate", HOLD) + "---" + workload("Deployment", "app", HOLD)
    space.apply(operator_version({"both": both}), instance())
    space.wait_message("Job migrate")
    with cluster.controller.down():
        job = space.get("Job", "migrate")
        for kind, name in (("Job", "migrate"), ("Deployment", "app")):
            space.delete(kind, name, "Foreground")
            space.wait_gone(kind, name)
        older = job["spec"]["template"]
        older["metadata"]["labels"] = {"app": "migrate"}
        older["spec"]["containers"][0]["command"] = ["as-it-used-to-be"]
        kept = ("name", "labels", "annotations", "ownerReferences")
        metadata = {key: job["metadata"][key] for key in kept}
        space.create(job | {"metadata": metadata, "spec": {"template": older}, "status": {}})
        uid = space.get("Job", "migrate")["metadata"]["uid"]
    space.steer("app", READY)
    space.steer("migrate", READY)
    assert len(space.wait_ready().runs) == 1
    assert space.get("Job", "migrate")["metadata"]["uid"] == uid
