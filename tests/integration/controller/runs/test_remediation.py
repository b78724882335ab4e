"""onFailure, rollback and recovery."""

import pytest

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from tests.support.manifests import (
    FAIL,
    HOLD,
    POD_STATE,
    READY,
    claim,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    workload,
)

SIZE = [{"name": "size", "value-type": "integer", "default": 1}]
MIGRATE = workload("Job", "migrate", HOLD, spec="backoffLimit: 0")
OLD = {
    "config": config_map(value="old {{ params.size }}"),
    "dropped": config_map("dropped"),
    "server": workload("Deployment", "server", image="app:1"),
    "seed": workload("Job", "seed"),
}
NEW = {
    "config": config_map(value="new {{ params.size }}"),
    "dropped": config_map("dropped"),
    "added": config_map("added"),
    "data": claim("data"),
    "server": workload("Deployment", "server", image="app:2"),
    "migrate": MIGRATE,
}
STEPS = ("config", "delete-dropped", "added", "data", "server", "migrate")


def image(space):
    return space.get("Deployment", "server")["spec"]["template"]["spec"]["containers"][0]["image"]


def upgrade(space, on_failure="rollback", old=OLD):
    space.apply(operator_version(old, {"deploy": plan(*old), "note": plan("config")}, SIZE))
    space.apply(instance())
    if old is not OLD:
        space.steer("server", READY)
    space.wait_ready()
    plans = {"upgrade": plan(*STEPS, onFailure=on_failure), "rollback": plan("never")}
    space.apply(operator_version(NEW, plans, SIZE, version="2"), instance(version="2", size=2))
    space.wait_message("Job migrate")


def test_rollback_returns_the_cluster_and_leaves_the_spec(cluster, space):
    upgrade(space)
    seed = space.get("Job", "seed")["metadata"]["uid"]
    with cluster.controller.down():
        space.delete("OperatorVersion", "app-1")
    space.steer("migrate", FAIL)
    stalled = space.wait_stalled()
    assert stalled.reason == "RolledBack"
    assert "Job migrate failed" in stalled.message
    assert (space.value(), image(space)) == ("old 1", "app:1")
    assert space.names("ConfigMap") == {"db", "dropped"}
    assert space.names("PersistentVolumeClaim") == {"data"}
    assert space.get("Job", "seed")["metadata"]["uid"] == seed
    assert space.get("Instance")["spec"]["operatorVersion"]["name"] == "app-2"

    space.delete("ConfigMap")
    space.wait_value("old 1")
    space.apply(plan_run("note"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert space.value() == "old 1"


def test_after_a_rollback_the_old_spec_needs_no_plan(space):
    upgrade(space)
    space.steer("migrate", FAIL)
    space.wait_stalled()
    space.apply(instance())
    assert space.wait_ready().run.cause is Cause.ROLLBACK


def test_a_retry_after_a_rollback_starts_from_the_beginning(space):
    upgrade(space)
    space.steer("migrate", FAIL)
    space.wait_stalled()
    space.apply(plan_run("upgrade", retryOf=space.status().history[0].uid))
    space.steer("migrate", READY)
    assert space.wait_ready().completed.operator_version == "app-2"
    assert (space.value(), image(space)) == ("new 2", "app:2")


def test_a_rollback_outlasts_a_kill(cluster, space):
    upgrade(space, old=OLD | {"server": workload("Deployment", "server", HOLD, "app:1")})
    space.steer("migrate", FAIL)
    status = space.wait_message('Plan "rollback" is at step "restore"')
    assert not status.condition("Stalled")
    with cluster.controller.down():
        space.steer("server", READY)
    assert space.wait_stalled().reason == "RolledBack"
    assert [run.plan for run in space.status().runs] == ["rollback", "upgrade", "deploy"]
    assert space.names("ConfigMap") == {"db", "dropped"}


def test_a_failed_upgrade_is_retried_from_its_failed_step(space):
    upgrade(space, on_failure="")
    space.steer("migrate", FAIL)
    space.wait_stalled()
    before = space.get("ConfigMap")["metadata"]["resourceVersion"]
    space.apply(plan_run("upgrade", retryOf=space.status().run.uid))
    space.steer("migrate", READY)
    assert space.wait_ready().run.cause is Cause.UPGRADE
    assert space.get("ConfigMap")["metadata"]["resourceVersion"] == before


def test_a_first_install_has_nothing_to_roll_back_to(space):
    plans = {"deploy": plan("added", "migrate", onFailure="rollback")}
    space.apply(operator_version(NEW, plans, SIZE), instance())
    space.steer("migrate", FAIL)
    assert space.wait_stalled().reason == "PlanInFatalError"
    assert space.get("ConfigMap", "added")


def test_a_requested_run_can_be_rolled_back(space):
    templates = OLD | {"stop": config_map(value="stopped"), "migrate": MIGRATE}
    plans = {"deploy": plan("config"), "risky": plan("stop", "migrate", onFailure="rollback")}
    space.apply(operator_version(templates, plans, SIZE), instance(), plan_run("risky"))
    space.steer("migrate", FAIL)
    assert space.wait_plan_run().status is State.FATAL_ERROR
    space.wait_value("old 1")
    space.wait_ready()


def test_another_plan_follows_with_the_same_inputs_and_only_once(space):
    inputs = [{"name": "label"}]
    templates = {"migrate": MIGRATE, "note": config_map("note", "{{ inputs.label }}")}
    plans = {
        "deploy": plan("done"),
        "risky": plan("migrate", inputs=inputs, onFailure="tell"),
        "tell": plan("note", "migrate", inputs=inputs, onFailure="risky"),
    }
    space.apply(operator_version(templates, plans), instance())
    space.apply(plan_run("risky", inputs={"label": "why"}))
    space.steer("migrate", FAIL)
    space.wait_value("why", "note")
    space.steer("migrate", FAIL)
    status = space.wait_status(lambda got: got.run.plan == "tell" and not got.active_run)
    assert [run.cause for run in status.runs] == [Cause.FAILURE, Cause.REQUEST, Cause.INSTALL]


@pytest.mark.parametrize("on_failure", ["wait", "rollback"])
def test_a_new_spec_supersedes_what_follows_a_failure(space, on_failure):
    templates = {
        "server": workload("Deployment", "server", "{{ params.state }}"),
        "check": config_map(value="{{ fail('bad') if params.size == 2 else 'ok' }}"),
    }
    parameters = [*SIZE, {"name": "state", "default": HOLD}]
    plans = {"deploy": plan("server", "check", onFailure=on_failure), "wait": plan("never")}
    space.apply(operator_version(templates, plans, parameters), instance())
    space.steer("server", READY)
    space.wait_ready()
    space.apply(instance(size=2, state=READY))
    space.wait_status(lambda status: status.run.plan == on_failure)
    space.apply(instance(size=3, state=READY))
    assert space.wait_ready().history[0].reason == "Superseded"


def test_recovery_runs_after_a_while_and_only_so_often(cluster, space, clock):
    recovery = {"plan": "mend", "after": "5m", "limit": 2}
    plans = {"deploy": plan("server"), "mend": plan("done")}
    space.apply(operator_version(OLD, plans, SIZE, recovery=recovery), instance())
    space.wait_ready()
    [pod] = space.names("Pod")

    def fall_ill():
        space.annotate("Pod", pod, POD_STATE, FAIL)
        space.wait_status(lambda status: status.condition("Ready").status == "False")

    def wait_runs(count):
        return space.wait_status(lambda got: len(got.runs) == count and not got.recovery.plan_run)

    fall_ill()
    clock.advance(minutes=4)
    cluster.settle()
    assert len(space.status().runs) == 1
    for count in (2, 3):
        clock.advance(minutes=6)
        assert wait_runs(count).run.cause is Cause.RECOVERY
    clock.advance(minutes=6)
    assert space.wait_stalled().reason == "RecoveryExhausted"
    assert len(space.status().runs) == 3

    space.annotate("Pod", pod, POD_STATE, READY)
    space.wait_status(lambda status: status.condition("Ready").status == "True")
    clock.advance(hours=2)
    fall_ill()
    clock.advance(minutes=6)
    wait_runs(4)
