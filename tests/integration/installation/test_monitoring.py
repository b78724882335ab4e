"""The alerts, the dashboard and the manual name only what a running controller reports."""

import json
import re
import socket
import subprocess
import sys
from collections import defaultdict
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from kudo_py import kyaml
from kudo_py.engine.status.instance_metrics import GAUGES
from tests.support.cluster import PATIENCE
from tests.support.manifests import config_map, instance, operator_version, plan
from tests.support.paths import REPOSITORY

MANUAL = REPOSITORY / "docs/administration/monitoring.md"
METRIC = r"\b(?:kudo|process)_\w+"
ADDED_BY_PROMETHEUS = {"job", "pod"}


@pytest.fixture(scope="module")
def reported(plane, kubectl):
    """The values of each label of each metric, after a good run, a refused one and a late one."""
    kubectl("apply -f crds/")
    kubectl("wait --for condition=Established -f crds/")
    probing = {
        "probes": [{"name": "state", "selector": {}, "command": ["ask"]}],
        "checks": [{"name": "no-pods", "ok": "probes.state == {}"}],
    }
    for name, object_name in (("good", "fine"), ("bad", "Not_A_Name")):
        version = operator_version({"map": config_map(object_name)}, version=name, **probing)
        kubectl.create(version, instance(name, version=name))
    late = instance("late", version="late")
    late["spec"]["schedules"] = [{"name": "typo", "plan": "deploy", "cron": "daily"}]
    plans = {"deploy": plan("never", timeout="10ms")}
    kubectl.create(operator_version(plans=plans, version="late"), late)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-m", "kudo_py", "controller", "--kubeconfig", plane.kubeconfig]
    with subprocess.Popen([*command, "--leader-elect", "--http-address", address]) as controller:
        try:
            kubectl(f"wait instance/good --for condition=Ready --timeout {PATIENCE}s")
            kubectl(
                f"wait instance/bad instance/late --for condition=Stalled --timeout {PATIENCE}s"
            )
            kubectl.create(instance("last", version="absent"))
            kubectl(f"wait instance/last --for condition=Reconciling --timeout {PATIENCE}s")
            # test_alerts.py shows that a controller reports these, with these labels.
            named = ("instance_namespace", "instance_name")
            return scrape(address) | {
                each.name: dict.fromkeys(named + each.labels) for each in GAUGES
            }
        finally:
            controller.kill()


def scrape(address):
    connection = HTTPConnection(address, timeout=PATIENCE)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    metrics = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = metrics.setdefault(sample.name, defaultdict(set))
            for label, value in sample.labels.items():
                labels[label].add(value)
            if sample.name == "kudo_instance_conditions":
                assert sample.value == (sample.labels["condition"] == "ScheduleBlocked")
    return metrics


@pytest.fixture(scope="module")
def add_on(kubectl):
    built = kyaml.load_all(kubectl("kustomize deploy/monitoring"), source="kustomize")
    return {each["kind"]: each for each in built}


def rules_of(add_on):
    return [rule for group in add_on["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]]


def check_query(query, text_beside_it, reported):
    metrics = set(re.findall(METRIC, query))
    assert metrics, query
    assert metrics <= reported.keys(), query
    named = {
        *re.findall(r'(\w+)(?:=|!=|=~|!~)"', query),
        *re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))),
        *re.findall(r"\{\{ ?(?:\$labels\.)?(\w+) ?\}\}", text_beside_it),
    }
    assert named <= ADDED_BY_PROMETHEUS.union(*(reported[each] for each in metrics)), query
    states = re.findall(r'kudo_instance\w+\{state="(.*?)"', query)
    assert set(states) <= reported["kudo_instances"]["state"]
    results = "|".join(re.findall(r'result=~?"(.*?)"', query))
    assert set(re.findall(r"\w+", results)) <= reported["kudo_plan_runs_total"]["result"]
    conditions = set(re.findall(r'condition="(.*?)"', query))
    assert conditions <= reported["kudo_instance_conditions"]["condition"]


def test_the_alerts(add_on, reported):
    assert rules_of(add_on)
    for rule in rules_of(add_on):
        check_query(rule["expr"], json.dumps([rule["labels"], rule["annotations"]]), reported)
        assert f"`{rule['alert']}`" in MANUAL.read_text()


def test_the_dashboard(add_on, reported):
    panels = json.loads(add_on["ConfigMap"]["data"]["kudo.json"])["panels"]
    targets = [target for panel in panels for target in panel["targets"]]
    assert targets
    for target in targets:
        check_query(target["expr"], target.get("legendFormat", ""), reported)


def test_the_manual_lists_our_metrics_with_their_labels(reported):
    rows = re.findall(r"^\| `(kudo_\w+)` \| \w+ \|(.*?)\|", MANUAL.read_text(), re.MULTILINE)
    implied = {each.name: " instance_namespace instance_name" for each in GAUGES}
    assert {
        name: set(re.findall(r"\w+", labels + implied.get(name, ""))) for name, labels in rows
    } == {
        re.sub("_(bucket|count|sum)$", "", name): labels.keys() - {"le"}
        for name, labels in reported.items()
        if name.startswith("kudo_") and not name.endswith("_created")
    }


def test_the_service_monitor_finds_the_service_that_gives_the_job_its_name(add_on, kubectl):
    built = kyaml.load_all(kubectl("kustomize deploy/"), source="kustomize")
    [service] = (each for each in built if each["kind"] == "Service")
    monitor = add_on["ServiceMonitor"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]
    jobs = re.findall(r"job=~\\*\"([\w-]+)", json.dumps(add_on))
    assert set(jobs) == {service["metadata"]["name"]}
