"""A renamed object gets what its predecessor holds, or names it."""

import re

import pytest

from tests.integration.tasks.applier.replacement.helpers import (
    FAILS_AT_2,
    install,
    refusal,
    rolled_back,
    update,
)
from tests.support.manifests import config_map, instance, resource


def service(spec, name="web-{{ params.v }}", annotations="{}"):
    metadata = f'{{name: "{name}", annotations: {annotations} }}'
    return f"apiVersion: v1\nkind: Service\nmetadata: {metadata}\nspec: {{ {spec} }}"


def node_port(number):
    return f"type: NodePort, ports: [{{port: 80, nodePort: {number} }}]"


@pytest.mark.parametrize("spec", [node_port(30011), "clusterIP: 127.96.0.78, ports: [{port: 80}]"])
def test_a_renamed_service_takes_over_from_the_old_one(kudo, space, spec):
    install(space, service(spec))
    preview = "".join(kudo.run("diff --instance db -p v=2", code=1))
    assert re.search("(delete|prune): Service web-1", preview)
    assert "create: Service web-2" in preview
    assert space.names("Service") == {"web-1"}
    update(space)
    assert space.names("Service") == {"web-2"}


def test_a_rollback_gives_the_port_back(space):
    install(space, service(node_port(30012)), FAILS_AT_2, rollback=True)
    rolled_back(space)
    assert space.names("Service") == {"web-1"}


def test_a_holder_that_must_stay_is_named(space):
    install(space, service(node_port(30013), annotations='{kudo.dev/keep: "true"}'))
    assert "node port 30013, which this Instance's Service web-1 holds" in refusal(space)
    assert space.names("Service") == {"web-1"}


def test_a_service_that_is_still_rendered_is_not_deleted_for_its_port(space):
    install(
        space, service(node_port("{{ 30013 + params.v }}"), "a"), service(node_port(30015), "b")
    )
    assert "Service b holds. Choose another" in refusal(space)


def test_a_predecessor_that_fills_a_quota_is_named(space):
    install(space, config_map("c{{ params.v }}"))
    space.wait_for("ConfigMap", "kube-root-ca.crt")
    space.apply(resource("ResourceQuota", "few", "v1", spec={"hard": {"configmaps": "2"}}))
    space.wait_for("ResourceQuota", "few", lambda got: got["status"].get("used"))
    space.apply(instance(v=2))
    space.wait_message("ConfigMap c1, which no plan renders any longer, may be in the way")
