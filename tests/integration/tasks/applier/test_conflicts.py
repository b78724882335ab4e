"""Hand edits and server defaults that exclude what a template says."""

from collections import Counter

import pytest

from tests.support.manifests import resource
from tests.support.objects import deployment, main_of, pod_of, service, variables

FROM_FIELD = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}
RECREATE = {"type": "Recreate"}


def budget(**spec):
    return resource("PodDisruptionBudget", "db", "policy/v1", spec=spec)


def pod_edit(main=None, **pod):
    return {"spec": {"template": {"spec": pod_of(deployment(main=main, pod=pod))}}}


def edits(widget):
    """Return objects, each with an edit that changes a list's key or a union's arm."""
    main = {
        **variables(A="1", B="2"),
        "ports": [{"containerPort": 80}],
        "readinessProbe": {"tcpSocket": {"port": 80}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    edited = {
        "env": [{"name": "A", "valueFrom": FROM_FIELD}, {"name": "C", "value": "2"}],
        "ports": [{"containerPort": 81}],
        "readinessProbe": {"exec": {"command": ["true"]}},
        "volumeMounts": [{"name": "data", "mountPath": "/other"}],
    }
    volumes = [{"name": "data", "emptyDir": {}}]
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2}}
    return [
        (service(), {"spec": {"ports": [{"name": "http", "port": 81}]}}),
        (
            service("bare", ports=[{"port": 80}]),
            {"spec": {"ports": [{"port": 81, "targetPort": 9}]}},
        ),
        (
            service("typed", type="ClusterIP"),
            {"spec": {"type": "NodePort", "externalTrafficPolicy": "Local"}},
        ),
        (
            service("named", type="ClusterIP"),
            {"spec": {"type": "ExternalName", "externalName": "example.org"}},
        ),
        (
            deployment(main=main, pod={"volumes": volumes}),
            pod_edit(edited, volumes=[{"name": "data", "hostPath": {"path": "/tmp"}}]),
        ),
        (deployment("a", strategy=RECREATE), {"spec": {"strategy": rolling}}),
        (
            deployment("b", strategy={"rollingUpdate": {"maxSurge": 2}}),
            {"spec": {"strategy": RECREATE | {"rollingUpdate": None}}},
        ),
        (budget(minAvailable=1), {"spec": {"minAvailable": None, "maxUnavailable": 1}}),
        (
            widget(source={"git": "a"}, listeners=[{"port": 80, "path": "/"}]),
            {
                "spec": {
                    "source": {"git": None, "oci": "b"},
                    "listeners": [{"port": 81, "path": "/"}],
                }
            },
        ),
    ]


def spec_of(body):
    return {name: value for name, value in body["spec"].items() if "clusterIP" not in name}


@pytest.mark.parametrize("drift", ["repair", "report"])
def test_an_edit_of_a_key_or_an_arm_is_put_back(app, widget, drift):
    cases = edits(widget)
    objects = [body for body, _ in cases]
    app.deploy(*objects, drift=drift)
    before = [spec_of(app.live(body)) for body in objects]
    for body, change in cases:
        app.edit(body, change)
    if drift == "report":
        preview = app.preview(*objects, drift=drift)
        assert preview.count("change:") == len(objects)
        assert "-    port: 81\n" in preview
        app.space.apply(*app.release(*objects, drift=drift))
        app.space.wait_ready()
        for body, spec in zip(objects, before, strict=True):  # As the new version labels them.
            if "template" in spec:
                spec["template"]["metadata"] = app.live(body)["spec"]["template"]["metadata"]
    for body, spec in zip(objects, before, strict=True):
        app.wait(body, lambda found, spec=spec: spec_of(found) == spec)
    app.space.wait_status(lambda status: not status.condition("Drifted"))


def test_what_others_have_only_added_stays_beside_an_edit(app, widget):
    custom = widget(source={"git": "a"})
    app.deploy(service(), deployment(main=variables(A="1")), custom)
    ports = [{"name": "http", "port": 81}, {"name": "debug", "port": 90}]
    app.edit(service(), {"spec": {"ports": ports}})
    env = [{"name": "A", "valueFrom": FROM_FIELD}, {"name": "B", "value": "1"}]
    app.edit(deployment(), pod_edit({"env": env}))
    app.edit(custom, {"spec": {"source": {"git": None, "oci": "b", "note": "n"}, "note": "n"}})
    app.wait(service(), lambda got: {each["port"] for each in got["spec"]["ports"]} == {80, 90})
    app.wait(deployment(), lambda found: main_of(found)["env"] == variables(A="1", B="1")["env"])
    app.wait(custom, lambda got: got["spec"] == {"source": {"git": "a", "note": "n"}, "note": "n"})


def test_a_plan_removes_what_was_edited_and_is_then_dropped(app):
    main = {"args": ["a"], "readinessProbe": {"tcpSocket": {"port": 80}}}
    udp = [{"name": "dns", "port": 53, "protocol": "UDP"}]
    app.deploy(deployment(main=main), service(ports=udp), drift="report")
    edited = {"args": ["b"], "readinessProbe": {"exec": {"command": ["true"]}}, "workingDir": "/"}
    app.edit(deployment(), pod_edit(edited))
    app.edit(service(), {"spec": {"ports": [{"name": "dns", "port": 53}]}})
    app.deploy(deployment(), service(ports=[{"port": 53}]), drift="report")
    assert main_of(app.live(deployment())).keys() & edited.keys() == {"workingDir"}
    assert app.live(service())["spec"]["ports"] == [
        {"port": 53, "protocol": "TCP", "targetPort": 53}
    ]


def test_a_network_policy_that_gains_egress_rules_enforces_them(app):
    def policy(**spec):
        return resource(
            "NetworkPolicy", "db", "networking.k8s.io/v1", spec={"podSelector": {}} | spec
        )

    app.deploy(policy())
    app.deploy(policy(egress=[{"ports": [{"port": 53}]}]))
    assert app.live(policy())["spec"]["policyTypes"] == ["Ingress", "Egress"]


def test_a_refused_template_takes_nobodys_field(app):
    app.deploy(service(), drift="report")
    app.edit(service(), {"spec": {"ports": [{"name": "http", "port": 81}]}})
    before = app.live(service())["metadata"]["managedFields"]
    app.space.apply(*app.release(service(sessionAffinity="Wrong"), drift="report"))
    assert "spec.sessionAffinity" in app.space.wait_stalled().message
    assert app.live(service())["metadata"]["managedFields"] == before


def test_an_edit_that_changes_no_value_is_not_announced(cluster, app):
    config = resource("ConfigMap", "db", "v1", data={"key": "a"})
    app.deploy(config)
    with cluster.controller.down():
        for value in "ba":
            app.edit(config, {"data": {"key": value}})
    assert app.drift() == []
    app.deploy(config | {"data": {"other": "a"}})
    assert app.live(config)["data"] == {"other": "a"}


def test_a_change_gives_what_a_fresh_install_gives(cluster, app, widget):
    on_delete = {"updateStrategy": {"type": "OnDelete"}}
    outside = {"type": "ExternalName", "externalName": "example.org"}
    changes = [
        (deployment("a"), deployment("a", strategy=RECREATE)),
        (deployment("b"), deployment("b", strategy=RECREATE | {"rollingUpdate": None})),
        (deployment("c", strategy={}), deployment("c", strategy=RECREATE)),
        (deployment("d", "StatefulSet"), deployment("d", "StatefulSet", **on_delete)),
        (deployment("e", "DaemonSet"), deployment("e", "DaemonSet", **on_delete)),
        (deployment("f", pod={"serviceAccountName": "default"}), deployment("f")),
        (deployment("g", main={"image": "app"}), deployment("g")),
        (
            deployment("h", main={"readinessProbe": {"tcpSocket": {"port": 1}}}),
            deployment("h", main={"readinessProbe": None}),
        ),
        (service("a", type="NodePort"), service("a")),
        (service("b"), service("b", **outside)),
        (service("c", **outside), service("c")),
        (service("d", sessionAffinity="ClientIP"), service("d", sessionAffinity="None")),
        (widget(tuning={"a": "1"}), widget(tuning={})),
    ]
    app.deploy(*(old for old, _ in changes))
    objects = [new for _, new in changes]
    assert "-      maxSurge: 25%\n" in app.preview(*objects)
    app.deploy(*objects)
    fresh = cluster.space()
    for body in objects:
        made, changed = spec_of(fresh.create(body)), spec_of(app.live(body))
        if "template" in made:
            made["template"]["metadata"] = changed["template"]["metadata"]
        if body["spec"].get("type") == "ExternalName":  # The server leaves this behind.
            changed.pop("internalTrafficPolicy", None)
        assert changed == made


def test_null_removes_what_a_person_has_set(app, widget):
    app.deploy(deployment(), custom := widget(note="n"))
    app.edit(deployment(), {"spec": {"minReadySeconds": 1}})
    app.edit(deployment(), pod_edit({"resources": {"limits": {"cpu": "1"}}} | variables(A="1")))
    app.edit(custom, {"spec": {"tuning": {"a": "1"}, "token": "t"}})
    nulls = {"resources": None, "env": None}
    app.deploy(
        deployment(main=nulls, minReadySeconds=None), widget(note="n", tuning=None, token=None)
    )
    live = app.live(deployment())
    assert (main_of(live)["resources"], main_of(live).get("env")) == ({}, None)
    assert "minReadySeconds" not in live["spec"]
    assert app.live(custom)["spec"] == {"note": "n"}


def test_an_update_costs_one_read_of_an_object_that_has_defaults(cluster, app):
    def objects(value):
        config = resource("ConfigMap", "db", "v1", data={"key": value})
        return config, deployment(main=variables(A=value), replicas=1)

    app.deploy(*objects("1"))
    before = Counter(cluster.requests(app.space.name))
    app.deploy(*objects("2"))
    made = Counter(cluster.requests(app.space.name)) - before
    assert made["patch configmaps"] == 1
    assert not made["get configmaps"]
    assert made["get deployments"] == made["patch deployments"] == 1
