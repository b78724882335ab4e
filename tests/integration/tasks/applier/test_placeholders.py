"""Values that a template leaves empty."""

import base64
import json

import pytest

from tests.support.manifests import resource
from tests.support.objects import service

RBAC = "rbac.authorization.k8s.io/v1"
CERTIFICATE = "Y2VydA=="
READ_PODS = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]


def webhook(name, **client):
    """It has no rules, so the server never calls it."""
    client["service"] = {"name": "hook", "namespace": "none"}
    hook = {"name": "a.example.org", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hooks = [hook | {"clientConfig": client}]
    version = "admissionregistration.k8s.io/v1"
    return resource("ValidatingWebhookConfiguration", name, version, webhooks=hooks)


@pytest.mark.parametrize("drift", ["repair", "report"])
def test_what_is_filled_in_stays_through_repairs_and_plans(app, widget, drift):
    name = app.space.name
    selectors = {"clusterRoleSelectors": [{"matchLabels": {"part-of": name}}]}
    part = resource("ClusterRole", f"{name}-part", RBAC, rules=READ_PODS)
    part["metadata"]["labels"] = {"part-of": name}
    hook, role, secret, config, account, custom, _ = objects = (
        webhook(name, caBundle=""),
        resource("ClusterRole", name, RBAC, aggregationRule=selectors, rules=[]),
        resource("Secret", "db", "v1", stringData={"token": "", "user": "me", "other": None}),
        resource("ConfigMap", "db", "v1", data=None),
        resource("ServiceAccount", "db", "v1", imagePullSecrets=[], secrets=None),
        widget(token=None, peers=[{"name": "a", "key": ""}, {"name": "b"}]),
        service(clusterIP=""),
    )
    app.deploy(*objects, drift=drift)
    app.space.apply(part)
    app.wait(role, lambda found: found.get("rules"))
    app.edit(hook, {"webhooks": webhook(name, caBundle=CERTIFICATE)["webhooks"]}, "injector")
    app.edit(secret, {"data": {"token": CERTIFICATE}})
    app.edit(config, {"data": {"leader": "a"}})
    app.edit(account, {"imagePullSecrets": [{"name": "a"}], "secrets": [{"name": "b"}]})
    peers = [{"name": "a", "key": "k"}, {"name": "b", "caBundle": CERTIFICATE}]
    app.edit(custom, {"spec": {"token": "t", "peers": peers}}, "filler")

    def values():
        hook, role, secret, config, account, custom, service = map(app.live, objects)
        return (
            hook["webhooks"][0]["clientConfig"].get("caBundle"),
            role["rules"],
            secret["data"]["token"],
            config.get("data"),
            (account.get("imagePullSecrets"), account.get("secrets")),
            custom["spec"],
            service["spec"]["clusterIP"],
        )

    assert app.drift() == []
    assert (filled := values())[:-1] == (
        CERTIFICATE,
        READ_PODS,
        CERTIFICATE,
        {"leader": "a"},
        ([{"name": "a"}], [{"name": "b"}]),
        {"token": "t", "peers": peers},
    )
    assert "change:" not in app.preview(*objects, drift=drift)
    for _ in range(2):
        app.deploy(*objects, drift=drift)
        assert values() == filled
    assert app.drift() == []


def test_an_atomic_list_keeps_what_is_filled_in_while_the_rest_of_it_changes(app, widget):
    def peers(*keys):
        return [{"name": f"peer-{index}", "key": key} for index, key in enumerate(keys)]

    app.deploy(custom := widget(peers=peers("", "set")))
    app.edit(custom, {"spec": {"peers": peers("filled", "set")}}, "filler")
    assert app.drift() == []
    for keys in (("other",), ("",), ("", "new")):
        app.deploy(widget(peers=peers("", *keys)))
        assert app.live(custom)["spec"]["peers"] == peers("filled", *keys)
    app.edit(custom, {"spec": {"peers": peers("filled", "by hand", "new")}})
    app.wait(custom, lambda found: found["spec"]["peers"] == peers("filled", "", "new"))


def test_a_filled_list_survives_a_crash_between_its_apply_and_the_status(app, widget):
    def peers(key):
        return [{"name": "a", "key": key}]

    def is_shared(found):
        owners = (each["fieldsV1"].get("f:spec", {}) for each in found["metadata"]["managedFields"])
        return sum("f:peers" in each for each in owners) == 2

    app.deploy(custom := widget(peers=peers("")))
    earlier = json.dumps({"status": app.space.get("Instance")["status"]})
    app.edit(custom, {"spec": {"peers": peers("filled")}}, "filler")
    app.wait(custom, is_shared)
    with app.space.cluster.controller.down():
        patch = "--subresource=status", "--type=merge", "-p", earlier
        app.space.kubectl("patch", "instance", "db", *patch)
    assert "change:" not in app.preview(custom)
    app.deploy(custom)
    assert app.live(custom)["spec"]["peers"] == peers("filled")
    assert app.drift() == []

    for key in ("set", ""):
        app.deploy(widget(peers=peers(key)))
        assert app.live(custom)["spec"]["peers"] == peers(key)


@pytest.mark.parametrize("drift", ["repair", "report"])
def test_an_empty_value_that_means_something_is_drift(app, widget, drift):
    spec = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": []}
    policy = resource("NetworkPolicy", "db", "networking.k8s.io/v1", spec=spec)
    role, custom = resource("Role", "db", RBAC, rules=[]), widget(peers=[])
    app.deploy(policy, role, custom, drift=drift)
    opened = {"ingress": [{}], "podSelector": {"matchLabels": {"a": "b"}}}
    app.edit(policy, {"spec": opened}, "some-controller")
    app.edit(role, {"rules": READ_PODS}, "some-controller")
    app.edit(custom, {"spec": {"peers": [{"name": "a"}]}})
    if drift == "report":
        for path in ("spec.ingress", "spec.podSelector", ": rules", "spec.peers"):
            app.space.wait_message(path)
        app.deploy(policy, role, custom, drift=drift)
    app.wait(policy, lambda found: found["spec"] == {"podSelector": {}, "policyTypes": ["Ingress"]})
    app.wait(role, lambda found: not found["rules"])
    app.wait(custom, lambda found: found["spec"] == {"peers": []})


def test_a_template_that_empties_a_value_empties_it(app, widget):
    def objects(value):
        config = resource("ConfigMap", "db", "v1", data={"key": value})
        return config, webhook(app.space.name, caBundle=value), widget(token=value or None)

    app.deploy(*objects(CERTIFICATE))
    app.edit(objects("")[0], {"data": {"other": "theirs"}})
    app.deploy(*objects(""))
    config, hook, custom = map(app.live, objects(""))
    assert config["data"] == {"key": "", "other": "theirs"}
    assert "caBundle" not in hook["webhooks"][0]["clientConfig"]
    assert custom["spec"] == {}


def test_a_rollback_keeps_what_is_filled_in(app):
    def secret(user):
        return resource("Secret", "db", "v1", data={"token": "", "user": user})

    app.deploy(secret("YQ=="))
    app.edit(secret(""), {"data": {"token": CERTIFICATE}}, "filler")
    version, wanted = app.release(secret("Yg=="), service(type="Wrong"))
    version["spec"]["plans"]["deploy"]["onFailure"] = "rollback"
    app.space.apply(version, wanted)
    assert app.space.wait_stalled().reason == "RolledBack"
    assert app.live(secret(""))["data"] == {"token": CERTIFICATE, "user": "YQ=="}


def test_a_conversion_webhook_keeps_its_bundle(app):
    group = f"{app.space.name}.example.org"
    version = {"name": "v1", "served": True, "storage": True}
    client = {"service": {"name": "hook", "namespace": "none"}, "caBundle": ""}
    conversion = {"conversionReviewVersions": ["v1"], "clientConfig": client}
    spec = {  # With one version, the server never calls it.
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [version | {"schema": {"openAPIV3Schema": {"type": "object"}}}],
        "conversion": {"strategy": "Webhook", "webhook": conversion},
    }
    crd = resource(
        "CustomResourceDefinition", f"things.{group}", "apiextensions.k8s.io/v1", spec=spec
    )
    app.deploy(crd)
    authority = app.space.wait_for("ConfigMap", "kube-root-ca.crt")["data"]["ca.crt"]
    bundle = base64.b64encode(authority.encode()).decode()
    app.edit(crd, {"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}})
    assert app.drift() == []
    app.deploy(crd)
    assert app.live(crd)["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == bundle
