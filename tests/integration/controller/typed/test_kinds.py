"""Typed kinds with a controller that shares every namespace, and what the API server makes of
their schemas."""

import json

from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.manifest import manifest
from kudo_py.kube.kinds import CRD as CRDS
from kudo_py.packages import load_package
from kudo_py.packages.typed_kind import predict_rejection
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import config_map
from tests.support.paths import REPOSITORY
from tests.support.samples.typed import (
    CRD,
    apply,
    path_of,
    typed,
    version_for,
    wait_ready,
    wait_verdict,
)

OPERATORS = REPOSITORY / "operators"
TREE = {"properties": {"next": {"$ref": "#"}, "n": {"type": "number", "exclusiveMinimum": 0}}}
AWKWARD = [
    {"name": "namespace", "required": True},
    {"name": "a.b-c/d__e", "required": True, "immutable": True},
    {"name": "9 lives", "required": True},
    {"name": "metadata", "value-type": "map", "immutable": True, "default": {"a": None}},
    {"name": "anything", "value-type": "array", "immutable": True, "default": [1, None, {}]},
    {"name": "tree", "value-type": "map", "immutable": True, "schema": TREE},
    {"name": "optional", "default": "", "pattern": "^a+$", "enum": ["a", "aa"]},
    {"name": "long", "default": "", "schema": {"minLength": 8}},
    {"name": "even", "value-type": "integer", "default": 2, "schema": {"enum": [2, 4, "x", None]}},
    {"name": "ratio", "value-type": "number", "default": 0.5, "minimum": 0.1, "maximum": 2**63},
    {
        "name": "ports",
        "value-type": "array",
        "immutable": True,
        "default": [80],
        "schema": {"uniqueItems": True, "items": {"type": "integer", "not": {"const": 22}}},
    },
]


def test_the_server_takes_the_bundled_schemas(cluster):
    for name in ("etcd", "mariadb", "postgres"):
        version = load_package(OPERATORS / name / "2.0.0").parsed_version("default")
        crd = manifest([version], None, {}, None)
        crd["metadata"]["name"] = crd["metadata"]["name"].replace(".operators", ".trial")
        crd["spec"]["group"] = "trial.kudo.dev"
        request = cluster.client.request("POST", CRDS.path(), crd, query={"dryRun": "All"})
        assert cluster.run(request)["spec"] == crd["spec"]


def test_awkward_parameters_arrive_edits_are_put_back_and_a_restart_writes_nothing(cluster, space):
    name, elsewhere = "odds.operators.kudo.dev", cluster.space()
    version = version_for("Odd", templates={"c": config_map()}, parameters=AWKWARD)
    elsewhere.apply(version)
    wait_verdict(elsewhere, "odd-1")
    values = {"namespace": "a", "a.b-c/d__e": "b", "9 lives": "c", "tree": {"next": {"x": [1]}}}
    odd = typed("Odd")
    odd["spec"] |= values
    apply(space, odd)
    completed = wait_ready(space, "Odd")["status"]["completed"]
    assert completed["parameters"] == ParsedVersion(version, KINDS).defaults | values
    assert completed["namespace"] == elsewhere.name
    space.patch(path_of("Odd"), "db", {"spec": {"ratio": 1}})  # The immutable ones pass as equal.
    wait_ready(space, "Odd")
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_for("Instance", "db", lambda got: "suspend" not in got["spec"])
    space.wait_ready()
    cluster.settle()
    spec = space.wait_for(CRD, name, lambda crd: "true" in crd["metadata"]["annotations"].values())[
        "spec"
    ]

    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/ratio"
    space.kubectl(
        "patch", "crd", name, "--type=json", "-p", json.dumps([{"op": "remove", "path": field}])
    )
    space.wait_for(CRD, name, lambda crd: crd["spec"] == spec)

    def states():
        objects = ((space, CRD, name), (space, path_of("Odd"), "db"), (space, "Instance", "db"))
        return [
            where.get(kind, which)["metadata"]["resourceVersion"]
            for where, kind, which in (
                *objects,
                (elsewhere, "OperatorVersion", "odd-1"),
                (elsewhere, "ConfigMap", "kudo-manual-odds"),
            )
        ]

    cluster.settle()
    before, made = states(), len(cluster.requests(space.name))
    with cluster.controller.down():
        pass
    apply(elsewhere, odd)
    wait_ready(elsewhere, "Odd")
    assert states() == before
    assert {each.split()[0] for each in cluster.requests(space.name)[made:]} <= {"get"}
    assert space.status().completed.parameters["ratio"] == 1


def test_a_crd_that_was_created_after_the_listing_is_not_taken_for_a_strangers(cluster, space):
    version = version_for("Late", templates={"c": config_map()})
    space.apply(version)
    wait_verdict(space, "late-1")
    prediction = predict_rejection(cluster.client, ParsedVersion(version, KINDS), [], [], None)
    assert cluster.run(prediction) is None
