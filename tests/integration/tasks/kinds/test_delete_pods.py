"""The pods that hold up a Delete task: finished ones, and those on an unreachable node."""

import pytest

from kudo_py.engine.base.times import format_time
from tests.support.manifests import (
    READY,
    claim,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)

MOUNT = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
SECRET_MOUNT = ", {name: login, secret: {secretName: login}}]"
POD = "{apiVersion: v1, kind: Pod, metadata: {name: db-0}}"


def test_a_finished_jobs_pod_does_not_hold_a_claim_and_its_log_is_kept(kudo, space):
    templates = {
        "claim": claim(),
        "job": workload("Job", "job", pod_spec=MOUNT[:-1] + SECRET_MOUNT),
        "other": workload("Job", "other"),
    }
    space.apply(resource("Secret", "login", "v1", stringData={"password": "simulated"}))
    plans = {"deploy": plan("claim", "job", "other", "delete-claim")}
    space.apply(operator_version(templates, plans), instance())
    space.wait_ready()

    assert not space.names("PersistentVolumeClaim")
    assert [name.partition("-")[0] for name in space.names("Pod")] == ["other"]
    _, _, kept = "\n".join(kudo("plan logs --instance db")).partition(
        "deleted to release its claim"
    )
    assert "This node is [redacted]" in kept


def test_a_running_pod_still_holds_its_claim(cluster, space):
    templates = {"claim": claim(), "app": workload("Deployment", pod_spec=MOUNT)}
    plans = {"deploy": plan("claim", "app", "delete-claim")}
    space.apply(operator_version(templates, plans), instance())
    space.wait_message("kubernetes.io/pvc-protection")
    cluster.settle()
    assert "delete pods" not in cluster.requests(space.name)


@pytest.fixture
def report(clock, space):
    """Sets the `Ready` condition of a node that has no kubelet, and so stops no pod."""

    def set_ready(status):
        ready = {"type": "Ready", "status": status, "lastTransitionTime": format_time(clock.now())}
        space.patch("Node", space.name, {"status": {"conditions": [ready]}}, "status")

    space.apply(resource("Node", space.name, "v1", spec={"unschedulable": True}))
    set_ready("True")
    yield set_ready
    space.delete("Node", space.name)


def evict(space, template, **spec):
    """Start a Delete task, and return the uid of the pod that it waits for."""
    member = workload("StatefulSet", state=READY, pod_spec="nodeName: '{{ namespace }}'")
    task = {"name": "evict", "kind": "Delete", "spec": {"resources": [template], **spec}}
    plans = {"deploy": plan("set"), "evict": plan("evict")}
    space.apply(operator_version({"set": member, "pod": POD}, plans, tasks=[task]), instance())
    uid = space.wait_for("Pod", "db-0")["metadata"]["uid"]
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    space.patch("Pod", "db-0", {"status": running}, "status")
    space.wait_ready()
    space.apply(plan_run("evict"))
    space.wait_for("Pod", "db-0", lambda pod: "deletionTimestamp" in pod["metadata"])
    return uid


def still_waits(space, uid):
    space.cluster.settle()
    return space.get("Pod", "db-0")["metadata"]["uid"] == uid and space.status().active_run


@pytest.mark.parametrize("template", ["pod.yaml", "set.yaml"])
def test_a_pod_is_forced_only_after_that_long_on_an_unreachable_node(
    clock, report, space, template
):
    uid = evict(space, template, forceAfter="{{ 5 + 5 }}m")
    for status in ("True", "False"):
        report(status)
        clock.advance(hours=1)
        assert still_waits(space, uid)
    report("Unknown")
    space.wait_plan_run(holds=lambda run: "will be removed by force at" in run.status.message)
    with space.cluster.controller.down():
        clock.advance(minutes=9)
    assert still_waits(space, uid)
    clock.advance(minutes=2)
    assert space.wait_plan_run().status == "COMPLETE"
    space.wait_event("PodForceDeleted", "Pod db-0")


def test_no_pod_is_forced_unless_the_task_asks(clock, report, space):
    uid = evict(space, "pod.yaml")
    report("Unknown")
    clock.advance(hours=1)
    space.annotate("Instance", "db", "reconcile", "again")
    assert still_waits(space, uid)
