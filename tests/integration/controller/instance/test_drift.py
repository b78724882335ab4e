"""Objects that someone else edits or deletes."""

from collections import Counter

import pytest

from kudo_py.api.progress import State
from tests.support.manifests import (
    HOLD,
    POD_STATE,
    READY,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)

MOUNT = "volumes: [{name: config, configMap: {name: db}}]"
TEMPLATES = {
    "config": config_map(value="{{ params.size }} {{ params.colour }}"),
    "paint": config_map("paint", "{{ params.colour }}"),
    "server": workload("Deployment", spec="replicas: 1", pod_spec=MOUNT),
    "secret": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {key: hunter2}}",
    "each": config_map("each-{{ item }}", "{{ item }} {{ run }} {{ previous is none }}"),
    "role": cluster_role(),
    "job": workload("Job", "job"),
    "held": workload("Job", "held", HOLD),
    "backup": config_map("backup"),
    "switched": config_map("paint", "{{ inputs.to }}"),
}
PLANS = {
    "deploy": plan(
        "config", "paint", "server", "secret", "role", "job", step("each", forEach=["a"])
    ),
    "repaint": plan("paint"),
    "reconfigure": plan("config"),
    "backup": plan("backup", "held"),
    "switch": plan("switched", inputs=[{"name": "to"}]),
    "unpaint": plan("delete-paint"),
    "noop": plan("done"),
}
PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 1, "trigger": "reconfigure"},
    {"name": "colour", "default": "red", "trigger": "repaint"},
]


def install(space, **fields):
    space.apply(operator_version(TEMPLATES, PLANS, PARAMETERS, **fields), instance())
    space.wait_ready()
    return space


@pytest.fixture
def db(space):
    return install(space)


def edit(space, value="edited", name="db"):
    space.patch("ConfigMap", name, {"data": {"value": value}})


def wait_drift(space, text):
    def says(status):
        return status.condition("Drifted") and text in status.condition("Drifted").message

    return space.wait_status(says).condition("Drifted")


def replaced(space, kind, name="db"):
    old = space.get(kind, name)["metadata"]["uid"]
    space.delete(kind, name)
    return space.wait_for(kind, name, lambda new: new["metadata"]["uid"] != old)


def test_deleted_and_edited_objects_are_put_right_with_no_run(db):
    replaced(db, "ClusterRole", f"{db.name}-db")
    assert replaced(db, "ConfigMap", "each-a")["data"] == {"value": "a 1 true"}
    edit(db)
    db.wait_value("1 red")
    db.patch("Secret", "db", {"data": None})
    db.wait_for("Secret", "db", lambda secret: secret.get("data") == {"key": "aHVudGVyMg=="})
    db.kubectl("scale", "deployment/db", "--replicas=3")
    db.wait_for("Deployment", "db", lambda found: found["spec"]["replicas"] == 1)
    db.kubectl("label", "configmap/paint", "heritage-")
    db.wait_for("ConfigMap", "paint", lambda found: "heritage" in found["metadata"]["labels"])
    db.wait_event("DriftRepaired", "ConfigMap db was edited by kudo")
    status = db.wait_ready()
    assert (len(status.runs), status.condition("Drifted")) == (1, None)


def test_other_peoples_fields_and_status_cost_no_request(cluster, db):
    cluster.settle()
    before = Counter(cluster.requests(db.name))
    db.patch("ConfigMap", "db", {"data": {"extra": "mine"}})
    db.patch("Deployment", "db", {"spec": {"minReadySeconds": 0, "revisionHistoryLimit": 1}})
    db.patch("Deployment", "db", {"status": {"collisionCount": 1}}, "status")
    db.wait_for("Deployment", "db", lambda found: found["status"]["observedGeneration"] == 2)
    cluster.settle()
    assert Counter(cluster.requests(db.name)) == before


def test_it_renders_as_last_applied_whatever_has_happened_since(cluster, db):
    pods = db.get("Deployment")["spec"]["template"]
    for change in ({"size": 2}, {"size": 2, "colour": "blue"}):
        db.apply(instance(**change))
        db.wait_ready()
    db.apply(*(plan_run("noop", f"run-{number:02}") for number in range(12)))
    db.wait_plan_run("run-11")
    with cluster.controller.down():
        db.delete("OperatorVersion", "app-1")
        edit(db)
    db.wait_value("2 red")
    assert replaced(db, "Deployment")["spec"]["template"] == pods
    assert replaced(db, "ConfigMap", "each-a")["data"] == {"value": "a 1 true"}


def test_what_a_requested_run_changed_stays_changed(db):
    db.apply(plan_run("switch", inputs={"to": "green"}))
    db.wait_plan_run()
    assert replaced(db, "ConfigMap", "paint")["data"] == {"value": "green"}


def test_it_brings_back_no_job_no_backup_and_nothing_that_a_task_deleted(cluster, db):
    db.apply(plan_run("backup"), plan_run("unpaint", "then"))
    db.steer("held", READY)
    assert db.wait_plan_run("then").status is State.COMPLETE
    db.delete("Job", "job")
    db.delete("ConfigMap", "backup")
    cluster.settle()
    assert (db.names("Job"), db.names("ConfigMap")) == ({"held"}, {"db", "each-a"})


def test_it_goes_on_during_a_run_and_applies_no_spec_that_waits(db):
    db.apply(plan_run("backup"))
    db.wait_for("Job", "held")
    db.apply(instance(size=9))
    db.wait_message("waits its turn")
    assert replaced(db, "ConfigMap")["data"] == {"value": "1 red"}


def test_it_backs_off_from_repeated_drift_and_says_so(cluster, db, clock):
    for _ in range(5):
        edit(db)
        db.wait_value("1 red")
    assert wait_drift(db, "keeps changing ConfigMap db").reason == "Contested"
    clock.advance(minutes=-4)
    edit(db)
    cluster.settle()
    assert db.value() == "edited"
    clock.advance(minutes=5)
    db.wait_value("1 red")
    clock.advance(minutes=5)
    db.wait_status(lambda status: not status.condition("Drifted"))


def test_report_mode_names_the_field_and_changes_nothing(cluster, space):
    db = install(space, drift="report")
    cluster.settle()
    before = Counter(cluster.requests(db.name))
    db.kubectl("set", "image", "deployment/db", "main=app:2")
    wait_drift(db, "edited by kubectl-set: spec.template.spec.containers[0].image.")
    db.wait_event("DriftDetected", "Deployment db")
    db.kubectl("set", "image", "deployment/db", "main=app:1")
    db.wait_status(lambda status: not status.condition("Drifted"))
    db.patch("Secret", "db", {"stringData": {"key": "swordfish"}})
    db.delete("ConfigMap", "paint")
    message = wait_drift(db, "paint was deleted").message
    assert "Secret db was edited by kudo: data.key." in message
    made = Counter(cluster.requests(db.name)) - before
    assert {each for each in made if not each.startswith("get")} == {
        "patch instances/status",
        "create events",
    }
    db.patch("Instance", "db", {"spec": {"drift": "repair"}})
    db.wait_value("red", "paint")
    db.wait_status(lambda status: not status.condition("Drifted"))


def test_a_random_value_is_never_changed(space):
    templates = {"config": config_map("db", "{{ randAlphaNum 20 }}")}
    space.apply(operator_version(templates, engine="go", drift="repair"), instance())
    space.wait_ready()
    edit(space)
    assert wait_drift(space, "made once").reason == "RepairFailed"
    assert space.value() == "edited"


def test_a_kudo_package_that_an_edit_breaks_has_ready_as_its_only_condition(space):
    space.apply(operator_version({"server": workload("Deployment", "db")}, engine="go"), instance())
    space.wait_ready()
    template = {"metadata": {"annotations": {POD_STATE: HOLD}}}
    space.patch("Deployment", "db", {"spec": {"template": template}})
    space.wait_event("DriftDetected", "Deployment db was edited")
    status = space.wait_status(lambda status: status.condition("Ready").status == "False")
    assert [each.type for each in status.conditions] == ["Ready"]
    space.steer("db", READY)
    wait_drift(space, "Deployment db was edited")
