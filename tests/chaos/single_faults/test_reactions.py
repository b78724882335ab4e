"""One fault at a time, around triggers, `finally` and preemption."""

from contextlib import ExitStack
from functools import partial

import pytest

from kudo_py.api.progress import State
from tests.chaos.faults import hang_up, refusal
from tests.chaos.proxy import Moment
from tests.chaos.single_faults.traps import fault
from tests.support import automation, scripts
from tests.support.cluster import eventually
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    workload,
)


def killing(space, moment, method, resource):
    """Kills the controller at its next such request, in this namespace."""

    def aim(call):
        return (call.method, call.resource) == (method, resource) and space.name in call.path

    async def kill(call):
        space.cluster.controller.kill()
        await hang_up(call)

    return fault(space.cluster, moment, aim, kill)


def runs_of(status):
    return [(run.plan, run.reason or run.status) for run in reversed(status.runs)]


GATE = {"name": "gate", "kind": "Wait"}
GATE["spec"] = {"apiVersion": "v1", "kind": "ConfigMap", "name": "{{ plan }}-may-go-on"}
LOST = {"name": "lost", "when": "not checks.writable", "plan": "mend", "cooldown": "1s"}
MENDED = {"command": "state", "after": "mend", "stdout": {"role": "primary"}, "every": "200ms"}
AROUND_A_STATUS_WRITE = {
    "before-the-status": (Moment.REQUEST, "PATCH", "instances/status"),
    "after-the-status": (Moment.SUCCESS, "PATCH", "instances/status"),
    "after-the-planruns-status": (Moment.SUCCESS, "PATCH", "planruns/status"),
}


def windows(more):
    chosen = AROUND_A_STATUS_WRITE | more
    return pytest.mark.parametrize("window", chosen.values(), ids=list(chosen))


@pytest.mark.parametrize("fate", ["killed", "unanswered"])
def test_a_trigger_fires_once_though_its_plan_run_was_not_recorded(cluster, space, fate):
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    if fate == "killed":
        strike = killing(space, Moment.SUCCESS, "POST", "planruns")
    else:
        strike = fault(cluster, Moment.SUCCESS, lambda call: call.resource == "planruns", hang_up)
    with strike:
        automation.answer(space, MENDED, role="standby")
    if fate == "killed":
        cluster.controller.start()

    space.wait_status(lambda got: len(got.runs) > 1)
    assert runs_of(space.wait_ready())[1:] == [("mend", State.COMPLETE)]
    assert len(space.list("PlanRun")) == scripts.count(space, command="mend") == 1


def test_an_unrecorded_firing_is_withdrawn_if_the_trouble_ends_before_the_restart(cluster, space):
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    with killing(space, Moment.SUCCESS, "POST", "planruns"):
        automation.answer(space, role="standby")
    automation.answer(space, role="primary")
    cluster.controller.start()

    [name] = space.names("PlanRun")
    assert space.wait_plan_run(name).reason == "Withdrawn"
    assert runs_of(space.wait_ready())[1:] == []


@pytest.mark.parametrize(
    "answer", [hang_up, partial(refusal, 502, "BadGateway")], ids=["cut", "502"]
)
def test_no_trigger_fires_because_a_load_balancer_has_no_api_server(cluster, space, answer):
    def is_probe(call):
        return call.method == "CONNECT" and space.name in call.path

    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    with ExitStack() as outage:
        for _ in range(2):
            outage.enter_context(fault(cluster, Moment.REQUEST, is_probe, answer))
        scripts.script(space, {"command": "state", "stdout": {"role": "primary"}})  # It ends.
    automation.answer(space, role="primary")
    eventually(lambda: scripts.running(space, command="state"), "the stream to be open again")

    cluster.settle()
    assert space.names("PlanRun") == set()


def test_no_trigger_fires_because_a_stream_that_works_is_broken_twice(cluster, space):
    """As it is when the API servers are restarted one after another."""
    works = {"command": "state", "stdout": {"role": "primary"}, "every": "200ms"}
    breaks = {"command": "state", "unreachable": "refused", "times": 1}
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    scripts.script(space, breaks, works | {"times": 2}, breaks, works)
    scripts.wait_calls(space, 3, command="state")

    cluster.settle()
    assert space.names("PlanRun") == set()


@windows({"after-its-job": (Moment.SUCCESS, "PATCH", "jobs")})
def test_a_finally_runs_once_after_a_kill_as_its_run_ends(cluster, space, window):
    plans = {
        "deploy": plan("server"),
        "switch": plan("gate", **{"finally": "settle"}),
        "settle": plan("job", "gate", "say"),
    }
    templates = {"server": workload("StatefulSet"), "job": workload("Job", "job")}
    tasks = [GATE, exec_task("say", "say", pod="db-0")]
    space.apply(operator_version(templates, plans, tasks=tasks), instance(), plan_run("switch"))
    space.wait_plan_run(holds=lambda run: "switch-may-go-on" in str(run.status))

    with killing(space, *window):
        space.apply(config_map("switch-may-go-on"))
    jobs = {each["metadata"]["uid"] for each in space.list("Job")}
    space.apply(config_map("settle-may-go-on"))
    cluster.controller.start()

    status = space.wait_status(lambda got: got.run.plan == "settle" and not got.active_run)
    assert runs_of(status)[1:] == [("switch", State.COMPLETE), ("settle", State.COMPLETE)]
    assert space.wait_plan_run().status is State.COMPLETE
    assert jobs <= {space.get("Job", "job")["metadata"]["uid"]}
    assert scripts.count(space, command="say") == 1


@windows({"after-a-job-is-stopped": (Moment.SUCCESS, "DELETE", "jobs")})
def test_a_kill_at_a_preemption_loses_no_run_and_spares_the_shared_one(cluster, space, window):
    plans = {
        "deploy": plan("server", "migrate"),
        "backup": plan("dump", concurrency="shared"),
        "failover": plan("gate", "promote", concurrency="preempt"),
    }
    templates = {
        "server": workload("StatefulSet"),
        "migrate": workload("Job", "migrate", "{{ params.state }}"),
        "dump": workload("Job", "dump", HOLD),
    }
    tasks = [GATE, exec_task("promote", "promote", pod="db-0")]
    space.apply(operator_version(templates, plans, [{"name": "state"}], tasks))
    space.apply(instance(state=READY))
    space.wait_ready()
    space.apply(plan_run("backup", "backup"))
    dump = space.wait_for("Job", "dump")["metadata"]["uid"]
    space.apply(instance(state=HOLD))
    space.wait_message("Job migrate")
    cluster.settle()

    with killing(space, *window):
        space.apply(plan_run("failover"))
    space.apply(config_map("failover-may-go-on"))
    cluster.controller.start()

    assert space.wait_plan_run().status is State.COMPLETE
    space.wait_status(lambda got: len(got.runs) == 5)
    space.steer("dump", READY)
    space.steer("migrate", READY)
    assert space.wait_plan_run("backup").status is State.COMPLETE
    assert runs_of(space.wait_ready())[1:] == [
        ("backup", State.COMPLETE),
        ("deploy", "Preempted"),
        ("failover", State.COMPLETE),
        ("deploy", State.COMPLETE),
    ]
    assert space.get("Job", "dump")["metadata"]["uid"] == dump
    assert scripts.count(space, command="promote") == 1
