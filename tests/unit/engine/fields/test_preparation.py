"""What is applied over a live object, decided from its `managedFields`."""

import pytest

from kudo_py.api.well_known import FIELD_MANAGER
from kudo_py.engine.fields.merging import applied, merge_patch
from kudo_py.engine.fields.nulls import rejected_nulls, without_nulls
from kudo_py.engine.fields.preparation import ApplyInputs, prepare
from kudo_py.engine.fields.replicas import Autoscaler, autoscaler_of, is_left_alone
from kudo_py.engine.objects.managed_fields import ManagedFields

ADOPTION = ApplyInputs(is_plan=True, is_adoption=True)
HPA = Autoscaler(
    ("autoscaling", "HorizontalPodAutoscaler", "a"), ("apps", "Deployment", "a"), False
)


def thing(spec, *entries):
    metadata = {"name": "a"} | ({"managedFields": list(entries)} if entries else {})
    return {"apiVersion": "example.org/v1", "kind": "Thing", "metadata": metadata, "spec": spec}


def entry(manager, *names, **more):
    operation = "Apply" if manager == FIELD_MANAGER else "Update"
    fields = {"f:spec": {f"f:{name}": {} for name in names}}
    return {"manager": manager, "operation": operation, "fieldsV1": fields, **more}


def result(spec, live, inputs):
    prepared = prepare(thing(spec), live, inputs)
    return applied(prepared.body, prepared.live)["spec"]


@pytest.mark.parametrize(
    "manager",
    ["kubectl-create", "argocd-controller", "kustomize-controller", "helm-controller", "Terraform"],
)
def test_adoption_removes_what_a_deployment_tool_wrote(manager):
    others = entry("an-operator", "injected"), entry("kubectl", "size", subresource="scale")
    live = thing({"old": 1, "injected": 1, "size": 1}, entry(manager, "old"), *others)
    assert result({"new": 1}, live, ADOPTION) == {"new": 1, "injected": 1, "size": 1}


@pytest.mark.parametrize(("manager", "stays"), [("a-script", False), ("cert-manager", True)])
def test_an_unknown_writer_of_most_fields_deployed_it_unless_it_is_a_controller(manager, stays):
    live = thing({"a": 1, "b": 1}, entry(manager, "a", "b"))
    assert ("b" in result({"a": 1}, live, ADOPTION)) is stays


@pytest.mark.parametrize(("is_plan", "stays"), [(True, False), (False, True)])
def test_only_a_plan_heals_an_earlier_adoption(is_plan, stays):
    live = thing({"a": 1, "b": 1}, entry(FIELD_MANAGER, "a"), entry("helm", "a", "b"))
    assert ("b" in result({"a": 1}, live, ApplyInputs(is_plan=is_plan))) is stays


@pytest.mark.parametrize(
    ("manager", "value"), [("a-controller", "x"), ("kubectl-edit", ""), (FIELD_MANAGER, "")]
)
def test_an_empty_value_is_a_placeholder_if_a_controller_filled_it(manager, value):
    live = thing({"token": "x"}, entry(manager, "token"))
    assert result({"token": ""}, live, ApplyInputs()) == {"token": value}


def test_an_object_that_only_we_wrote_changes_no_owner():
    live = thing({"a": 1, "b": 1, "default": 1}, entry(FIELD_MANAGER, "a", "b"))
    prepared = prepare(thing({"a": 2}), live, ApplyInputs(is_plan=True))
    assert prepared.managed_fields == ManagedFields(live).entries
    assert applied(prepared.body, live)["spec"] == {"a": 2, "default": 1}


@pytest.mark.parametrize(
    ("wanted", "live", "autoscalers", "is_plan", "is_kept"),
    [
        (1, 3, [], True, False),
        (1, 3, [HPA], True, True),
        (None, 3, [], True, True),
        (None, 3, [], False, False),
        (0, 3, [HPA], True, False),
        (2, 0, [HPA], False, False),
        (2, 0, [HPA._replace(scales_from_zero=True)], False, True),
        ("two", 3, [HPA], True, False),
    ],
)
def test_who_sets_replicas(wanted, live, autoscalers, is_plan, is_kept):
    bodies = thing({"replicas": wanted}), thing({"replicas": live})
    assert is_left_alone(*bodies, autoscalers, is_plan=is_plan) is is_kept


def test_kedas_own_autoscaler_scales_from_zero():
    metadata = {"name": "keda-hpa-a", "ownerReferences": [{"kind": "ScaledObject"}]}
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "a"}
    body = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    found = autoscaler_of(body | {"metadata": metadata, "spec": {"scaleTargetRef": target}})
    assert (found.target, found.scales_from_zero) == (("apps", "StatefulSet", "a"), True)


def test_only_the_nulls_that_the_server_refuses_are_dropped():
    message = (
        'spec.a[0].b: Invalid value: "null": spec.a[0].b in body must be of type string: "null"'
    )
    body = {"spec": {"a": [{"b": None}], "nullable": None}}
    assert without_nulls(body, rejected_nulls(message)) == {"spec": {"a": [{}], "nullable": None}}


def test_a_merge_patch_holds_only_what_differs():
    old, new = {"a": {"b": 1, "c": 1}, "d": [1], "e": 1}, {"a": {"b": 1}, "d": [1, 2], "e": 1}
    assert merge_patch(old, new) == {"a": {"c": None}, "d": [1, 2]}
