"""Shared and preempting runs, runs that let others pass, and stuck runs."""

import pytest

from kudo_py.api.progress import State
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)
from tests.support.scripts import count, script, wait_calls

PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 1},
    {"name": "node", "default": "any"},
]
# No node has this label, so the Job's pod stays unschedulable.
NODE = "{% if params.node != 'any' %}nodeSelector: {pool: {{ params.node }}}{% endif %}"
TEMPLATES = {
    "config": config_map(value="{{ params.size }}"),
    "server": workload("StatefulSet"),
    "dump": workload("Job", "dump", HOLD),
    "migrate": workload("Job", "migrate", HOLD),
    "picky": workload("Job", "picky", pod_spec=f"{NODE}\n"),
    "note": config_map("note", "{{ params.size }} in run {{ run }}"),
    "member": "{apiVersion: v1, kind: Pod, metadata: {name: db-0}}",
}
TASKS = [exec_task(name, name, pod="db-0") for name in ("promote", "drain", "snapshot")]
PLANS = {
    "deploy": plan("config", "server"),
    "update": plan("config"),
    "backup": plan("dump", concurrency="shared"),
    "failover": plan("promote", concurrency="preempt"),
    "restore": plan(step("note", approval=True)),
    "report": plan("done"),
}


def install(space, *schedules, parameters=None, outputs=(), **plans):
    manifest = instance(**parameters or {})
    manifest["spec"]["schedules"] = schedules
    version = operator_version(TEMPLATES, PLANS | plans, PARAMETERS, TASKS, outputs=outputs)
    space.apply(version, manifest)
    space.wait_ready()


def edit(space, **parameters):
    space.patch("Instance", "db", {"spec": {"parameters": parameters}})


def ended(space, name):
    status = space.wait_plan_run(name)
    return status.status, status.reason


def test_a_shared_run_holds_nothing_up_and_outlives_a_crash(cluster, space, kudo):
    install(space, outputs=[{"name": "size", "value": "{{ params.size }}"}])
    space.apply(plan_run("backup", "first"), plan_run("backup", "second"))
    job = space.wait_for("Job", "dump")["metadata"]["uid"]
    assert 'behind PlanRun "first"' in space.wait_reason("Queued", "second").message
    edit(space, size=2)
    space.apply(plan_run("report", "report"), plan_run("restore", "restore"))
    assert ended(space, "report") == (State.COMPLETE, "")
    space.wait_reason("AwaitingApproval", "restore")
    assert space.value() == "2"

    shown = "\n".join(kudo("plan status --instance db"))
    assert "Plan backup (serial strategy) [IN_PROGRESS]" in shown
    assert "Plan restore (serial strategy) [IN_PROGRESS]" in shown
    assert "Several runs are under way" in kudo.error("plan cancel --instance db")
    with cluster.controller.down():
        space.delete("PlanRun", "second")
        space.steer("dump", READY)
    assert ended(space, "first") == (State.COMPLETE, "")
    assert space.get("Job", "dump")["metadata"]["uid"] == job
    assert space.status().outputs == {"size": 2}
    space.wait_event("PlanFinished", "plan backup")


def test_cancelling_a_shared_run_stops_its_job_and_no_other(space, kudo):
    install(space, update=plan("migrate"))
    edit(space, size=2)
    space.apply(plan_run("backup"))
    space.wait_for("Job", "dump")
    kudo("plan cancel --instance db --run run")
    assert space.names("Job") == {"migrate"}
    space.steer("migrate", READY)
    assert space.wait_ready().completed.parameters["size"] == 2


@pytest.mark.parametrize("task", ["config", "delete-config", "delete-member"])
def test_a_shared_run_may_not_change_what_the_spec_manages(space, task):
    install(space, backup=plan(task, concurrency="shared"))
    before = space.get("ConfigMap"), space.get("Pod", "db-0")["metadata"]["uid"]
    space.apply(plan_run("backup"))
    assert ended(space, "run") == (State.FATAL_ERROR, "NotAllowedWhenShared")
    assert (space.get("ConfigMap"), space.get("Pod", "db-0")["metadata"]["uid"]) == before


def test_a_run_does_not_replace_the_job_of_another(space):
    install(space, update=plan("dump"))
    space.apply(plan_run("backup"))
    job = space.wait_for("Job", "dump")["metadata"]["uid"]
    edit(space, size=2)
    space.wait_message('Job dump is in use by run 2 of plan "backup"')
    space.steer("dump", READY)
    assert ended(space, "run") == (State.COMPLETE, "")
    space.wait_for("Job", "dump", lambda body: body["metadata"]["uid"] != job)


def test_a_preempting_run_waits_for_no_job_or_command_and_the_update_resumes(cluster, space):
    script(space, {"command": "drain", "hang": True})
    install(space, update=plan("config", ["migrate", "drain"]))
    edit(space, size=2)
    wait_calls(space, 1, command="drain")
    # Its pod cannot go, as on a node that is lost.
    pod = space.wait_for("Pod", "", lambda body: "migrate" in body["metadata"]["name"])["metadata"]
    space.patch("Pod", pod["name"], {"metadata": {"finalizers": ["example.com/hold"]}})
    space.apply(plan_run("failover"))
    assert ended(space, "run") == (State.COMPLETE, "")
    status = space.wait_message("is still running")
    assert [(run.plan, run.reason) for run in status.runs[:3]] == [
        ("update", ""),
        ("failover", ""),
        ("update", "Preempted"),
    ]
    assert (count(space, command="drain"), status.condition("Stalled")) == (1, None)

    with cluster.controller.down():
        script(space)
        space.patch("Pod", pod["name"], {"metadata": {"finalizers": None}})
        space.wait_gone("Job", "migrate")
    space.steer("migrate", READY)
    assert space.wait_ready().completed.parameters["size"] == 2
    assert count(space, command="promote") == 1


def test_an_unapproved_run_lets_others_pass_and_then_runs_at_the_new_spec(cluster, space, kudo):
    install(space)
    space.apply(plan_run("restore", "a"), plan_run("report", "b"), plan_run("restore", "c"))
    assert ended(space, "b") == (State.COMPLETE, "")
    edit(space, size=2)
    space.wait_status(lambda status: status.completed.parameters["size"] == 2)
    with cluster.controller.down():
        assert space.wait_reason("AwaitingApproval", "a").run == 2
        assert 'behind PlanRun "a"' in space.wait_reason("Queued", "c").message
        kudo("plan approve --instance db")
    assert ended(space, "a") == (State.COMPLETE, "")
    assert space.value("note") == "2 in run 5"
    space.wait_reason("AwaitingApproval", "c")


def test_the_fix_of_a_stuck_requested_run_does_not_wait_behind_it(space, clock, kudo):
    install(space, parameters={"node": "typo"}, report=plan("picky"))
    space.apply(plan_run("report", "stuck"))
    space.wait_status(lambda status: status.run.stuck_since)
    edit(space, node="any")
    space.wait_message('Plan "update" waits its turn')
    space.apply(plan_run("report", "mended"))
    assert 'behind plan "update"' in space.wait_reason("Queued", "mended").message
    shown = "\n".join(kudo("plan status --instance db"))
    assert "1. update (for the spec)\n  2. report (PlanRun mended)" in shown
    assert 'Plan "report" is stuck, and gives way to the newer spec at' in shown
    clock.advance(minutes=5)
    assert ended(space, "stuck") == (State.FATAL_ERROR, "Superseded")
    assert ended(space, "mended") == (State.COMPLETE, "")


def test_a_scheduled_run_that_hangs_does_not_stop_the_later_ones(space, clock):
    script(space, {"command": "snapshot", "times": 1, "hang": True})
    schedule = {"name": "nightly", "plan": "backup", "cron": "@hourly"}
    install(space, schedule, backup=plan("snapshot", concurrency="shared"))
    clock.advance(hours=1)
    wait_calls(space, 1, command="snapshot")
    first = space.wait_status(lambda status: status.shared_runs).shared_runs[0].plan_run
    clock.advance(hours=1)
    assert "has not ended" in space.wait_event("ScheduleSkipped")["message"]
    clock.advance(hours=26)
    assert ended(space, first) == (State.FATAL_ERROR, "DeadlineExceeded")
    second = space.status().schedules[0].last_plan_run
    assert ended(space, second) == (State.COMPLETE, "")
