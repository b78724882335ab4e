import copy

import pytest

from kudo_py import kyaml
from kudo_py.engine.objects.conversion import converted
from tests.support.paths import REPOSITORY

FIXTURES = REPOSITORY / "tests/integration/engine/objects/removed.yaml"
POD = {"metadata": {"labels": {"app": "db"}}}
SELECTOR = {"matchLabels": {"app": "db"}}
DEFINITION = """
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {annotations: {a: b}}
spec:
  group: example.k8s.io
  versions: [{name: v1, additionalPrinterColumns: [{JSONPath: .a}]}]
  conversion: {strategy: Webhook}
  validation:
    openAPIV3Schema:
      properties:
        kind: {type: string}
        metadata: {properties: {name: {type: string}}}
        spec:
          anyOf: [{required: [a]}]
          additionalProperties:
            x-kubernetes-list-map-keys: [a]
            items: {required: [a], properties: {a: {type: array}}}
"""


def spec_of(api_version, kind, **spec):
    return converted({"apiVersion": api_version, "kind": kind, "spec": spec})["spec"]


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("policy/v1", "PodDisruptionBudget"), ("policy/v1beta1", "PodSecurityPolicy"), ([], {})],
)
def test_what_has_no_successor(api_version, kind):
    assert converted({"apiVersion": api_version, "kind": kind}) is None


@pytest.mark.parametrize("empty", [{}, {"matchLabels": {}}, {"matchExpressions": None}])
def test_a_budget_that_guarded_no_pod_does_not_come_to_guard_all(empty):
    selector = spec_of("policy/v1beta1", "PodDisruptionBudget", selector=empty)["selector"]
    assert [rule["operator"] for rule in selector["matchExpressions"]] == ["Exists"]


@pytest.mark.parametrize("spec", [{}, {"selector": None}, {"selector": SELECTOR}])
def test_other_budgets_stay_as_they_are(spec):
    assert spec_of("policy/v1beta1", "PodDisruptionBudget", **spec) == spec


@pytest.mark.parametrize(
    ("api_version", "kind", "defaults"),
    [
        ("apps/v1beta1", "StatefulSet", {"updateStrategy": {"type": "OnDelete"}}),
        ("extensions/v1beta1", "DaemonSet", {"updateStrategy": {"type": "OnDelete"}}),
        ("extensions/v1beta1", "ReplicaSet", {}),
        ("apps/v1beta1", "Deployment", {"revisionHistoryLimit": 2}),
        (
            "extensions/v1beta1",
            "Deployment",
            {
                "revisionHistoryLimit": 2147483647,
                "progressDeadlineSeconds": 2147483647,
                "strategy": {
                    "type": "RollingUpdate",
                    "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1},
                },
            },
        ),
    ],
)
def test_old_defaults_are_written_out(api_version, kind, defaults):
    expected = {"template": POD, "selector": SELECTOR} | defaults
    assert spec_of(api_version, kind, template=POD) == expected


def test_defaults_give_way_to_what_is_written():
    spec = {"template": POD, "selector": {"matchLabels": {"a": "b"}}, "revisionHistoryLimit": 0}
    strategy = {"rollingUpdate": {"maxUnavailable": 0}}
    got = spec_of("extensions/v1beta1", "Deployment", strategy=strategy, **spec)
    assert got.items() >= spec.items()
    assert got["strategy"]["rollingUpdate"] == {"maxUnavailable": 0, "maxSurge": 1}


def test_an_ingress_keeps_its_routes():
    path = {"path": "/", "backend": {"serviceName": "shop", "servicePort": "http"}}
    got = spec_of(
        "extensions/v1beta1",
        "Ingress",
        backend={"serviceName": "rest", "servicePort": 80},
        rules=[{"http": {"paths": [path]}}],
    )
    assert got["defaultBackend"] == {"service": {"name": "rest", "port": {"number": 80}}}
    assert got["rules"][0]["http"]["paths"] == [
        {
            "path": "/",
            "pathType": "ImplementationSpecific",
            "backend": {"service": {"name": "shop", "port": {"name": "http"}}},
        }
    ]


def spoiled(value):
    """Copies with one value, at any depth, replaced by something of another shape."""
    yield from (None, "text", 1, True, [], [None], [[]], {}, {"a": None})
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: each} for each in spoiled(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], each, *value[index + 1 :]] for each in spoiled(item))


def test_no_shape_raises_or_is_changed_in_place():
    bodies = kyaml.load(FIXTURES.read_text(), source="removed.yaml")
    for body in [*bodies, kyaml.load(DEFINITION, source="the test")]:
        for each in spoiled(body):
            if isinstance(each, dict):
                before = copy.deepcopy(each)
                converted(each)
                assert each == before
