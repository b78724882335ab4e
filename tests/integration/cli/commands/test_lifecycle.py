"""Installing, changing, inspecting and removing an Instance."""

import json
import re
import socket

import pytest

from kudo_py import kyaml
from kudo_py.sandbox import ControlPlane
from tests.support import earlier_release
from tests.support.manifests import resource
from tests.support.paths import REPOSITORY
from tests.support.samples.package import with_parameter

VERSION = "web-1.10-1.0.0"
VALKEY = REPOSITORY / "operators/valkey/2.0.0"


def test_what_a_dry_run_prints_installs_with_kubectl(kudo, space, package):
    line = "install --instance db --service-account installer --dry-run -o yaml -p greeting=1.10"
    printed = "\n".join(kudo(line, package(), "--kubeconfig", "absent"))
    assert space.get("Instance") is None
    account = f"--serviceaccount={space.name}:installer"
    space.kubectl("create", "rolebinding", "installer", "--clusterrole=admin", account)
    space.kubectl("apply", "-f", "-", text=printed)
    space.wait_ready()
    assert space.get("Instance")["spec"]["serviceAccountName"] == "installer"
    assert space.get("ConfigMap")["data"]["greeting"] == "1.10"
    assert "already installed" in kudo("install --skip-instance", package())[0]


def test_an_instance_from_install_to_uninstall(kudo, space, package):
    here = space.name
    old = package(with_parameter("{name: legacy, required: false}"))
    values = "-p", "greeting=1.10", "-p", "legacy=x", "-p", "labels={a: b}"
    lines = kudo("install --instance db --wait", old, *values)
    assert lines[:4] == [
        f"operator {here}/web created",
        f"operatorversion {here}/{VERSION} created",
        f"instance {here}/db created",
        "Plan deploy [IN_PROGRESS]",
    ]
    assert lines[-2:] == ["Plan deploy [COMPLETE]", f"instance {here}/db ready"]
    assert space.get("ConfigMap")["data"]["greeting"] == "1.10"

    lines = kudo("update --instance db --wait -p replicas=2", "-p", "labels={c: d}")
    assert lines[0] == "Instance db was updated."
    finished = [line for line in lines if re.fullmatch(r"Plan \w+ \[COMPLETE\]", line)]
    assert finished == ["Plan relabel [COMPLETE]", "Plan deploy [COMPLETE]"]
    assert space.get("Deployment")["status"]["readyReplicas"] == 2

    lines = kudo("upgrade --instance db --wait", package(("1.0.0", "1.1.0")))
    assert lines[1] == f"instance {here}/db updated"
    assert space.status().completed.operator_version == "web-1.10-1.1.0"
    parameters = space.get("Instance")["spec"]["parameters"]
    assert parameters == {"greeting": "1.10", "replicas": 2, "labels": {"c": "d"}}

    assert kudo("uninstall --instance db --wait") == ["instance.kudo.dev/v1beta1/db deleted"]
    assert not space.names("Instance") | space.names("Deployment") | space.names("ConfigMap")
    assert len(space.names("OperatorVersion")) == 2


def test_what_is_installed_and_what_ran_can_be_read(kudo, space, package):
    kudo("install --wait", package())
    name, run = "web-instance", space.status("web-instance").run
    updated = space.status(name).plan_status["deploy"].last_updated_timestamp

    assert kudo(f"plan status --instance {name}") == [
        f'Plan(s) for "{name}" in namespace "{space.name}":',
        ".",
        f'└── {name} (Operator-Version: "{VERSION}" Active-Plan: "deploy")',
        "    ├── Plan deploy (serial strategy) [COMPLETE], last updated "
        f"{updated[:10]} {updated[11:19]}",
        "    │   └── Phase main (serial strategy) [COMPLETE]",
        "    │       ├── Step config [COMPLETE]",
        "    │       └── Step server [COMPLETE]",
        "    └── Plan relabel (parallel strategy) [NOT ACTIVE]",
        "        └── Phase main (serial strategy) [NOT ACTIVE]",
        "            └── Step config [NOT ACTIVE]",
    ]
    *plans, headings, row = kudo(f"plan history --instance {name}")
    assert headings.split()[:4] == ["RUN", "PLAN", "CAUSE", "RESULT"]
    assert row.split()[:5] == ["1", "deploy", "Install", "COMPLETE", run.started_at]
    assert plans == [
        f"deploy (last finished run at {run.finished_at} (COMPLETE))",
        "relabel (NEVER_RUN)",
        "",
    ]
    status = json.loads("".join(kudo(f"plan status --instance {name} -o json")))
    assert status == space.get("Instance", name)["status"]

    assert kudo("list instances") == [
        f'List of current installed instances in namespace "{space.name}":',
        ".",
        f"└── {name}",
    ]
    assert kudo("get instance") == kudo("get instances")
    assert kudo("get OperatorVersion")[2:] == [f"└── {VERSION}"]
    assert kudo("get all")[2:] == ["└── web", f"    └── {VERSION}", f"        └── {name}"]
    objects = json.loads("".join(kudo("get all -o json")))
    assert [each["kind"] for each in objects] == ["Operator", "OperatorVersion", "Instance"]
    assert kyaml.load_all("\n".join(kudo("get all -o yaml")), source="get") == objects


def test_a_bad_installation_writes_nothing(kudo, space, package):
    too_new = package(("appVersion", "kubernetesVersion: 99.0.0\nappVersion"))
    misspelt = package(("params.image", "params.imag"))

    assert 'Did you mean "replicas"?' in kudo.error("install -p replica=2", package())
    assert "needs Kubernetes 99.0 or later" in kudo.error("install", too_new)
    assert "templates/server.yaml:17" in kudo.error("install", misspelt)
    assert not space.names("Operator") | space.names("OperatorVersion") | space.names("Instance")


def test_a_bad_change_writes_nothing(kudo, space, package):
    fixed = ("default: hello", "default: hello\n    immutable: true")
    kudo("install --instance db --wait", package(fixed))
    broken = package(("1.0.0", "2.0.0"), ("params.image", "params.imag"))

    assert "already exists" in kudo.error("install --instance db", package(fixed))
    assert '"greeting" is immutable' in kudo.error("update --instance db -p greeting=hi")
    assert 'Did you mean "db"?' in kudo.error("uninstall --instance dbs")
    assert "templates/server.yaml:17" in kudo.error("upgrade --instance db", broken)
    assert space.get("Instance")["metadata"]["generation"] == 1
    assert space.names("OperatorVersion") == {VERSION}


def test_other_content_replaces_a_version_only_while_nothing_uses_it(kudo, space, cluster, package):
    numbers = with_parameter("{name: odd, type: map, default: {a: 2.0, b: null, c: 0.5}}")
    first, edited = package(), package(numbers)
    kudo("install --skip-instance", first)
    assert "replaced" in kudo("install --skip-instance", edited)[0]
    assert kudo("install --skip-instance", edited)[0].endswith("already installed")

    elsewhere = cluster.space()
    reference = {"name": VERSION, "namespace": space.name}
    elsewhere.apply(resource("Instance", "far", spec={"operatorVersion": reference}))
    assert f"is used by {elsewhere.name}/far" in kudo.error("install", first)
    assert space.get("OperatorVersion", VERSION)["metadata"]["generation"] == 2
    assert not space.names("Instance")


def test_a_namespace_is_created_only_on_request(kudo, space, package):
    new = "--namespace", f"{space.name}-new"
    assert "Add --create-namespace" in kudo.error("install", package(), *new)
    assert "There is no namespace" in kudo.error("get instances", *new)
    assert kudo("install --create-namespace", package(), *new)[0] == f"namespace {new[1]} created"


def test_an_unreachable_cluster_is_named(kudo, cluster, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unanswered.getsockname()[1]}"
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(re.sub(r"https://[\d.:]+", server, cluster.kubeconfig.read_text()))
        message = kudo.error("get instances", "--kubeconfig", kubeconfig)
    assert message.startswith(f"Error: Cannot reach the cluster at {server}")


def test_missing_crds_are_named(kudo, tmp_path):
    with ControlPlane(tmp_path, crds=False) as bare:
        message = kudo.error("get instances", "--kubeconfig", bare.kubeconfig)
    assert "has no CRD for Operator" in message


def test_rights_to_our_kinds_in_one_namespace_are_enough(kudo, space, cluster, package, tmp_path):
    kinds = "operators.kudo.dev,operatorversions.kudo.dev,instances.kudo.dev"
    space.kubectl("create", "role", "tenant", "--verb=*", f"--resource={kinds}")
    account = f"--serviceaccount={space.name}:default"
    space.kubectl("create", "rolebinding", "tenant", "--role=tenant", account)
    config = kyaml.load(cluster.kubeconfig.read_text(), source="the kubeconfig")
    config["users"][0]["user"] = {
        "token": space.kubectl("create", "token", "default").stdout.strip()
    }
    tenant = "--kubeconfig", tmp_path / "kubeconfig"
    tenant[1].write_text(kyaml.dump(config))

    assert kudo("install --instance db --wait", package(), *tenant)[-1].endswith("ready")
    assert kudo("uninstall --instance db --wait", *tenant)[-1].endswith("deleted")
    edited = package(("hello", "hi"))
    assert "you may not list the Instances" in kudo.error("install", edited, *tenant)


def test_the_example_toggles_its_exporter_and_keeps_its_data(kudo, space):
    kudo("install --instance db --wait -p password=no -p metrics=true", VALKEY)
    assert space.names("Deployment") == {"db-exporter"}
    kudo("update --instance db --wait -p metrics=false")
    assert not space.names("Deployment")

    assert kudo("uninstall --instance db --wait")[-1].endswith("Claim data-db-primary-0")
    assert space.names("PersistentVolumeClaim") == {"data-db-primary-0"}


def test_upgrading_the_example_takes_its_password_out_of_status(kudo, space, tmp_path):
    released = "operators/valkey/1.1.0"
    if not earlier_release.unpack(tmp_path, [released]):
        pytest.skip(f"This clone lacks the commit {earlier_release.COMMIT}")
    kudo("install --instance db --wait -p password=swordfish", tmp_path / released)
    assert "swordfish" in str(space.get("Instance", "db")["status"])
    kudo("upgrade valkey --instance db --wait")
    assert "swordfish" not in str(space.get("Instance", "db")["status"])
    space.patch("Instance", "db", {"spec": {"parameters": {"password": "open-sesame"}}})
    assert "immutable" in space.wait_stalled().message
    told = str(space.get("Instance", "db")["status"]) + str(space.list("Event"))
    assert "sesame" not in told
    assert "swordfish" not in told
