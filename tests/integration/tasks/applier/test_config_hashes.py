"""Pods restart when what they read through `env`, `envFrom` or a projected volume changes."""

import pytest

from kudo_py.api import well_known
from tests.support.manifests import instance, operator_version, plan, resource

PARAMETERS = [
    {"name": "value", "default": "1"},
    {"name": "unread", "default": "1"},
    {"name": "again", "default": "1", "trigger": "roll"},
]
WAYS = {
    "env": ("env: [{name: A, valueFrom: {KINDKeyRef: {name: db, key: value}}}]", ""),
    "envFrom": ("envFrom: [{KINDRef: {name: db}}]", ""),
    "projected": ("", "volumes: [{name: all, projected: {sources: [{KIND: {name: db}}]}}]"),
}


def source(kind, annotations="{}", value="{{ params.value }}"):
    return f"""
        apiVersion: v1
        kind: {kind}
        metadata: {{name: db, annotations: {annotations}}}
        {"stringData" if kind == "Secret" else "data"}:
          value: "{value}"
          unread: "{{{{ params.unread }}}}"
        """


def server(kind, way):
    field = kind[0].lower() + kind[1:]
    in_container, in_pod = (each.replace("KIND", field) for each in WAYS[way])
    return f"""
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: {way.lower()}
        spec:
          selector:
            matchLabels: {{app: {way}}}
          template:
            metadata:
              labels: {{app: {way}}}
            spec:
              {in_pod}
              containers:
                - name: main
                  image: app:1
                  {in_container}
        """


def package(kind, config, **fields):
    servers = {way.lower(): server(kind, way) for way in WAYS}
    steps = ["config", *servers] if config else list(servers)
    plans = {"deploy": plan(steps), "roll": plan(list(servers))}
    return operator_version(servers | {"config": config}, plans, PARAMETERS, **fields)


def templates(space):
    return {each["metadata"]["name"]: each["spec"]["template"] for each in space.list("Deployment")}


def install(space, version):
    space.apply(version, instance())
    space.wait_ready()


def restarted_by(space, **parameters):
    before = templates(space)
    space.apply(instance(**parameters))
    space.wait_ready()
    return {name for name, template in templates(space).items() if template != before[name]}


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
def test_pods_restart_for_the_keys_that_they_read(space, kind):
    install(space, package(kind, source(kind)))
    space.patch(kind, "db", {"data": {"added": "eA=="}})
    assert restarted_by(space, again="2") == set()
    assert restarted_by(space, again="2", unread="2") == {"envfrom", "projected"}
    assert restarted_by(space, again="2", unread="2", value="2") == {"env", "envfrom", "projected"}


def test_a_secret_that_no_template_gives_counts_too(space):
    space.apply(resource("Secret", "db", "v1", stringData={"value": "1"}))
    install(space, package("Secret", ""))
    assert restarted_by(space, again="2") == set()
    space.apply(resource("Secret", "db", "v1", stringData={"value": "2"}))
    assert restarted_by(space, again="3") == {"env", "envfrom", "projected"}


@pytest.mark.parametrize(
    "config",
    [
        source("ConfigMap", annotations=f'{{{well_known.SKIP_HASH}: "true"}}'),
        source("ConfigMap", value="{{ step }} {{ params.value }}"),
    ],
    ids=["it is annotated", "it follows the step"],
)
def test_an_exempt_object_restarts_nothing(space, config):
    install(space, package("ConfigMap", config))
    assert restarted_by(space, value="2") == set()
    assert restarted_by(space, value="2", again="2") == set()


def test_a_kudo_package_keeps_kudos_hash(space):
    config = source("ConfigMap").replace("params.", ".Params.")
    install(space, package("ConfigMap", config, engine="go"))
    assert restarted_by(space, value="2") == set()


@pytest.mark.parametrize("first", [{"again": "2"}, {"value": "2"}], ids=["unchanged", "changed"])
def test_a_workload_from_before_the_hash_restarts_only_for_a_change(cluster, space, first):
    install(space, package("Secret", source("Secret"), drift="report"))
    with cluster.controller.down():
        space.patch("Instance", "db", {"status": {"environmentBaselines": None}}, "status")
        for name in templates(space):
            unhashed = {"metadata": {"annotations": {well_known.DEPENDENCIES_HASH: None}}}
            space.patch("Deployment", name, {"spec": {"template": unhashed}})
    everything = set(templates(space))
    assert restarted_by(space, **first) == (everything if "value" in first else set())
    assert restarted_by(space, **first | {"again": "3"}) == set()
    assert restarted_by(space, again="3", value="3") == everything
