"""The CRDs, as kubectl's users meet them."""

import json

import pytest

from tests.support.manifests import instance, operator_version, resource
from tests.support.paths import REPOSITORY

CRDS = REPOSITORY / "crds"


@pytest.mark.parametrize("flag", ["-f", "-k"])
def test_the_folder_applies_as_files_and_as_a_kustomization(space, flag):
    applied = space.kubectl("apply", "--dry-run=server", flag, CRDS, "-o", "name").stdout
    assert sorted(line.partition("/")[2] for line in applied.split()) == [
        "instances.kudo.dev",
        "operators.kudo.dev",
        "operatorversions.kudo.dev",
        "planruns.kudo.dev",
    ]


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (resource("Instance", "x", spec={"paramters": {}}), "spec.paramters"),
        (resource("Operator", "x", spec={"maintainers": [{"mail": ""}]}), "maintainers[0].mail"),
        (operator_version(plans={"deploy": {"stratgy": "serial"}}), "spec.plans.deploy.stratgy"),
    ],
)
def test_kubectl_refuses_a_misspelt_field(space, manifest, field):
    refusal = space.kubectl("apply", "-f", "-", text=json.dumps(manifest), check=False)
    assert refusal.returncode != 0
    assert f'{field}"' in refusal.stderr


def test_server_side_apply_can_empty_any_map(space):
    request = {"planName": "deploy", "uid": "1"}
    space.apply(operator_version({"a": ""}, parameters=[{"name": "a"}]))
    space.apply(instance(a="1", request=request))
    emptied = instance()
    emptied["spec"]["planExecution"] = {}
    space.apply(operator_version(plans={"deploy": {}}), emptied)
    space.wait_message("All objects are healthy")


def test_kubectl_explains_a_field(space):
    explained = space.kubectl("explain", "operatorversion.spec.parameters.trigger").stdout
    assert "The plan to run when the value changes" in explained


def test_kubectl_applies_waits_for_and_lists_an_instance(space):
    manifests = [resource("Operator", "app"), operator_version(), instance()]
    space.kubectl("apply", "-f", "-", text="\n".join(map(json.dumps, manifests)))
    space.kubectl("wait", "--for=condition=Ready", "instance/db", "--timeout=100s")
    heading, row = (line.split() for line in space.kubectl("get", "instances").stdout.splitlines())
    assert heading == ["NAME", "VERSION", "PLAN", "STATUS", "READY", "AGE"]
    assert row[:5] == ["db", "app-1", "deploy", "COMPLETE", "True"]


def test_an_instance_that_no_controller_has_seen_says_so(cluster, space):
    with cluster.controller.down():
        space.apply(instance())
        assert space.get("Instance")["status"] == {"observedGeneration": -1}
