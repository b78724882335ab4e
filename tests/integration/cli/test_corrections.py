"""Changes that go wrong, and the ways out of them."""

import pytest

from tests.support.manifests import instance, operator_version, resource
from tests.support.samples.package import with_parameter

UPGRADE = "upgrade --instance db --wait"
SECOND = ("1.0.0", "2.0.0")
REJECTED = ("{{ params.replicas }}", "-1")


@pytest.fixture
def first(kudo, package):
    folder = package(with_parameter("{name: legacy, required: false}"))
    kudo("install --instance db --wait -p legacy=x", folder)
    return folder


def test_a_failed_upgrade_is_tried_again_as_it_is_and_then_fixed(kudo, space, package, first):
    broken = package(SECOND, REJECTED)
    for run in (2, 3):
        assert "greater than or equal to 0" in kudo.error(UPGRADE, broken)
        assert space.status().run.number == run

    lines = kudo(UPGRADE, package(SECOND))
    assert lines[0].endswith("replaced: its content differed, and no other Instance used it")
    assert space.status().completed.operator_version == "web-1.10-2.0.0"
    assert "is not higher" in kudo.error(UPGRADE, package(SECOND))
    assert "is not higher" in kudo.error(UPGRADE, first)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_failed_upgrade_goes_back_with_the_values_it_had(kudo, space, package, first, deleted):
    kudo.error(UPGRADE, package(SECOND, REJECTED))
    assert not space.get("Instance")["spec"].get("parameters")
    if deleted:
        space.delete("OperatorVersion", "web-1.10-2.0.0")

    assert "at version 1.0.0" in kudo.error(UPGRADE, package(("1.0.0", "0.9.0")))
    assert "other content" in kudo.error(UPGRADE, package(("hello", "hi")))
    assert kudo(UPGRADE, first)[-1].endswith("ready")
    assert space.get("Instance")["spec"] == {
        "planExecution": {},
        "operatorVersion": {"name": "web-1.10-1.0.0"},
        "parameters": {"legacy": "x"},
    }


def test_a_fix_does_not_replace_a_version_that_another_instance_uses(kudo, space, package, first):
    kudo.error(UPGRADE, package(SECOND, REJECTED))
    spec = {"operatorVersion": {"name": "web-1.10-2.0.0"}}
    space.apply(resource("Instance", "other", spec=spec))
    assert f"is used by {space.name}/other." in kudo.error(UPGRADE, package(SECOND))


def test_update_renders_before_it_writes(kudo, space, package):
    kudo("install --instance db --wait", package(("params.replicas", "1 // params.replicas")))
    message = kudo.error("update --instance db -p replicas=0")
    assert "Template server.yaml, line 6: " in message
    assert space.get("Instance")["metadata"]["generation"] == 1


def test_unset_brings_the_default_back(kudo, space, package):
    folder = package(with_parameter("name: token"))
    kudo("install --instance db --wait -p greeting=hi -p token=t", folder)
    assert 'Did you mean "greeting"?' in kudo.error("update --instance db --unset greting")
    assert '"token" is required' in kudo.error("update --instance db --unset token")
    assert "both set and unset" in kudo.error("update --instance db --unset token -p token=u")

    assert kudo("update --instance db --wait --unset greeting")[0] == "Instance db was updated."
    assert space.get("Instance")["spec"]["parameters"] == {"token": "t"}
    assert space.get("ConfigMap")["data"]["greeting"] == "hello"
    out, err = kudo.start("update --instance db --unset greeting -p token=t").communicate()
    assert out == "Instance db was updated.\n"
    assert err.startswith("Warning: Instance db already has these values")


def test_an_update_that_changes_nothing_writes_nothing(kudo, space, package):
    kudo("install --instance db --wait", package())
    kudo("update --instance db --unset greeting")
    assert space.get("Instance")["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        (
            "Secret",
            "stringData: {a: 1234, b: 5678}",
            "rejected: .stringData.a: expected string, got a number; .stringData.a: expected "
            "string, got a number. Where Kubernetes wants a string, quote the value in the "
            "template.",
        ),
        (
            "ConfigMap",
            "data: {a: {b: 1}}",
            "rejected: .data.a: expected string, got a map. To make text of it, use the to_yaml "
            "or to_json filter (in Go, toJson and quote).",
        ),
        (
            "ConfigMap",
            "immutable: 'yes'",
            "rejected: .immutable: expected boolean. Check the parameter's type, and the "
            "template's quotes and indentation.",
        ),
        (
            "ReplicationController",
            "spec: {replicas: 1.5}",
            "rejected: a field that takes a whole number has a fraction. If the value comes from "
            "a parameter, correct that. Otherwise fix the template.",
        ),
    ],
)
def test_a_rejection_is_put_in_plain_words(kudo, space, kind, fields, expected):
    template = f"apiVersion: v1\nkind: {kind}\nmetadata: {{name: db}}\n{fields}"
    space.apply(operator_version({"object": template}), instance())
    message = kudo.error("plan status --instance db --wait").strip()
    # The server lists its complaints in no fixed order.
    assert message.replace("Data.b", "Data.a").endswith(expected)


def test_a_version_with_no_deploy_plan_is_only_for_upgrading(kudo, space, package, first):
    folder = package(SECOND, ("  deploy:", "  upgrade:"))
    assert 'no "deploy" plan' in kudo.error("install --instance other", folder)
    assert kudo(UPGRADE, folder)[-1].endswith("ready")
    assert space.status().run.plan == "upgrade"
