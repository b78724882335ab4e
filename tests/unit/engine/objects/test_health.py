"""Verdicts, reasons and deletion order, as they are worked out from objects alone."""

from datetime import UTC, datetime, timedelta

import pytest

from kudo_py.api import well_known
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base import times
from kudo_py.engine.objects.finalizers import deletion_rank
from kudo_py.engine.objects.health import HealthState, has_finished, health_of
from kudo_py.engine.objects.observed import GRACE, LONG_GRACE, grace_ends, observe, troubled_pod
from kudo_py.engine.objects.pods import (
    pod_trouble,
    with_redacted_message,
    without_termination_message,
)
from kudo_py.engine.objects.workloads import create_error_in, lacks_pods

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def body(kind, api_version="example.com/v1", created=0, changed=0, metadata=(), **fields):
    written = {"manager": "other", "operation": "Update", "time": times.format_time(at(changed))}
    common = {"name": "db", "uid": "1", "resourceVersion": "1", "generation": 1}
    common |= {"creationTimestamp": times.format_time(at(created)), "managedFields": [written]}
    return {"apiVersion": api_version, "kind": kind, "metadata": common | dict(metadata), **fields}


def widget(created, **fields):
    return observe(body("Widget", created=created, **fields), reports_status=True)


def test_the_objects_of_one_kind_share_a_grace():
    first, second = widget(0), widget(21)
    assert grace_ends(second, [first, second], [], START) == START + GRACE
    assert grace_ends(second, [second], [], START) == at(21) + GRACE


def test_a_controller_that_is_known_to_write_gets_longer():
    answered, first, late = widget(0, status={"phase": "Up"}), widget(5), widget(900)
    assert grace_ends(first, [answered, first], [], None) == at(5) + LONG_GRACE
    assert grace_ends(late, [answered, first, late], [], None) == at(900) + GRACE


@pytest.mark.parametrize(
    ("created", "run_started", "starts"),
    [(0, START, 90), (30, START, 0), (0, None, 0), (0, at(60), 0)],
    ids=["beside it", "in a later step", "between plans", "in a later run"],
)
def test_the_grace_starts_when_a_workload_beside_it_is_up(created, run_started, starts):
    operator = observe(body("Operator", created=created, changed=90))
    assert grace_ends(widget(0), [], [operator], run_started) == at(starts) + GRACE


@pytest.mark.parametrize(
    ("status", "verdict", "detail"),
    [
        ({}, HealthState.HEALTHY, "paused, with no pods"),
        ({"replicas": 2, "availableReplicas": 2}, HealthState.HEALTHY, "0 of 2 pods updated"),
        ({"replicas": 2, "availableReplicas": 1}, HealthState.WAITING, "1 of 2 pods ready"),
        (
            {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": "quota"}]},
            HealthState.WAITING,
            "quota",
        ),
    ],
)
def test_a_paused_deployment_is_as_healthy_as_its_pods(status, verdict, detail):
    spec, status = {"replicas": 2, "paused": True}, status | {"observedGeneration": 1}
    health = health_of(body("Deployment", "apps/v1", spec=spec, status=status))
    assert (health.state, health.paused) == (verdict, True)
    assert detail in health.detail


@pytest.mark.parametrize(
    ("manager", "notes", "is_passed"),
    [
        (well_known.FIELD_MANAGER, {}, True),
        ("kubectl-patch", {}, False),
        (well_known.FIELD_MANAGER, {well_known.AWAITS_READING: "true"}, False),
        (well_known.FIELD_MANAGER, {"helm.sh/hook": "pre-install"}, False),
    ],
)
def test_a_suspended_job_is_passed_unless_the_plan_counts_on_it(manager, notes, is_passed):
    managed = [{"manager": manager, "fieldsV1": {"f:spec": {"f:suspend": {}}}}]
    metadata = {"managedFields": managed, "annotations": notes}
    job = body("Job", "batch/v1", metadata=metadata, spec={"suspend": True}, status={})
    health = health_of(job)
    assert (health.state is HealthState.HEALTHY, health.paused) == (is_passed, is_passed)
    assert not has_finished(job)


@pytest.mark.parametrize(
    ("kind", "spec", "status", "lacks"),
    [
        ("StatefulSet", {"replicas": 3}, {"replicas": 1, "availableReplicas": 1}, True),
        ("StatefulSet", {"replicas": 3}, {"replicas": 1}, False),
        ("StatefulSet", {"replicas": 3, "podManagementPolicy": "Parallel"}, {"replicas": 1}, True),
        ("DaemonSet", {}, {"desiredNumberScheduled": 1, "currentNumberScheduled": 1}, True),
        ("Job", {"completions": 3}, {"succeeded": 1}, True),
        ("Job", {"completions": 3, "parallelism": 2}, {"succeeded": 2, "active": 1}, False),
        ("Job", {"parallelism": 3}, {"succeeded": 1, "active": 1}, False),
        ("Job", {"suspend": True}, {}, False),
    ],
)
def test_whether_a_workload_is_owed_a_pod(kind, spec, status, lacks):
    api_version = "batch/v1" if kind == "Job" else "apps/v1"
    assert lacks_pods(body(kind, api_version, spec=spec, status=status)) is lacks


def test_a_refusal_reads_the_same_at_each_retry():
    messages = [
        'Error creating: pods "db-x7k2p" is forbidden: quota',
        '(combined from similar events): Error creating: pods "db-9" is forbidden: quota',
        'create Pod db-0 in StatefulSet db failed error: pods "db-0" is forbidden: quota',
    ]
    assert set(map(create_error_in, messages)) == {"a new pod is forbidden: quota"}
    assert create_error_in("admission webhook denied it") == "admission webhook denied it"


CRASH = {"terminated": {"exitCode": 2, "message": "no such\ntable"}}


def trouble(state, **status):
    container = {"name": "db", "image": "db:1", "state": state, "lastState": CRASH}
    return pod_trouble({"containerStatuses": [container], **status})


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (CRASH, "CrashLoopBackOff (container db exited with code 2): no such table"),
        ({"running": {}}, "container db is running after a restart, and is not ready"),
        ({"waiting": {"reason": "ContainerCreating"}}, ""),
        (
            {"waiting": {"reason": "CreateContainerConfigError", "message": "no secret"}},
            "CreateContainerConfigError (no secret)",
        ),
    ],
)
def test_a_pods_reason_is_its_present_one(state, said):
    assert trouble(state) == said


def test_an_eviction_is_the_reason_and_not_the_exit_that_it_caused():
    said = trouble(CRASH, phase="Failed", reason="Evicted", message="Low on memory. ")
    assert said == "Evicted (Low on memory.)"


def test_no_part_of_a_secret_is_left_of_a_termination_message():
    message = "x " * 9 + "hunter2hunter2 " + "y " * 247 + "db"
    assert "ter2" not in trouble({"terminated": {"exitCode": 1, "message": message}})
    said = trouble({"terminated": {"exitCode": 1, "message": "db: bad password hunter2"}})
    cause = "CrashLoopBackOff (container db exited with code 1)"
    redacted = with_redacted_message(said, [b"hunter2", b"db"])
    assert redacted == f"{cause}: [redacted]: bad password [redacted]"
    assert without_termination_message(said) == cause


def pod(created, phase, state, **metadata):
    status = {"phase": phase, "containerStatuses": [{"name": "db", "state": state}]}
    return observe(body("Pod", "v1", created, metadata=metadata, spec={}, status=status))


def test_a_pod_that_has_been_replaced_does_not_explain_its_workload():
    pods = {"a": pod(0, "Failed", CRASH), "b": pod(10, "Failed", CRASH)}
    assert troubled_pod(pods, has_failed=False) == "b"
    pods["c"] = pod(480, "Running", {"running": {}})
    pods["d"] = pod(490, "Running", CRASH, deletionTimestamp=times.format_time(at(500)))
    assert troubled_pod(pods, has_failed=False) is None
    assert troubled_pod(pods, has_failed=True) == "d"


def wave(kind, api_version, *finalizers):
    entry = InventoryEntry(api_version=api_version, kind=kind, name="db", run=1)
    return deletion_rank(entry, observe(body("Any", metadata={"finalizers": list(finalizers)})))


def test_what_goes_before_the_workloads_and_in_which_order():
    assert (
        wave("Gateway", "example.com/v1", "exists.gateway.networking.k8s.io")
        < wave("Deployment", "apps/v1", "example.com/hold")
        < wave("CustomResourceDefinition", "apiextensions.k8s.io/v1")
        < wave("ServiceAccount", "v1", "example.com/hold")
    )
    assert wave("PersistentVolumeClaim", "v1", "kubernetes.io/pvc-protection") is None
    assert wave("Service", "v1", "service.kubernetes.io/load-balancer-cleanup") is None
    assert wave("Instance", "kudo.dev/v1beta1", well_known.FINALIZER) is None
