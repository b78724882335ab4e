"""Nothing stays stuck, or stuck in silence."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from kudo_py.engine.base.times import parse_time
from kudo_py.sandbox import ControlPlane
from tests.support.cluster import Cluster
from tests.support.manifests import (
    FAIL,
    POD_STATE,
    READY,
    claim,
    config_map,
    dummy,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.samples import typed


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    """A cluster, and the file that turns its controller's bugs on."""
    folder = tmp_path_factory.mktemp("buggy")
    with ControlPlane(folder, audit_log=True) as control_plane:
        cluster = Cluster(control_plane)
        cluster.controller.program = ["tests.support.buggy", str(folder / "bug")]
        with cluster:
            yield cluster, folder / "bug"


@contextmanager
def existing(file):
    file.touch()
    try:
        yield
    finally:
        file.unlink()


def test_a_bug_is_shown_once_and_cleared_when_it_passes(buggy):
    cluster, bug = buggy
    space = cluster.space()
    space.apply(operator_version({"c": config_map()}), instance())
    space.wait_ready()
    cluster.settle()  # Or the install's reconcile meets the bug, and its report races our edit.
    with existing(bug):
        space.annotate("Instance", "db", "kudo.dev/adopt", "true")
        ready = space.wait_message("KeyError at controller/").condition("Ready")
        assert (ready.status, ready.reason) == ("False", "ReconcileError")
        assert "passw" not in ready.message
        assert space.wait_event("ReconcileError")["message"] == ready.message
        cluster.controller.wait_line(
            f"{space.name}/db plan=deploy run=1 The controller met a fault", 4
        )
        # The install, the bug, and on a slow machine its becoming `Stalled`.
        assert cluster.requests(space.name).count("patch instances/status") <= 3
    space.wait_message("All objects are healthy")
    assert [each["reason"] for each in space.list("Event")].count("ReconcileError") == 1


def test_a_bug_is_shown_on_a_typed_object(buggy):
    cluster, bug = buggy
    space = cluster.space()
    space.apply(typed.version_for("Buggy"))
    typed.wait_verdict(space, "buggy-1")
    with existing(bug):
        typed.apply(space, typed.typed("Buggy"))
        typed.wait_told(space, "Buggy", "KeyError at controller/typed/")
        space.wait_for("Event", "", lambda got: got["involvedObject"]["kind"] == "Buggy")
    typed.wait_ready(space, "Buggy")


def test_a_refusal_is_shown_only_if_it_lasts_and_without_secrets(cluster, space, clock):
    parameters = [{"name": "password", "secret": True}]
    space.apply(operator_version({"c": config_map()}, parameters=parameters))
    space.apply(instance(password="correct-horse"))
    space.wait_ready()
    space.apply(
        f"""
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {{name: {space.name}}}
        spec:
          matchConstraints:
            namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {space.name}}}}}
            resourceRules:
              - {{apiGroups: [kudo.dev], apiVersions: ["*"], resources: [planruns, planruns/status],
                 operations: [UPDATE]}}
          validations: [{{expression: "false", message: "Not with correct-horse."}}]
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {{name: {space.name}}}
        spec: {{policyName: {space.name}, validationActions: [Deny]}}
        """.replace("\n        ", "\n")
    )
    space.apply(plan_run("deploy", "probe", "nobody"))
    typed.comes_to(space, "label", "planrun/probe", "a=b", "--dry-run=server", refusal="Not with")
    space.apply(plan_run("deploy"))
    cluster.controller.wait_line(f"{space.name}/db plan=deploy run=2 planruns", 2)
    assert space.status().condition("Ready").reason != "ReconcileError"

    clock.advance(minutes=1)
    stalled = space.wait_stalled()
    assert stalled.reason == "ReconcileError"
    assert "Not with" in stalled.message
    assert "correct-horse" not in stalled.message + space.wait_event("ReconcileError")["message"]
    space.delete("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding", space.name)
    assert space.wait_plan_run().status == "COMPLETE"
    space.wait_message("All objects are healthy")


def test_a_version_with_no_deploy_plan_is_rolled_back_to(space):
    def version(number, *steps):
        plans = {"upgrade": plan("c", *steps, onFailure="rollback")}
        tasks, outputs = [dummy("fail", wantErr=True, fatal=True)], [{"name": "v", "value": number}]
        templates = {"c": config_map(value=number)}
        return operator_version(templates, plans, tasks=tasks, version=number, outputs=outputs)

    space.apply(operator_version({"c": config_map()}), version("2"), version("3", "fail"))
    for number in "12":
        space.apply(instance(version=number))
        space.wait_ready()
    space.apply(instance(version="3"))
    assert space.wait_stalled().reason == "RolledBack"
    assert space.value() == "2"


def test_a_rollback_says_that_a_deleted_claim_comes_back_empty(space):
    plans = {"deploy": plan("data"), "wipe": plan("delete-data", "fail", onFailure="rollback")}
    tasks = [dummy("fail", wantErr=True, fatal=True)]
    space.apply(operator_version({"data": claim()}, plans, tasks=tasks), instance())
    space.wait_ready()
    space.apply(plan_run("wipe"))
    space.wait_event("NotRolledBack", "PersistentVolumeClaim db. It is made again, without")


def test_exhausted_recovery_does_not_stall_a_later_incident(space, clock):
    plans = {"deploy": plan("server"), "mend": plan("done")}
    recovery = {"plan": "mend", "after": "5m", "limit": 1}
    space.apply(operator_version({"server": workload("Deployment")}, plans, recovery=recovery))
    space.apply(instance())
    space.wait_ready()
    [pod] = space.names("Pod")
    space.annotate("Pod", pod, POD_STATE, FAIL)
    with clock.racing(minutes=1):
        assert space.wait_stalled().reason == "RecoveryExhausted"
    space.annotate("Pod", pod, POD_STATE, READY)
    space.wait_message("All objects are healthy")

    clock.advance(days=30)
    space.annotate("Pod", pod, POD_STATE, FAIL)
    status = space.wait_status(lambda got: got.condition("Ready").status == "False")
    assert not status.condition("Stalled")

    clock.advance(days=-30)  # Nor does it wait a month for a time that a wrong clock has set.
    space.wait_status(lambda got: parse_time(got.conditions[0].last_transition_time) < clock.now())
    clock.advance(minutes=6)
    space.wait_status(lambda got: len(got.runs) == 3)


def test_a_clock_that_was_a_year_ahead_holds_up_no_schedule_or_wait(space, clock):
    pause = {"name": "pause", "kind": "Wait", "spec": {"duration": "1h"}}
    plans = {"deploy": plan("done"), "backup": plan("pause")}
    body = instance()
    cron = f"0 {(clock.now().hour + 12) % 24} * * *"
    body["spec"]["schedules"] = [{"name": "daily", "plan": "backup", "cron": cron}]
    space.apply(operator_version(plans=plans, tasks=[pause]), body)
    space.wait_ready()
    clock.advance(days=365)
    space.wait_message("It waits 1h")
    clock.advance(days=-365)
    soon = clock.now() + timedelta(days=1)
    space.wait_status(lambda got: parse_time(got.schedules[0].next_at) < soon)
    clock.advance(hours=2)
    space.wait_status(lambda got: got.run.number == 2 and not got.active_run)
    for _ in range(2):  # The first of these times has had its run, too early.
        due = space.status().schedules[0].next_at
        clock.advance_to(parse_time(due))
        status = space.wait_status(lambda got, due=due: got.schedules[0].next_at > due)
    assert status.run.number == 3


@pytest.mark.parametrize("drift", ["repair", "report"])
def test_an_object_whose_crd_is_made_again_is_repaired_again(space, drift):
    group = f"{space.name}.example.com"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = resource(typed.CRD, f"widgets.{group}", "apiextensions.k8s.io/v1", spec=spec)

    def define():
        space.apply(crd)
        typed.comes_to(space, "get", "--raw", f"/apis/{group}/v1")

    define()
    widget = f"{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: db}}}}"
    space.apply(operator_version({"widget": widget}, drift=drift), instance())
    space.wait_ready()
    before = space.get(f"{group}/v1/Widget")["metadata"]
    space.delete(typed.CRD, f"widgets.{group}")
    space.wait_gone(typed.CRD, f"widgets.{group}")
    space.wait_message("no longer served" if drift == "repair" else "it is missing")
    space.cluster.settle()
    define()
    if drift == "report":
        marks = {key: before[key] for key in ("name", "labels", "annotations", "ownerReferences")}
        typed.apply(space, resource("Widget", "db", f"{group}/v1") | {"metadata": marks})
    space.wait_message("All objects are healthy")
