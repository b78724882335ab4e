"""Removing kudo-py, by accident and on purpose, while Instances exist."""

import re
from contextlib import ExitStack

import pytest

from kudo_py.api import uninstall_guard
from kudo_py.kube.kinds import CRD
from tests.support.cluster import Controller
from tests.support.manifests import config_map, instance, operator_version, plan, workload
from tests.support.paths import REPOSITORY
from tests.support.samples import typed
from tests.support.servers.installed import Replica, installed
from tests.support.servers.shards import install_shard, labelled, wait_held
from tests.support.space import Space

GUARD = [f"{each['apiVersion']}/{each['kind']}" for each in uninstall_guard.manifests()]
DEPLOY, CRDS = REPOSITORY / "deploy", REPOSITORY / "crds"
TRY = "delete", "crd", "instances.kudo.dev", "--dry-run=server"
ADVICE = "To remove everything on purpose"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("uninstalling")) as running:
        yield running


@pytest.fixture
def system(cluster):
    return Space(cluster, "kudo-system")


def wait_guarded(system):
    typed.comes_to(system, *TRY, refusal=ADVICE)


def wait_unguarded(system):
    for kind in GUARD:
        system.wait_gone(kind, uninstall_guard.NAME)
    typed.comes_to(system, *TRY)


def reinstall(system):
    system.kubectl("apply", "-k", DEPLOY)
    system.kubectl("scale", "deployment", "kudo-controller", "--replicas=0")
    system.wait_for("ClusterRole", "admin", lambda role: "operatorversions" in str(role))
    system.delete("coordination.k8s.io/v1/Lease", "kudo-controller")


def test_a_controller_run_by_hand_keeps_the_guard_while_instances_exist(cluster, system):
    space = cluster.space()
    with Controller(cluster.kubeconfig):
        space.apply(operator_version(), instance())
        wait_guarded(system)
        for kind, manifest in zip(GUARD, uninstall_guard.manifests(), strict=True):
            before = system.get(kind, uninstall_guard.NAME)
            assert before["spec"] == manifest["spec"]
            system.delete(kind, uninstall_guard.NAME)
            system.wait_for(kind, uninstall_guard.NAME)
        wait_guarded(system)
        system.kubectl("delete", "namespace", cluster.space().name, "--wait=false")

        space.apply(instance("second"))
        space.wait_ready("second")
        before = len(cluster.requests())
        space.apply(instance("third"))
        space.wait_ready("third")
        space.kubectl("delete", "instance", "third", "second")
        made = cluster.requests()[before:]
        assert [each for each in made if "admission" in each or each == "list instances"] == []

        space.delete()
        wait_unguarded(system)


def test_the_refusal_names_a_way_out_for_when_no_controller_runs(cluster, system):
    space = cluster.space()
    with Controller(cluster.kubeconfig):
        space.apply(operator_version(), instance())
        wait_guarded(system)
    space.kubectl("delete", "instance", "db")
    said = system.kubectl(*TRY, check=False).stderr
    system.kubectl(*re.findall(r"`kubectl (.*?)`", said)[-1].split())
    wait_unguarded(system)


def test_an_empty_shard_leaves_the_guard_to_the_instances_of_another(cluster, system, tmp_path):
    install_shard(system, "blue", tmp_path)
    system.kubectl("scale", "deployment", "kudo-controller-blue", "--replicas=0")
    space = cluster.space()
    with ExitStack() as stack:
        blue = stack.enter_context(Replica(cluster, shard="blue"))
        space.apply(operator_version(), labelled(instance(), "blue"))
        wait_guarded(system)
        wait_held(space, "blue")
        blue.kill()
        stack.enter_context(Replica(cluster))
        system.delete(GUARD[0], uninstall_guard.NAME)
        system.wait_for(GUARD[0], uninstall_guard.NAME)
        space.delete()
        blue.start()
        wait_unguarded(system)
    system.kubectl("delete", "-k", tmp_path / "blue")


def test_no_way_of_deleting_the_manifests_touches_an_application(cluster, system):
    def state():
        objects = space.list("Pod") + space.list("Deployment") + system.list("OperatorVersion")
        objects += space.list("Instance") + space.list(typed.path_of("Shop"))
        objects += [system.get("Instance", "db"), system.get("ConfigMap", "db")]
        return {(o["metadata"]["uid"], o["metadata"].get("deletionTimestamp")) for o in objects}

    def refused(*arguments):
        done = system.kubectl("delete", *arguments, check=False)
        assert (done.returncode, uninstall_guard.NAME in done.stderr) == (1, True), done.stderr

    space, templates = cluster.space(), {"web": workload("Deployment")}
    reinstall(system)
    with Replica(cluster):
        system.apply(typed.version_for("Shop", plans={"deploy": plan("done")}))
        typed.wait_verdict(system, "shop-1")
        shop = typed.typed("Shop", "shop")
        typed.apply(space, shop)
        space.apply(operator_version(templates), instance())
        system.apply(operator_version({"settings": config_map()}), instance())
        system.wait_ready()
        typed.wait_ready(space, "Shop", "shop")
        system.wait_for(
            CRD.name,
            "shops.operators.kudo.dev",
            lambda got: got["metadata"]["annotations"]["kudo.dev/in-use"] == "true",
        )
        runs, before = space.wait_ready().runs, state()
        wait_guarded(system)
        refused("-k", DEPLOY)
    assert not system.get("Deployment", "kudo-controller")

    for cascade in ("background", "foreground", "orphan"):
        refused("-k", DEPLOY, f"--cascade={cascade}")
    refused("-f", CRDS)
    prune = "--prune", "--all", f"--prune-allowlist={CRD.api_version}/{CRD.name}"
    pruned = system.kubectl("apply", "-f", DEPLOY / "1-namespace.yaml", *prune, check=False)
    assert uninstall_guard.NAME in pruned.stderr
    refused("namespace", "kudo-system")
    refused("crd", "-l", "kudo.dev/kind-of")
    refused("--raw", CRD.path())
    kept = system.kubectl("get", "-k", DEPLOY, "--ignore-not-found", "-o", "yaml").stdout
    assert "deletionTimestamp" not in kept
    assert (len(system.list(CRD.name)), state()) == (5, before)

    reinstall(system)
    with Replica(cluster):
        other = cluster.space()
        other.apply(operator_version(), instance())
        other.wait_ready()
        assert (space.wait_ready().runs, state()) == (runs, before)

        manual = (REPOSITORY / "docs/administration/install.md").read_text()
        [steps] = re.findall(r"### Removing everything.*?```sh\n(.*?)```", manual, re.DOTALL)
        space.kubectl("delete", "shops", "--all")
        for line in steps.splitlines():
            words = (DEPLOY if word == "deploy/" else word for word in line.split()[1:])
            typed.comes_to(Space(cluster, ""), *words)
    assert (system.list(CRD.name), system.get("Namespace", "kudo-system")) == ([], None)
