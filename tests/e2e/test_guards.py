"""What the installed controller refuses."""

import json

from tests.e2e.web import instance as site
from tests.support.cluster import eventually
from tests.support.manifests import cluster_role, instance, operator_version


def _apply(space, body, *options):
    return space.kubectl("apply", *options, "-f", "-", text=json.dumps(body), check=False)


def test_the_webhook_refuses_a_bad_parameter_and_fails_open(controller, space, web):
    web.install("--skip-instance")
    bad = site(port="eighty")
    # Until kube-proxy has a route to the webhook, it fails open.
    eventually(lambda: _apply(space, bad, "--dry-run=server").returncode, "the webhook to refuse")
    refusal = _apply(space, bad, "--dry-run=server").stderr
    assert "denied the request" in refusal
    assert "port" in refusal
    assert "integer" in refusal
    assert _apply(space, site(port="81"), "--dry-run=server").returncode == 0

    with controller.scaled_to_zero():
        assert _apply(space, bad).returncode == 0
    assert "port" in space.wait_stalled("site").message
    assert space.names("StatefulSet") == set()


def test_a_tenants_package_cannot_make_a_cluster_role(space):
    space.apply(operator_version({"role": cluster_role()}), instance())
    status = space.wait_message("clusterroles")
    said = " ".join(condition.message for condition in status.conditions)
    assert "kudo-tenant" in said
    assert any(verb in said for verb in ("create", "patch", "get"))
    assert status.condition("Ready").status != "True"
    assert not space.get("ClusterRole", f"{space.name}-db")
