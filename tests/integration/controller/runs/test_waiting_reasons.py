"""What does not hold a plan, and how what does is explained."""

from datetime import timedelta

import pytest

from kudo_py.engine.objects.observed import GRACE
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)
from tests.support.samples.widgets import WIDGETS, V

PAUSED = workload("Deployment", image="app:{{ params.v }}", spec="paused: {{ params.v == '2' }}")
SUSPENDED = workload("Job", state=HOLD, spec="suspend: true")
LIMITS = {
    "ResourceQuota": ({"hard": {"pods": "0"}}, "forbidden: exceeded quota: limit"),
    "LimitRange": (
        {"limits": [{"type": "Pod", "min": {"cpu": "1"}}]},
        "forbidden: minimum cpu usage per Pod is 1",
    ),
}


def test_a_status_that_nobody_writes_is_awaited_briefly_and_still_heard(cluster, space, clock):
    space.apply(operator_version({"all": WIDGETS}, parameters=V), instance())
    space.wait_message("Widget db: its controller has not reported a status yet")
    with cluster.controller.down():
        clock.advance(seconds=GRACE / timedelta(seconds=1))
    space.wait_ready()

    status = {"conditions": [{"type": "Ready", "status": "False", "message": "no such host"}]}
    space.patch(f"{space.name}.example.com/v1/Widget", "db", {"status": status}, "status")
    assert space.wait_message("Widget db: no such host").condition("Ready").status == "False"


def test_a_paused_deployment_holds_no_plan_and_ready_follows_its_pods(space):
    space.apply(operator_version({"app": PAUSED}, parameters=V), instance())
    space.wait_ready()
    space.apply(instance(v="2"))
    message = space.wait_ready().condition("Ready").message
    assert "Deployment db is paused, with 0 of 1 pods updated" in message

    [pod] = space.names("Pod")
    space.annotate("Pod", pod, "sandbox.kudo.dev/state", "fail")
    ready = space.wait_message("paused, 0 of 1 pods ready").condition("Ready")
    assert ready.status == "False"


def test_a_suspended_job_holds_no_plan_and_can_be_resumed(cluster, space):
    space.apply(operator_version({"job": SUSPENDED, "after": config_map()}), instance())
    assert "Job db is suspended" in space.wait_ready().condition("Ready").message
    space.patch("Job", "db", {"spec": {"suspend": False}})
    space.steer("db", READY)
    space.wait_for("Job", "db", lambda job: job["status"].get("succeeded"))
    cluster.settle()
    assert space.status().condition("Ready").message == "All objects are healthy."


def test_a_suspended_job_is_pruned(space):
    space.apply(operator_version({"job": SUSPENDED}), instance())
    space.wait_ready()
    space.apply(operator_version(version="2"), instance(version="2"))
    space.wait_gone("Job")


def test_a_suspended_job_whose_outputs_are_needed_holds_the_plan(space):
    spec = {"resources": ["job.yaml"], "outputs": [{"name": "id", "file": "/out/id"}]}
    tasks = [{"name": "make", "kind": "Apply", "spec": spec}]
    volume = "volumes: [{name: out, emptyDir: {}}]"
    image = "app\n                  volumeMounts: [{name: out, mountPath: /out}]"
    job = workload("Job", image=image, spec="suspend: true", pod_spec=volume)
    version = operator_version({"job": job}, {"deploy": plan("make")}, tasks=tasks)
    space.apply(version, instance())
    assert space.wait_message("suspended, and the plan needs its outputs").active_run


def test_a_job_that_someone_suspends_does_not_count_as_done(space):
    space.apply(operator_version({"job": workload("Job", state=HOLD)}), instance())
    space.wait_message("Job db")
    space.patch("Job", "db", {"spec": {"suspend": True}})
    assert space.wait_message("suspended, though not by its template").active_run


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("StatefulSet", "ResourceQuota"), ("Job", "LimitRange"), ("DaemonSet", "ResourceQuota")],
)
def test_what_refuses_a_workloads_pods_is_named(space, kind, limit):
    spec, refusal = LIMITS[limit]
    space.apply(resource(limit, "limit", "v1", spec=spec))
    space.wait_for(limit, "limit", lambda body: limit == "LimitRange" or body["status"])
    space.apply(operator_version({"app": workload(kind)}), instance())
    assert space.wait_message(f"; a new pod is {refusal}").active_run


def test_a_quota_that_refuses_a_replica_set_is_named(space):
    spec = {"hard": {"count/replicasets.apps": "0"}}
    space.apply(resource("ResourceQuota", "limit", "v1", spec=spec))
    space.wait_for("ResourceQuota", "limit", lambda body: body["status"].get("used"))
    space.apply(operator_version({"app": workload("Deployment")}), instance())
    space.wait_message("exceeded quota: limit")


def test_a_crash_is_told_with_its_message_and_without_the_pods_secrets(space):
    space.apply(resource("Secret", "theirs", "v1", stringData={"password": "hunter2"}))
    # No node reports on it, so the test can.
    spec = "volumes: [{name: s, secret: {secretName: theirs}}]\n              schedulerName: none"
    space.apply(operator_version({"app": workload("StatefulSet", pod_spec=spec)}), instance())
    space.wait_for("Pod", "db-0")

    def report(state):
        crash = {"terminated": {"exitCode": 3, "message": "login with hunter2 failed"}}
        container = {"name": "main", "image": "app:1", "imageID": "", "restartCount": 1}
        container |= {"ready": False, "state": state, "lastState": crash}
        space.patch("Pod", "db-0", {"status": {"containerStatuses": [container]}}, "status")

    report({"waiting": {"reason": "CrashLoopBackOff"}})
    status = space.wait_message("exited with code 3): login with [redacted] failed")
    assert "hunter2" not in str(status)
    report({"running": {}})
    assert "CrashLoop" not in str(space.wait_message("is running after a restart"))
