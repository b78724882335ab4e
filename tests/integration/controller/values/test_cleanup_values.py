"""A cleanup plan whose values change, or are out of reach."""

import pytest

from kudo_py.api import well_known
from kudo_py.passwords import derive
from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)

RBAC = "rbac.authorization.k8s.io"
VALUES = "db-kudo-values"
LOGIN = resource("Secret", "login", "v1", stringData={"password": "a long password"})
ROTATED = LOGIN | {"stringData": {"password": "a newer password"}}


def role(secrets=()):
    """Allows every Secret, or only those with these names."""
    rules = [
        {"apiGroups": ["", "batch"], "resources": ["configmaps", "jobs", "pods"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"], "resourceNames": secrets},
    ]
    return resource("Role", "op", f"{RBAC}/v1", rules=rules)


def reading(parameter="password", secret="login"):
    body = instance()
    source = {"name": parameter, "secretKeyRef": {"name": secret, "key": "password"}}
    body["spec"] |= {"serviceAccountName": "op", "parametersFrom": [source]}
    return body


def install(space, deploy="done"):
    value = "{{ params.bucket or '' }}{{ params.password | derive_password('app') }}"
    receipt = config_map("receipt", value, '{kudo.dev/keep: "true"}')
    package = operator_version(
        {
            "farewell": workload("Job", state=HOLD, spec="backoffLimit: 0"),
            "receipt": receipt,
            "stuck": workload("Job", "stuck", HOLD),
        },
        {"deploy": plan(deploy), "cleanup": plan("farewell", "receipt")},
        [{"name": "password"}, {"name": "bucket", "required": False}],
    )
    binding = resource(
        "RoleBinding",
        "op",
        f"{RBAC}/v1",
        roleRef={"apiGroup": RBAC, "kind": "Role", "name": "op"},
        subjects=[{"kind": "ServiceAccount", "name": "op", "namespace": space.name}],
    )
    space.apply(resource("ServiceAccount", "op", "v1"), role(), binding, LOGIN, package, reading())


def begin_cleanup(space, cascade):
    """Delete an Instance, and return the uid of its cleanup run once that waits for its Job."""
    install(space)
    space.wait_ready()
    space.delete(cascade=cascade)
    run = space.wait_message("Job db").run.uid
    if cascade == "Foreground":
        space.delete("Secret", VALUES)  # It is put back if its deletion is seen first.
    return run


def assert_ends_as_one_run(space, password="a long password"):
    space.steer("db", READY)
    space.wait_gone()
    assert space.value("receipt") == derive(password, "app")
    space.wait_event("PlanFinished", "cleanup")
    events = space.list("Event")
    started = [e for e in events if e["reason"] == "PlanStarted" and "cleanup" in e["message"]]
    assert sum(each["count"] for each in started) == 1


@pytest.mark.parametrize("cascade", ["Background", "Foreground"])
def test_it_waits_out_a_refusal_to_read_them(cluster, space, cascade):
    """An API server that has just started refuses everyone for a moment."""
    run = begin_cleanup(space, cascade)
    space.wait_event("PlanStarted", "cleanup")
    with cluster.controller.down():
        space.apply(role([VALUES]))
    assert space.wait_message('secrets "login" is forbidden').active_run.uid == run

    space.apply(role())
    assert_ends_as_one_run(space)


def test_it_goes_on_when_their_source_is_deleted_too(cluster, space):
    begin_cleanup(space, "Background")
    space.delete("Secret", "login")
    cluster.settle()
    assert_ends_as_one_run(space)


def test_it_waits_for_their_source_when_no_copy_is_left(cluster, space):
    run = begin_cleanup(space, "Foreground")
    space.wait_event("PlanStarted", "cleanup")
    with cluster.controller.down():
        space.delete("Secret", "login")
    status = space.wait_message('waits for Secret "login" to be created')
    assert status.active_run.uid == run
    assert status.condition("Stalled")
    assert "remove the finalizer kudo.dev.instance.cleanup" in status.condition("Ready").message

    space.apply(LOGIN)
    assert_ends_as_one_run(space)


def test_it_runs_though_the_install_never_completed_and_their_source_is_gone(space):
    install(space, deploy="stuck")
    space.wait_message("Job stuck")
    space.delete("Secret", "login")
    space.wait_message('waits for Secret "login"')
    space.delete()
    space.wait_message("Job db")
    assert_ends_as_one_run(space)


def test_it_goes_on_when_their_source_comes_back(cluster, space):
    install(space)
    space.wait_ready()
    space.delete("Secret", "login")
    space.wait_message('waits for Secret "login"')
    space.delete()
    space.wait_message("Job db")
    space.apply(LOGIN)
    cluster.settle()
    assert_ends_as_one_run(space)


@pytest.mark.parametrize("cascade", ["Background", "Foreground"])
def test_it_keeps_its_values_when_their_source_changes(cluster, space, cascade):
    begin_cleanup(space, cascade)
    space.apply(ROTATED)
    cluster.settle()
    assert_ends_as_one_run(space)


def test_it_keeps_values_that_no_other_plan_has_run_with(cluster, space):
    install(space)
    space.wait_ready()
    with cluster.controller.down():
        space.apply(ROTATED)
        space.delete()
    space.wait_message("Job db")
    space.delete("Secret", "login")
    cluster.settle()
    assert_ends_as_one_run(space, "a newer password")


@pytest.mark.parametrize(
    "typo", [{"parameters": {"bukcet": "x"}}, {"operatorVersion": {"name": "ap-1"}}]
)
def test_it_runs_though_the_install_never_completed_and_the_spec_has_a_typo(cluster, space, typo):
    install(space, deploy="stuck")
    space.wait_message("Job stuck")
    space.patch("Instance", "db", {"spec": typo})
    space.delete()
    space.wait_message("Job db")
    space.apply(reading())
    space.patch("Instance", "db", {"spec": {"parameters": {"bukcet": None}}})
    cluster.settle()
    assert_ends_as_one_run(space)


def test_a_failed_one_takes_up_an_edit_while_their_source_is_gone(cluster, space):
    run = begin_cleanup(space, "Background")
    space.steer("db", FAIL)
    space.wait_stalled()
    space.delete("Secret", "login")
    assert space.wait_message('waits for Secret "login"').run.uid == run
    space.patch("Instance", "db", {"spec": {"parameters": {"bucket": "archive/"}}})
    space.wait_status(lambda got: got.run.uid != run)
    cluster.settle()
    space.steer("db", READY)
    space.wait_gone()
    assert space.value("receipt") == "archive/" + derive("a long password", "app")


def test_a_failed_one_takes_up_a_source_that_was_fixed_while_it_ran(cluster, space):
    run = begin_cleanup(space, "Background")
    space.apply(ROTATED)
    cluster.settle()
    space.steer("db", FAIL)
    space.wait_status(lambda got: got.run.uid != run)


def test_a_generated_value_is_read_again_while_a_source_is_gone(cluster, space):
    receipt = config_map("receipt", "{{ params.host }}", '{kudo.dev/keep: "true"}')
    package = operator_version(
        {"farewell": workload("Job", state=HOLD), "receipt": receipt},
        {"deploy": plan("done"), "cleanup": plan("farewell", "receipt")},
        [{"name": "token", "generate": True}, {"name": "host"}],
    )
    body = instance()
    body["spec"]["parametersFrom"] = [{"name": "host", "outputRef": {"instance": "a", "name": "h"}}]
    space.apply(package, instance("a", "none"), body)
    space.wait_message("Waiting for OperatorVersion", "a")
    space.patch("Instance", "a", {"status": {"outputs": {"h": "a-0"}}}, "status")
    space.wait_ready()
    space.delete(cascade="Foreground")
    space.wait_message("Job db")
    with cluster.controller.down():
        space.delete("Secret", VALUES)
        space.delete("Instance", "a")
    space.steer("db", READY)
    space.wait_gone()
    assert space.value("receipt") == "a-0"


def test_a_cancelled_one_runs_again_only_when_it_is_asked_for(cluster, space):
    run = begin_cleanup(space, "Background")
    space.annotate("Instance", "db", well_known.CANCEL, run)
    assert "To try again, ask for it" in space.wait_stalled().message
    space.apply(ROTATED)
    space.patch("Instance", "db", {"spec": {"parameters": {"bucket": "archive/"}}})
    cluster.settle()
    assert space.status().run.uid == run

    space.patch("Instance", "db", {"spec": {"planExecution": {"planName": "cleanup", "uid": "2"}}})
    space.steer("db", READY)
    space.wait_gone()
    assert space.value("receipt") == "archive/" + derive("a newer password", "app")


def test_one_that_an_earlier_release_started_goes_on(cluster, space):
    begin_cleanup(space, "Foreground")
    space.wait_event("PlanStarted", "cleanup")
    with cluster.controller.down():
        space.patch("Instance", "db", {"status": {"run": {"revision": None}}}, "status")
    assert_ends_as_one_run(space)


def test_it_names_a_typo_that_hides_them(cluster, space):
    begin_cleanup(space, "Foreground")
    space.wait_event("PlanStarted", "cleanup")
    with cluster.controller.down():
        space.apply(reading("pasword"))
    space.wait_message('Did you mean "password"?')
    space.apply(reading())
    space.wait_message("Job db")
    assert_ends_as_one_run(space)


def test_it_can_be_cancelled_while_it_waits(cluster, space):
    run = begin_cleanup(space, "Foreground")
    with cluster.controller.down():
        space.delete("Secret", "login")
    space.wait_message('waits for Secret "login"')
    space.annotate("Instance", "db", well_known.CANCEL, run)
    assert space.wait_status(lambda got: not got.active_run).run.reason == "CleanupCancelled"
    assert space.get("Job") is None


def test_the_way_out_is_named_when_its_rights_are_deleted_too(space):
    install(space, deploy="stuck")
    space.wait_message("Job stuck")
    space.delete("OperatorVersion", "app-1")
    space.delete(f"{RBAC}/v1/Role", "op")
    space.wait_message('Waiting for OperatorVersion "app-1"')
    space.delete()
    space.wait_message("If its service account is gone for good, remove the finalizer")
