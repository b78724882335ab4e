"""Installing with kubectl and with `kudo init`, upgrading, and uninstalling."""

import json
import re

import pytest

from kudo_py import kyaml
from kudo_py.installation.manifests import container_of, describe
from tests.support.manifests import instance, operator_version
from tests.support.paths import REPOSITORY

MANUAL = REPOSITORY / "docs/administration/install.md"
UNINSTALL = "delete -f deploy/ -l app.kubernetes.io/name=kudo-py"
CONTROLLER = "deployment/kudo-controller -n kudo-system"


@pytest.fixture(autouse=True)
def uninstalled_afterwards(kubectl):
    yield
    kubectl(UNINSTALL, "--ignore-not-found", "--wait=false")


def test_init_installs_what_kubectl_would_and_can_be_repeated(init, kubectl):
    assert "deployment kudo-controller is missing" in init("--verify", fails=True).err
    out = init("--wait").out
    assert "deployment kudo-controller created" in out
    assert out.endswith("The installation is ready.\n")
    assert kubectl.get(CONTROLLER)["status"]["availableReplicas"] == 2
    assert init().effects == {"unchanged"}
    assert "in place and ready" in init("--verify").out

    pods = kubectl("get replicasets -n kudo-system -o name")
    kubectl("apply -k deploy/")
    assert kubectl("get replicasets -n kudo-system -o name") == pods
    assert init().effects == {"unchanged"}


def test_init_prints_what_kustomize_builds(init, kubectl):
    def by_name(text):
        return {describe(each): each for each in kyaml.load_all(text, source="the output")}

    assert by_name(init("--dry-run -o yaml").out) == by_name(kubectl("kustomize deploy/"))


@pytest.mark.parametrize("way", ["-k deploy/", "-f crds/ -f deploy/", "--server-side -k deploy/"])
def test_init_finds_nothing_to_do_after_kubectl(init, kubectl, way):
    kubectl(f"apply {way}")
    assert init().effects == {"unchanged"}


def test_with_a_format_standard_output_holds_only_the_manifests(init):
    result = init("-o json --wait")
    assert result.out == init("-o json --dry-run").out
    assert "deployment kudo-controller created" in result.err


def test_verify_reports_drift_and_init_repairs_it(init, kubectl):
    init()
    kubectl(f"scale {CONTROLLER} --replicas 0")
    faults = init("--verify", fails=True).err.splitlines()[1:]
    assert faults == ["deployment kudo-controller differs"]
    assert kubectl.get(CONTROLLER)["spec"]["replicas"] == 0
    init()
    assert kubectl.get(CONTROLLER)["spec"]["replicas"] == 2


def test_waiting_says_why_the_pods_do_not_start(init):
    error = init("-i registry.invalid/kudo-py:1 --wait --wait-timeout 4", fails=True).err
    assert "ImagePullBackOff (registry.invalid/kudo-py:1). No image of kudo-py is" in error
    assert "not ready" in init("--verify", fails=True).err


def test_an_upgrade_is_asked_for_and_stays_with_the_repository(init, kubectl):
    init("-i example.com/kudo-py:0.0.1")
    kubectl(f"label {CONTROLLER} --overwrite app.kubernetes.io/version=0.0.1")
    assert "Add --upgrade" in init(fails=True).err
    init("--upgrade")
    upgraded = kubectl.get(CONTROLLER)
    version = upgraded["metadata"]["labels"]["app.kubernetes.io/version"]
    assert version != "0.0.1"
    assert container_of(upgraded)["image"] == f"example.com/kudo-py:{version}"


def test_a_downgrade_is_refused(init, kubectl):
    init()
    kubectl(f"label {CONTROLLER} --overwrite app.kubernetes.io/version=999.0.0")
    assert "999.0.0 is installed" in init("--upgrade", fails=True).err
    assert "deployment kudo-controller configured" in init("--allow-downgrade").out


def test_newer_crds_are_noticed_without_a_controller(init, kubectl):
    init("--crd-only --wait")
    path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/novelty"
    patch = [{"op": "add", "path": path, "value": {"type": "string"}}]
    kubectl("patch crd instances.kudo.dev --type json -p", json.dumps(patch))
    refused = init(fails=True)
    assert (refused.out, "v1beta1.spec.novelty" in refused.err) == ("", True)
    assert "instances.kudo.dev configured" in init("--crd-only --allow-downgrade").out


def test_a_chosen_account_must_exist(init, kubectl):
    init()
    assert 'no ServiceAccount "ops"' in init("--service-account ops", fails=True).err
    kubectl("create serviceaccount ops -n kudo-system")
    init("--service-account ops --wait")
    kubectl("auth can-i watch instances -A --as system:serviceaccount:kudo-system:ops")


def test_someone_without_the_rights_is_told_what_it_takes(init, plane):
    assert "cluster-admin" in init(fails=True, kubeconfig=plane.kubeconfig_for("ada")).err


def test_the_uninstall_without_a_checkout_takes_the_add_on_too(kubectl):
    [command] = re.findall(r"kubectl (delete -n .*)\\\n(.*)", MANUAL.read_text())
    kubectl("apply -k deploy/")
    kubectl("apply -k deploy/kudo-compatible")

    kubectl(" ".join(command), warning="deleting cluster-scoped resources")

    left = kubectl("get -f deploy/ -f deploy/kudo-compatible --ignore-not-found -o name")
    assert left == "namespace/kudo-system\n"


def test_the_uninstall_of_the_manual_leaves_instances_and_shared_versions(kubectl):
    assert f"kubectl {UNINSTALL}\n" in MANUAL.read_text()
    kubectl("apply -f crds/ -f deploy/1-namespace.yaml")
    kubectl("wait --for condition=Established -f crds/")
    kubectl.create(operator_version(), flags="-n kudo-system")
    kubectl.create(instance())
    kubectl("apply -k deploy/")

    kubectl(UNINSTALL)

    left = kubectl.get("-f crds/ -f deploy/ --ignore-not-found")["items"]
    left += kubectl.get("kudo -A")["items"]
    assert not any("deletionTimestamp" in each["metadata"] for each in left)
    assert sorted(each["kind"] for each in left) == [
        *["CustomResourceDefinition"] * 4,
        "Instance",
        "Namespace",
        "OperatorVersion",
    ]
