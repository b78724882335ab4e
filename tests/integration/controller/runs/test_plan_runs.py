"""PlanRuns: one request, run once, in line."""

import json

import pytest

from kudo_py.api.progress import State
from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)

INPUTS = [
    {"name": "label", "required": True},
    {"name": "copies", "value-type": "integer", "default": 1},
]
TEMPLATES = {
    "app": config_map(value="{{ params.size }}"),
    "receipt": config_map("{{ inputs.label }}", "{{ inputs.copies + params.size }} in {{ run }}"),
    "held": workload("Job", "held", HOLD, spec="backoffLimit: 0"),
    "job": workload("Job", "job-{{ run }}"),
    "restored": config_map("restored"),
}
PLANS = {
    "deploy": plan("app"),
    "backup": plan("receipt", inputs=INPUTS),
    "slow": plan("held"),
    "job": plan("job"),
    "quick": plan("done"),
    "restore": plan("done", step("restored", approval=True)),
    "steps": plan("receipt", "held", "restored", inputs=INPUTS),
}
SIZE = [{"name": "size", "value-type": "integer", "default": 1}]


@pytest.fixture
def db(space):
    space.apply(operator_version(TEMPLATES, PLANS, SIZE), instance())
    space.wait_ready()
    return space


def conditions(status):
    return {each.type: each.status for each in status.conditions}


def test_it_runs_once_with_typed_inputs_and_belongs_to_its_instance(cluster, db):
    request = plan_run("backup", inputs={"label": "monday", "copies": "2"})
    db.apply(request)
    status = db.wait_plan_run()
    assert (status.status, conditions(status)) == (State.COMPLETE, {"Ready": "True"})
    assert status.phases[0].steps[0].status is State.COMPLETE
    assert db.value("monday") == "3 in 2"
    with cluster.controller.down():
        db.apply(request)
    cluster.settle()
    assert db.status().run.number == 2
    assert db.get("Instance")["metadata"]["generation"] == 1
    db.delete()
    db.wait_gone("PlanRun", "run")


def test_what_it_asks_for_cannot_be_edited(db):
    db.apply(plan_run("backup", inputs={"label": "a"}))
    for change in ({"plan": "slow"}, {"inputs": {"label": "b"}}, {"inputs": None}):
        patch = ("--type=merge", "-p", json.dumps({"spec": change}))
        assert "runs once" in db.kubectl("patch", "planrun", "run", *patch, check=False).stderr


def test_they_run_in_order_and_bad_ones_leave_the_line_moving(cluster, db):
    requests = {
        "a": plan_run("slow", "a"),
        "b": plan_run("bakup", "b"),
        "c": plan_run("backup", "c"),
        "d": plan_run("backup", "d", inputs={"label": "x", "copies": "many", "lable": 1}),
        "e": plan_run("quick", "e", cancel=True),
        "f": plan_run("backup", "f", inputs={"label": "last"}),
    }
    with cluster.controller.down():
        db.apply(*requests.values())
    assert conditions(db.wait_reason("Queued", "f")) == {"Ready": "Unknown", "Reconciling": "True"}
    db.steer("held", READY)
    ended = {name: db.wait_plan_run(name) for name in requests}
    assert [each.run for each in ended.values()] == [2, 3, 4, 5, 0, 6]
    assert 'Did you mean "backup"' in ended["b"].message
    assert 'Input "label" of plan "backup" is required' in ended["c"].message
    assert "must be an integer" in ended["d"].message
    assert 'no input "lable"' in ended["d"].message
    assert ended["e"].reason == "Cancelled"
    assert conditions(ended["b"]) == {"Ready": "False", "Stalled": "True"}
    assert ended["f"].status is State.COMPLETE
    db.wait_ready()


def test_it_waits_for_a_missing_instance(space):
    space.apply(plan_run("quick"))
    assert 'Instance "db" to be created' in space.wait_reason("InstanceNotFound").message
    space.apply(instance())
    assert "OperatorVersion" in space.wait_reason("InstanceNotReady").message
    space.apply(operator_version(TEMPLATES, PLANS, SIZE))
    assert space.wait_plan_run().run == 2


def test_it_has_its_owner_before_it_has_a_status(cluster, db):
    db.apply(plan_run("slow"))
    db.wait_for("Job", "held")
    cluster.settle()
    writes = [each for each in cluster.requests(db.name) if each.startswith("patch planruns")]
    assert writes[:2] == ["patch planruns", "patch planruns/status"]


@pytest.mark.parametrize("how", ["cancel", "delete"])
def test_stopping_it_stops_its_job(db, how):
    db.apply(plan_run("slow"))
    db.wait_for("Job", "held")
    if how == "cancel":
        db.patch("PlanRun", "run", {"spec": {"cancel": True}})
        assert db.wait_plan_run().reason == "Cancelled"
    else:
        db.delete("PlanRun", "run")
    db.wait_gone("Job", "held")
    assert db.wait_ready().run.reason == "Cancelled"


def test_a_new_spec_waits_and_an_edited_package_does_not_reach_it(cluster, db):
    db.apply(plan_run("steps", inputs={"label": "first"}))
    db.wait_for("Job", "held")
    edited = TEMPLATES | {"restored": config_map("restored", "edited")}
    with cluster.controller.down():
        db.apply(operator_version(edited, PLANS, SIZE), instance(size=5))
    db.wait_message("waits its turn")
    db.steer("held", READY)
    assert db.wait_plan_run().status is State.COMPLETE
    db.wait_value("5")
    assert db.value("restored") == "x"


def test_a_typo_in_the_spec_does_not_stop_a_backup(db):
    db.apply(instance(size="big"))
    db.wait_stalled()
    db.apply(plan_run("backup", inputs={"label": "safe"}))
    assert db.wait_plan_run().status is State.COMPLETE
    assert db.value("safe") == "2 in 2"


def test_an_approval_counts_only_for_this_instance(cluster, db):
    db.apply(plan_run("restore", approved=["restored"], instanceUID="of-an-earlier-one"))
    db.wait_reason("AwaitingApproval")
    cluster.settle()
    assert not db.get("ConfigMap", "restored")
    db.patch("PlanRun", "run", {"spec": {"instanceUID": db.get("Instance")["metadata"]["uid"]}})
    assert db.wait_plan_run().status is State.COMPLETE
    assert db.get("ConfigMap", "restored")


def test_a_retry_goes_on_from_the_failed_step_with_the_same_inputs(db):
    db.apply(plan_run("steps", inputs={"label": "kept"}))
    db.steer("held", FAIL)
    assert db.wait_plan_run().status is State.FATAL_ERROR
    db.apply(plan_run("steps", "again", retryOf=db.get("PlanRun", "run")["metadata"]["uid"]))
    db.steer("held", READY)
    assert db.wait_plan_run("again").status is State.COMPLETE
    assert db.value("kept") == "2 in 2"
    assert db.status().run.inputs == {"label": "kept", "copies": 1}
    db.apply(plan_run("steps", "stale", retryOf=db.get("PlanRun", "run")["metadata"]["uid"]))
    assert "has run again since" in db.wait_plan_run("stale").message


def test_old_ones_go_with_their_jobs_but_not_those_that_git_holds(db):
    db.apply(plan_run("quick", "from-git"))
    db.wait_plan_run("from-git")

    def generated(plan_name):
        return db.create(plan_run(plan_name) | {"metadata": {"generateName": "typed-"}})

    oldest = generated("job")["metadata"]["name"]
    db.wait_plan_run(oldest)
    assert db.get("Job", "job-3")
    for _ in range(20):
        generated("quick")
    db.wait_gone("PlanRun", oldest)
    db.wait_gone("Job", "job-3")
    assert "from-git" in db.names("PlanRun")
    assert len(db.names("PlanRun")) == 21


def test_a_suspended_instance_runs_nothing_until_resumed(cluster, db):
    db.patch("Instance", "db", {"spec": {"suspend": True, "parameters": {"size": 2}}})
    db.apply(plan_run("quick"))
    db.wait_reason("Suspended")
    db.delete("ConfigMap")
    cluster.settle()
    status = db.status()
    assert (status.run.number, status.condition("Suspended").status) == (1, "True")
    assert not db.get("ConfigMap")
    db.patch("Instance", "db", {"spec": {"suspend": False}})
    assert db.wait_plan_run().run == 3
    assert db.value() == "2"
    assert not db.wait_ready().condition("Suspended")


def test_a_plan_whose_name_is_too_long_to_record_is_refused(space):
    name = "p" * 201
    space.apply(operator_version({}, {"deploy": plan("done"), name: plan("done")}), instance())
    space.wait_ready()
    space.apply(plan_run(name))
    refused = space.wait_for("PlanRun", "run", lambda body: "FATAL_ERROR" in str(body))
    assert "has a name of over 200 characters" in refused["status"]["message"]
