"""The decisions about taking a Helm release over."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.parameters import Parameter
from kudo_py.engine.adoption import comparing, pods, records
from kudo_py.engine.adoption.values import Exposure, as_text
from kudo_py.engine.objects.helm_release import release_of
from kudo_py.engine.objects.metadata import StandardMetadata, with_metadata
from kudo_py.engine.spec import external_values

MANIFEST = """---
# Source: shop/templates/all.yaml
apiVersion: v1
kind: List
items:
  - {apiVersion: shop.example.com/v1, kind: Basket, metadata: {name: a}}
  - {apiVersion: shop.example.com/v1, kind: Basket, metadata: {name: a, namespace: far}}
---
{"apiVersion": "other.example.com/v1", "kind": "Basket", "metadata": {"name": "a"}}
---
apiVersion: v1
kind: Namespace
metadata: {name: near}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: baskets.shop.example.com}
spec: {group: shop.example.com, names: {kind: Basket}}
"""


def test_a_revision_loses_all_that_could_delete_the_object_and_no_more():
    metadata = {"name": "a", "namespace": "near"}
    live = {"apiVersion": "shop.example.com/v2", "kind": "Basket", "metadata": metadata}
    events = ["pre-delete"], ["post-rollback", "test"]
    hooks = [{"manifest": "kind: Job", "events": each} for each in events]
    after = records.without_object(
        {"namespace": "near", "manifest": MANIFEST, "hooks": hooks}, live
    )
    left = [
        (each["apiVersion"], each["metadata"]) for each in records.objects_in(after["manifest"])
    ]
    assert left == [
        ("shop.example.com/v1", {"name": "a", "namespace": "far"}),
        ("other.example.com/v1", {"name": "a"}),
    ]
    assert after["hooks"] == [{"manifest": "kind: Job", "events": ["test"]}]
    assert records.without_object(after, live) == after


@pytest.mark.parametrize("text", ["", "bm90IGJhc2U2NA==", "VzEwPQ=="])
def test_a_damaged_record_is_named(text):
    with pytest.raises(records.RecordError, match="Secret r holds no Helm release"):
        records.release_in({"kind": "Secret", "metadata": {"name": "r"}, "data": {"release": text}})


@pytest.mark.parametrize(
    ("managers", "release"),
    [(["helm", well_known.FIELD_MANAGER], ("near", "web")), ([well_known.FIELD_MANAGER], None)],
)
def test_helms_annotation_does_not_count_if_only_our_template_has_it(managers, release):
    fields = {"f:metadata": {"f:annotations": {f"f:{well_known.HELM_NAME}": {}}}}
    entries = [{"manager": each, "fieldsV1": fields} for each in managers]
    metadata = {"namespace": "near", "annotations": {well_known.HELM_NAME: "web"}}
    assert release_of({"metadata": metadata | {"managedFields": entries}}) == release


@pytest.mark.parametrize(
    ("value", "is_secret"),
    [
        ({"replicas": 3, "on": True, "none": None}, False),
        ({"host": "shop.example.com"}, False),
        ({"architecture": "standalone"}, False),
        ({"existingPassword": "shop"}, False),
        ({"dbPass": "shop"}, True),
        ({"login": "admin"}, True),
        ({"pin": 80417}, True),
        ([{"hashed": "only-by-the-chart-x9"}], True),
    ],
)
def test_a_value_is_plain_only_if_it_could_be_read_already(value, is_secret):
    objects = [
        {"apiVersion": "v1", "kind": "ConfigMap", "data": {"url": "https://shop.example.com/"}},
        {"apiVersion": "v1", "kind": "Secret", "stringData": {"dsn": "admin:80417@db"}},
    ]
    exposure = Exposure(objects, ["# standalone or replication. Only by the admin of the chart."])
    assert exposure.is_secret("settings", value) is is_secret


@pytest.mark.parametrize("value", ["007", "{a: 1}", 12345, 1.5, ["a", 1], {"no": {"é": None}}])
def test_a_value_comes_back_from_a_secret_with_its_type(value):
    assert external_values.from_secret(Parameter(chart_value="x"), as_text(value)) == value


def deployment(image="app:1", **notes):
    template = {
        "metadata": {"labels": {"app": "a"}, "annotations": notes},
        "spec": {"image": image},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {},
        "spec": {"template": template},
    }


def written(body, live, version="1", secret="s1", is_first=False):
    body = with_metadata(
        body, StandardMetadata("db", "app", version, "deploy", "chart", "resources", "run")
    )
    entry = InventoryEntry(api_version="v1", kind="Secret", name="db", run=1, hash=secret)
    return pods.without_restart(body, live, [entry], is_adopted_spec=is_first)


def test_pods_stay_as_helm_left_them_until_something_of_theirs_changes():
    a, b, c, d = (letter * 64 for letter in "abcd")
    helms = deployment(random=a, steady=a)
    mark = pods.initial_annotation(deployment(random=b, steady=b), deployment(random=c, steady=b))
    helms["metadata"] = {"annotations": {well_known.ADOPTED_PODS: mark}}
    live = written(deployment(random=b, steady=b), helms, is_first=True)
    assert live["spec"] == helms["spec"]
    assert written(deployment(random=d, steady=b), live, version="2")["spec"] == helms["spec"]

    for changed in (
        written(deployment("app:2", random=b, steady=b), live),
        written(deployment(random=b, steady=d), live),
        written(deployment(random=b, steady=b), live, secret="s2"),
        written(deployment(random=b, steady=b), helms),  # The spec changed before the first write.
    ):
        assert changed["spec"]["template"]["metadata"]["labels"][well_known.INSTANCE] == "db"
        assert well_known.ADOPTED_PODS not in changed["metadata"]["annotations"]


def test_only_an_annotation_that_varies_by_itself_may_differ_from_the_manifest():
    ours, twin = deployment(roll="x", team="a"), deployment(roll="y", team="a")
    helms = deployment(roll="z", team="b", injected="1")
    paths = comparing.from_manifest(ours, twin, helms, helms, reads_clock=False)
    assert [path[-1] for path in paths] == ["team", "injected"]


def test_what_others_fill_in_is_no_edit():
    live = {"caBundle": "abc", "spec": {"replicas": 5, "image": "b"}}
    applied = {"caBundle": "", "spec": {"replicas": 1, "image": "a"}}
    assert comparing.from_live(applied, live, applied, is_autoscaled=True) == [("spec", "image")]
    assert len(comparing.from_live(applied, live, applied, is_autoscaled=False)) == 2
