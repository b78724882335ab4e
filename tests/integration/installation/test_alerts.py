"""Prometheus' own `promtool` evaluates the alerts on what a running controller reports."""

import json
import subprocess
from datetime import timedelta
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.engine.base.limits import MAX_HISTORY
from kudo_py.engine.base.times import parse_time
from kudo_py.engine.status.instance_metrics import GAUGES
from tests.support.cluster import PATIENCE, Clock, Cluster, eventually
from tests.support.manifests import dummy, instance, operator_version, plan, plan_run, step
from tests.support.paths import REPOSITORY
from tests.support.servers import debian
from tests.support.servers.installed import free_port

PLANS = {
    "deploy": plan("done"),
    "update": plan(step("done", approval=True)),
    "backup": plan("doomed"),
    "report": plan("done"),
    "slow": plan("never"),
    "slow-shared": plan("never", concurrency="shared"),
    "restore": plan(step("done", approval=True)),
}
FIELDS = {"parameters": [{"name": "a"}], "tasks": [dummy("doomed", wantErr=True, fatal=True)]}
SICK = {
    "checks": [{"name": "writable", "ok": "false", "message": "No primary."}],
    "triggers": [
        {"name": "lost", "when": "not checks.writable", "plan": "report"}
        | {"cooldown": "1s", "limit": 1}
    ],
}
TARGET = {"job": "kudo-controller", "namespace": "kudo-system", "instance": "192.0.2.1:8080"}
"""The labels that Prometheus gives every series of the controller, with `pod`."""
AFTER_80_MINUTES = {
    ("KudoPlanFailed", "asked", "backup"),
    ("KudoPlanFailed", "failing", "backup"),
    ("KudoScheduleOverdue", "failing", "backup"),
    ("KudoScheduleBlocked", "typo", "daily"),
    ("KudoRunHanging", "hung", "slow"),
    ("KudoRunHanging", "hung", "slow-shared"),
    ("KudoCheckFailed", "sick", "writable"),
    ("KudoTriggerBlocked", "sick", "lost"),
    ("KudoInstanceStalled", "sick", ""),
}


@pytest.fixture(scope="module")
def cluster(plane, kubectl):
    kubectl("apply -f crds/")
    kubectl("wait --for condition=Established -f crds/")
    running = Cluster(plane)
    running.address = f"127.0.0.1:{free_port()}"
    running.controller.flags = "--http-address", running.address
    running.clock = Clock(running.controller, plane.directory / "clock")
    with running:
        yield running


@pytest.fixture(scope="module")
def fleet(cluster):
    """A namespace with an Instance in each kind of trouble, and some that only seem to be."""
    space, clock = cluster.space(), cluster.clock
    cron = f"0 {(clock.now().hour + 12) % 24} * * *"
    space.apply(operator_version(plans=PLANS, **FIELDS))
    space.apply(operator_version(plans=PLANS, version="sick", **FIELDS, **SICK))
    daily = {"failing": "backup", "fine": "report", "typo": "bakup"}
    for name in ("idle", "asked", "hung", "unapproved", "suspended", "updating", *daily):
        body = instance(name)
        if name in daily:
            body["spec"]["schedules"] = [{"name": "daily", "plan": daily[name], "cron": cron}]
        space.apply(body)
        space.wait_ready(name)
    space.apply(instance("sick", "sick"), instance("updating", a="1"), instance("lost", "absent"))

    def ask(name, plan_name, number=0):
        space.create(plan_run(plan_name, f"{name}-{plan_name}-{number}", name))
        return f"{name}-{plan_name}-{number}"

    space.wait_status(lambda got: got.triggers["lost"].exhausted if got.triggers else 0, "sick")
    for name, plan_name in (("hung", "slow"), ("hung", "slow-shared"), ("suspended", "slow")):
        ask(name, plan_name)
        space.wait_status(lambda got, wanted=plan_name: got.runs[0].plan == wanted, name)
    ask("unapproved", "restore")
    space.patch("Instance", "suspended", {"spec": {"suspend": True}})
    for _ in range(2):
        clock.advance_to(parse_time(space.status("failing").schedules[0].next_at))
        for name in ("failing", "fine"):
            status = space.wait_status(
                lambda got: parse_time(got.schedules[0].next_at) > clock.now(), name
            )
            space.wait_for("PlanRun", status.schedules[0].last_plan_run, has_ended)
    space.wait_for("PlanRun", ask("asked", "backup"), has_ended)
    for number in range(MAX_HISTORY + 1):
        space.wait_for("PlanRun", ask("asked", "report", number), has_ended)
    assert "backup" not in {run.plan for run in space.status("asked").runs}
    cluster.settle()
    return space


def has_ended(body):
    return "finishedAt" in body.get("status", {})


def scrape(space):
    """The samples that name an Instance of this namespace."""
    connection = HTTPConnection(space.cluster.address, timeout=PATIENCE)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    return [
        sample
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.labels.get("instance_namespace") == space.name
    ]


def names_in(samples):
    return {each.labels["instance_name"] for each in samples}


def check_alerts(folder, space, scrapes, expected):
    """A scrape is a pod, its first minute, its minutes and its samples. `expected` is by minute."""
    manifest = (REPOSITORY / "deploy/monitoring/alerts.yaml").read_text()
    (rules,) = kyaml.load_all(manifest, source="alerts.yaml")
    (folder / "rules.json").write_text(json.dumps(rules["spec"]))
    series = [
        {
            "series": selector(each.name, each.labels | TARGET | {"pod": pod}),
            "values": " ".join(["_"] * first + [f"{each.value:.0f}"] * minutes + ["stale"]),
        }
        for pod, first, minutes, samples in scrapes
        for each in samples
    ]
    # `subject` is the plan, or else the schedule, check or trigger.
    query = f'ALERTS{{alertstate="firing", namespace="{space.name}"}}'
    for label in ("trigger", "check", "schedule", "plan"):
        query = f'label_replace({query}, "subject", "$1", "{label}", "(.+)")'
    keys = "alertname", "instance_name", "subject"
    checks = [
        {
            "expr": f"count by ({', '.join(keys)}) ({query})",
            "eval_time": f"{minute}m",
            "exp_samples": [
                {"labels": selector("", dict(zip(keys, each, strict=True))), "value": 1}
                for each in alerts
            ],
        }
        for minute, alerts in expected.items()
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (folder / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    command = [debian.program("prometheus", "promtool"), "test", "rules", "test.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr


def selector(name, labels):
    pairs = ", ".join(f"{key}={json.dumps(value)}" for key, value in labels.items() if value)
    return f"{name}{{{pairs}}}"


def test_the_alerts_name_each_instance_in_trouble_across_a_change_of_leader(
    cluster, fleet, tmp_path
):
    before = scrape(fleet)
    reported = {each.name: set(each.labels) for each in before}
    for gauge in GAUGES:
        assert reported[gauge.name] == {"instance_namespace", "instance_name", *gauge.labels}
    assert "idle" not in names_in(before)
    assert [each.name for each in before if each.labels["instance_name"] == "fine"] == [
        "kudo_schedule_last_success_timestamp_seconds"
    ]

    with cluster.controller.down():
        pass
    cluster.settle()
    after = scrape(fleet)
    assert sorted(map(str, after)) == sorted(map(str, before))

    # No leader reports in minute 30, and all is well from minute 90.
    early = {each for each in AFTER_80_MINUTES if each[0] != "KudoRunHanging"}
    in_the_gap = {each for each in early if each[0] != "KudoInstanceStalled"}
    expected = {30: in_the_gap, 55: early, 80: AFTER_80_MINUTES, 95: set()}
    check_alerts(tmp_path, fleet, [("a", 0, 30, before), ("b", 31, 59, after)], expected)


def test_an_update_that_waits_for_approval_is_not_stuck(fleet, tmp_path):
    names = {"updating", "lost"}
    samples = [each for each in scrape(fleet) if each.labels["instance_name"] in names]
    assert names_in(each for each in samples if each.labels["state"] == "reconciling") == names
    expected = {65: {("KudoInstanceStuck", "lost", "")}}
    check_alerts(tmp_path, fleet, [("a", 0, 70, samples)], expected)


def test_a_run_does_not_hang_for_the_time_that_it_was_suspended(cluster, fleet, tmp_path):
    def its_own():
        return [each for each in scrape(fleet) if each.labels["instance_name"] == "suspended"]

    paused = its_own()
    fleet.patch("Instance", "suspended", {"spec": {"suspend": False}})
    cluster.settle()
    expected = {150: set(), 185: {("KudoRunHanging", "suspended", "slow")}}
    check_alerts(tmp_path, fleet, [("a", 0, 120, paused), ("a", 120, 70, its_own())], expected)


def test_series_go_with_their_instance_or_its_shard_and_a_failure_after_a_day(cluster, fleet):
    assert {"fine", "typo", "asked"} <= names_in(scrape(fleet))
    fleet.delete("Instance", "fine")
    labels = {well_known.SHARD_KEY: "other", well_known.SHARD_HOLDER: "other"}
    fleet.patch("Instance", "typo", {"metadata": {"labels": labels}})
    eventually(lambda: not names_in(scrape(fleet)) & {"fine", "typo"}, "the series to go")
    cluster.clock.advance_to(cluster.clock.now() + timedelta(days=1, minutes=1))
    assert "asked" not in names_in(scrape(fleet))
