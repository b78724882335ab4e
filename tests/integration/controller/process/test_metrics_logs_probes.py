"""Metrics, logs and probes."""

import json

from tests.support.manifests import config_map, dummy, instance, operator_version, plan


def test_metrics_follow_the_runs_and_name_only_what_is_not_ready(space, replica):
    plans = {"deploy": plan("c"), "update": plan("doomed")}
    tasks = [dummy("doomed", wantErr=True, fatal=True)]
    package = operator_version({"c": config_map()}, plans, [{"name": "a"}], tasks)
    package["spec"]["operator"]["name"] = space.name
    space.apply(package, instance("good"), instance("bad"))
    space.wait_ready("good")
    space.wait_ready("bad")
    space.apply(instance("bad", a="1"))
    space.wait_event("DummyTaskError")

    def runs(name, **labels):
        return replica.metric(name, operator=space.name, **labels)

    assert runs("kudo_plan_runs_total", plan="deploy", result="complete") == 2
    assert runs("kudo_plan_runs_total", plan="update", result="failed") == 1
    assert runs("kudo_plan_duration_seconds_count") == 3
    assert replica.metric("kudo_instances", state="ready") >= 1
    assert replica.metric("kudo_api_requests_total", method="PATCH", code="201") >= 2
    assert replica.metric("kudo_leader") == 1
    [named] = [
        line
        for line in replica.fetch("/metrics")[1].splitlines()
        if f'space="{space.name}"' in line
    ]
    assert 'instance_name="bad"' in named
    assert 'reason="PlanInFatalError",state="stalled"} 1' in named

    space.delete("Instance", "bad")
    space.cluster.settle()
    assert replica.metric("kudo_instance_not_ready", instance_namespace=space.name) is None


def test_each_log_line_is_json_and_says_what_it_is_about(space, replica):
    space.apply(operator_version(), instance())
    line = json.loads(replica.wait_line(f"{space.name}/db"))
    assert line.pop("time").endswith("Z")
    assert line == {
        "level": "info",
        "message": "Execution of plan deploy started",
        "instance": f"{space.name}/db",
        "plan": "deploy",
        "run": 1,
    }
    assert all(json.loads(each)["message"] for each in replica.log)


def test_a_working_controller_is_live_and_ready(replica):
    assert replica.fetch("/healthz") == replica.fetch("/readyz") == (200, "ok\n")
