"""`finally`, and lists in `onFailure`."""

import json

from tests.support.manifests import (
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    workload,
)
from tests.support.scripts import calls, count, script, wait_calls

TEMPLATES = {"config": config_map(value="{{ params.size }}"), "server": workload("StatefulSet")}
TASKS = [
    exec_task("demote", "demote", "{{ inputs.token | default('') }}", pod="db-0", idempotent=True),
    exec_task("promote", "promote", pod="db-0"),
    exec_task("tell", "tell", "{{ failure.step }}", "{{ failure.reason }}", pod="db-0"),
    exec_task("settle", "settle", stdin="{{ failure | to_json }}", pod="db-0", idempotent=True),
]
TOKEN = [{"name": "token", "secret": True}]
PLANS = {
    "deploy": plan("config", "server"),
    "update": plan("config", "demote", onFailure=["tell", "rollback"], **{"finally": "settle"}),
    "switchover": plan("demote", inputs=TOKEN, **{"finally": "settle"}),
    "handover": plan("demote", "promote", **{"finally": "settle"}),
    "failover": plan("done", concurrency="preempt"),
    "tell": plan("tell"),
    "settle": plan("settle"),
}


def install(space):
    size = [{"name": "size", "value-type": "integer", "default": 1}]
    space.apply(operator_version(TEMPLATES, PLANS, size, TASKS), instance())
    space.wait_ready()


def failures_seen(space):
    return [json.loads(call.stdin) for call in calls(space, command="settle")]


def test_finally_follows_a_cancellation_that_came_while_no_controller_ran(cluster, space):
    script(space, {"command": "demote", "hang": True})
    install(space)
    space.apply(plan_run("switchover"))
    wait_calls(space, 1, command="demote")
    with cluster.controller.down():
        space.delete("PlanRun", "run")
    status = space.wait_status(lambda got: got.run.plan == "settle" and not got.active_run)
    [failure] = failures_seen(space)
    assert (failure["step"], failure["reason"]) == ("demote", "Abandoned")
    assert not any(run.next_follow_up for run in status.runs)


def test_the_on_failure_plans_run_in_order_and_then_finally_across_a_crash(cluster, space, kudo):
    script(
        space,
        {"command": "tell", "hang": True},
        {"command": "demote", "stderr": "no standby", "exitCode": 1},
    )
    install(space)
    space.apply(instance(size=2))
    wait_calls(space, 1, command="tell")
    shown = "\n".join(kudo("plan status --instance db"))
    assert "1. rollback (onFailure of run 2)\n  2. settle (finally of run 2)" in shown
    with cluster.controller.down():
        assert space.status().condition("Stalled") is None
    stalled = space.wait_stalled()
    assert (stalled.reason, space.value()) == ("RolledBack", "1")
    assert 'Then "tell" failed too' in stalled.message
    assert [run.plan for run in space.status().runs[:4]] == ["settle", "rollback", "tell", "update"]
    assert [call.command.split() for call in calls(space, command="tell")] == [
        ["tell", "demote", "CommandFailed"]
    ]
    [failure] = failures_seen(space)
    assert failure["message"].endswith("no standby")


def test_the_failure_holds_no_secret(space):
    script(space, {"command": "demote", "stderr": "bad token hunter2-hunter2", "exitCode": 1})
    install(space)
    space.apply(plan_run("switchover", inputs={"token": "hunter2-hunter2"}))
    wait_calls(space, 1, command="settle")
    space.wait_ready()
    assert "bad token" in failures_seen(space)[0]["message"]
    assert "hunter2" not in json.dumps([failures_seen(space), space.get("Instance")["status"]])


def test_waiting_for_a_plan_includes_its_finally(space, kudo):
    script(space, {"command": "settle", "times": 1, "stderr": "no primary", "exitCode": 1})
    install(space)
    error = kudo.error("plan trigger --instance db --name switchover -p token=x --wait")
    assert 'The `finally` of plan "switchover", "settle", failed' in error
    assert space.wait_stalled().reason == "FinallyFailed"
    kudo("plan retry --instance db --wait")
    space.wait_ready()
    assert failures_seen(space) == [None, None]
    assert count(space, command="demote") == 1


def test_a_retry_repeats_the_steps_that_finally_may_have_undone(space, kudo):
    script(space, {"command": "promote", "times": 1, "stderr": "too far behind", "exitCode": 1})
    install(space)
    assert "too far behind" in kudo.error("plan trigger --instance db --name handover --wait")
    assert count(space, command="settle") == 1
    assert "too far behind" in "\n".join(kudo("plan logs --instance db"))
    assert "It starts from its first step" in "\n".join(kudo("plan retry --instance db --wait"))
    assert count(space, command="demote") == 2


def test_finally_does_not_wait_for_ever_for_a_command_on_a_lost_node(space, kudo, clock):
    script(space, {"command": "promote", "hang": True})
    install(space)
    space.apply(plan_run("handover"))
    wait_calls(space, 1, command="promote")
    space.apply(plan_run("failover", "failover"))
    space.wait_message("of an interrupted run, is still running")
    assert count(space, command="settle") == 0
    clock.advance(minutes=1)
    wait_calls(space, 1, command="settle")
    space.wait_ready()
    assert 'Plan "failover" has run since run 2' in kudo.error("plan retry --instance db")
