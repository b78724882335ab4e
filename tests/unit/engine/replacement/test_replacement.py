"""The decisions behind replacing an object and growing a volume."""

import pytest

from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Done, Failed, Waiting
from kudo_py.engine.objects.storage import Volume, size_of
from kudo_py.engine.replacement import carried, growth, policy, rejections, stateful_sets

ASKED = {"annotations": {"kudo.dev/replace": "true"}}


def volume(requested, capacity, **more):
    sizes = {"requested": size_of(requested), "capacity": size_of(capacity)}
    return Volume(**{"is_bound": True, "is_marked": True, "has_source": False} | sizes | more)


def stateful_set(size="1Gi", claim=None, **spec):
    template = {
        "metadata": {"name": "data"},
        "spec": {"resources": {"requests": {"storage": size}}},
    }
    template["spec"] |= claim or {}
    spec = {"volumeClaimTemplates": [template], "template": {}} | spec
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {}, "spec": spec}


def advice(api_version, kind, **spec):
    body = {"apiVersion": api_version, "kind": kind, "metadata": ASKED, "spec": spec}
    return policy.why_not_replaced(body, body, "", is_kept=False, is_restoring=False)


def test_what_holds_data_is_not_replaced_even_on_request():
    assert "every object of its kind" in advice(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    )
    assert "all that it holds" in advice("v1", "Namespace")
    retained = {"persistentVolumeReclaimPolicy": "Retain"}
    assert "never" in advice("v1", "PersistentVolume", claimRef={"uid": "1"}, **retained)
    assert "never" in advice("v1", "PersistentVolume", persistentVolumeReclaimPolicy="Delete")
    assert advice("v1", "PersistentVolume", **retained) == ""


@pytest.mark.parametrize(
    ("rejection", "fields"),
    [
        (
            'X "a" is invalid: parameters: Forbidden: updates to parameters are forbidden.',
            "parameters",
        ),
        ('X "a" is invalid: value: Forbidden: may not be changed in an update.', "value"),
        (
            'X "a" is invalid: [spec.a: Invalid value: {"x":1}: field is immutable, '
            "spec.b[0]: Forbidden: may not change once set]",
            "spec.a, spec.b[0]",
        ),
    ],
)
def test_the_fixed_fields_are_named(rejection, fields):
    body = {"apiVersion": "example.com/v1", "kind": "X"}
    assert policy.describe_immutable(body, body, rejection).startswith(f"{fields} ")


@pytest.mark.parametrize(
    ("requested", "is_freed"),
    [("count/services=1,services=1", True), ("pods=1,requests.cpu=1", False), ("pods=2", False)],
)
def test_only_a_count_in_a_quota_is_sure_to_be_freed(requested, is_freed):
    message = f"forbidden: exceeded quota: q, requested: {requested}, used: x=1, limited: x=1"
    ref = ObjectRef(api_version="v1", kind="Pod", name="a")
    assert rejections.is_for_predecessor(message, ref) is is_freed


def test_defaults_and_spellings_do_not_hide_that_only_a_size_has_changed():
    live = stateful_set(claim={"volumeMode": "Filesystem"}, podManagementPolicy="OrderedReady")
    assert stateful_sets.is_only_resized(live, stateful_set("2Gi", {"storageClassName": None}))
    assert not stateful_sets.is_only_resized(live, stateful_set("1024Mi"))
    assert not stateful_sets.is_only_resized(live, stateful_set("2Gi", {"storageClassName": ""}))
    assert not stateful_sets.is_only_resized(live, stateful_set("2Gi", serviceName="other"))


def test_a_claim_is_told_by_its_name():
    names = ("my-data-db-10", "data-db-1-0", "data-db-01", "data-dbx-0")
    assert [stateful_sets.template_of(name, "db") for name in names] == ["my-data", "", "", ""]


@pytest.mark.parametrize(
    ("claim", "is_mounted", "outcome"),
    [
        (volume("2Gi", "2048Mi"), True, Done),
        (volume("9Gi", "2Gi"), True, Done),  # Someone else has asked for more.
        (volume("2Gi", "1Gi"), False, Waiting),
        (volume("2Gi", "1Gi", awaits_node=True), True, Waiting),
        (volume("2Gi", "1Gi", awaits_node=True), False, Done),
        (volume("2Gi", "1Gi", resize_error="timeout"), True, Waiting),
        (volume("2Gi", "1Gi", is_resize_infeasible=True), True, Failed),
        (volume("2Gi", "0", is_bound=False), True, Done),
    ],
)
def test_a_step_waits_only_for_capacity_that_can_come(claim, is_mounted, outcome):
    assert type(growth.progress("data", claim, size_of("2Gi"), is_mounted=is_mounted)) is outcome


def test_a_successor_keeps_the_replicas_that_another_has_set():
    live = stateful_set(replicas=5)
    assert carried.replicas_of(live, stateful_set(replicas=2)) == {}
    live["metadata"] = {
        "managedFields": [{"manager": "hpa", "fieldsV1": {"f:spec": {"f:replicas": {}}}}]
    }
    kept = carried.replicas_of(live, stateful_set(replicas=2))
    assert kept == {"spec": {"replicas": 5}}
