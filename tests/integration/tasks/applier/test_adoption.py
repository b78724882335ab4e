"""The fields of whoever deployed an object before it was adopted."""

import json

import pytest

from kudo_py.api.well_known import ADOPT, FIELD_MANAGER
from kudo_py.sandbox.volumes import DEFAULT_CLASS
from tests.support.manifests import resource
from tests.support.objects import deployment, main_of, pod_of, service, variables

HELM = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")
OLD = (deployment(main=variables(KEEP="1", OLD="1", LATER="1"), replicas=2), service())


def deploy(space, command, *objects):
    for body in objects:
        release = dict(zip(HELM, ("db", space.name), strict=True))
        notes = release if "helm" in command else {}
        body = body | {"metadata": body["metadata"] | {"annotations": notes}}
        space.kubectl(*command.split(), "-f", "-", text=json.dumps(body))
        space.annotate(body["kind"], body["metadata"]["name"], ADOPT, "true")


def names(app):
    return [each["name"] for each in main_of(app.live(OLD[0]))["env"]]


@pytest.mark.parametrize(
    "command",
    [
        "apply",
        "apply --server-side",
        "create --field-manager=helm",
        "apply --server-side --field-manager=helm",
        "create --field-manager=a-script",
    ],
)
def test_the_deployers_fields_become_ours_and_nobody_elses(app, command):
    deploy(app.space, command, *OLD)
    app.space.kubectl("set", "env", "deployment/db", "INJECTED=1", "--field-manager=injector")
    address = app.live(service())["spec"]["clusterIP"]
    new = (
        deployment(main=variables(KEEP="1", LATER="1")),
        service(ports=[{"name": "http", "port": 81}]),
    )
    assert "- name: OLD\n" in app.preview(*new)
    assert "OLD" in names(app)
    app.deploy(*new)
    assert names(app) == ["KEEP", "LATER", "INJECTED"]
    workload, front = map(app.live, new)
    assert workload["spec"]["replicas"] == 2
    assert [each["port"] for each in front["spec"]["ports"]] == [81]
    assert front["spec"]["clusterIP"] == address
    assert not front["metadata"]["annotations"].keys() & HELM
    assert {each["manager"] for each in front["metadata"]["managedFields"]} == {
        FIELD_MANAGER,
        "kudo",
    }
    app.deploy(deployment(main=variables(KEEP="1")))
    assert names(app) == ["KEEP", "INJECTED"]
    assert app.drift() == []


def test_adoption_keeps_what_cannot_be_made_again(app):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = resource("PersistentVolumeClaim", "db", "v1", spec=spec)
    secret = resource("Secret", "db", "v1", data={"password": "YQ==", "old": "YQ=="})
    class_name = DEFAULT_CLASS["metadata"]["name"]
    deploy(app.space, "apply", claim | {"spec": spec | {"storageClassName": class_name}}, secret)
    app.deploy(claim, secret | {"data": {"password": ""}})
    assert app.live(claim)["spec"]["storageClassName"] == class_name
    assert app.live(secret)["data"] == {"password": "YQ=="}


@pytest.mark.parametrize("command", ["apply", "apply --server-side"])
def test_a_plan_heals_an_object_that_still_has_its_deployer(app, command):
    deploy(app.space, command, OLD[0])
    entries = app.live(OLD[0])["metadata"]["managedFields"]
    [deployer] = [each for each in entries if each["manager"].startswith("kubectl")]
    app.deploy(OLD[0])
    entries = app.live(OLD[0])["metadata"]["managedFields"]
    app.space.patch("Deployment", "db", {"metadata": {"managedFields": [*entries, deployer]}})
    app.deploy(deployment(main=variables(KEEP="1")))
    assert names(app) == ["KEEP"]


def test_what_kubectl_applies_to_an_object_of_ours_stays(app):
    app.deploy(deployment(main=variables(KEEP="1")))
    pod = {"spec": {"containers": [{"name": "main", **variables(ADDED="1")}]}}
    addition = resource("Deployment", "db", "apps/v1", spec={"template": pod})
    app.space.kubectl("apply", "--server-side", "-f", "-", text=json.dumps(addition))
    app.deploy(deployment(main=variables(KEEP="2")))
    assert names(app) == ["KEEP", "ADDED"]


def test_inheriting_the_servers_defaults_changes_no_pod(app):
    probe = {"readinessProbe": {"httpGet": {"port": 80}}, "ports": [{"containerPort": 80}]}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    workload = deployment(
        kind="StatefulSet",
        main=probe,
        pod={"volumes": [{"name": "config", "emptyDir": {}}], "serviceAccountName": "default"},
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}],
    )
    deploy(app.space, "create --field-manager=helm", workload)
    before = pod_of(app.live(workload))
    app.deploy(workload)
    assert pod_of(app.live(workload)) == before
    volumes = [{"name": "config", "emptyDir": None, "hostPath": {"path": "/tmp"}}]
    app.edit(workload, {"spec": {"template": {"spec": {"volumes": volumes}}}})
    app.wait(workload, lambda found: pod_of(found) == before)


def test_a_field_that_was_first_set_by_hand_goes_when_the_template_drops_it(app):
    app.deploy(deployment(main=variables(KEEP="1")))
    app.space.kubectl("set", "env", "deployment/db", "HOTFIX=1")
    app.deploy(deployment(main=variables(KEEP="1", HOTFIX="1")))
    app.deploy(deployment(main=variables(KEEP="1")))
    assert names(app) == ["KEEP"]
