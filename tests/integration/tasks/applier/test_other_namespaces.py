"""An object goes to the namespace that its template names, and never moves by itself."""

from textwrap import dedent

import pytest

from tests.support.manifests import (
    HOLD,
    POD_STATE,
    claim,
    config_map,
    instance,
    operator_version,
    workload,
)

VALUE = {"name": "value", "default": "1"}
CLAIMS = (
    "volumeClaimTemplates: [{metadata: {name: data}, spec: "
    "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)


@pytest.fixture
def other(cluster, space):
    """A namespace in which the account of `with_account` has rights."""
    other, account = cluster.space(), f"--serviceaccount={space.name}:installer"
    for each in (space, other):
        each.kubectl("create", "rolebinding", "installer", "--clusterrole=cluster-admin", account)
    return other


def with_account(**fields):
    manifest = instance(**fields)
    manifest["spec"]["serviceAccountName"] = "installer"
    return manifest


def in_namespace(namespace, template):
    return dedent(template).replace("\nmetadata:\n", f"\nmetadata:\n  namespace: {namespace}\n")


def test_it_is_made_repaired_pruned_and_deleted_there_beside_its_namesake(space, other):
    here, there = config_map(value="here"), in_namespace(other.name, config_map(value="there"))
    extra = in_namespace(other.name, config_map("extra"))
    both = f"{dedent(here)}\n---\n{there}"
    space.apply(operator_version({"both": both, "extra": extra}), with_account())
    inventory = space.wait_ready().inventory
    assert (space.value(), other.value()) == ("here", "there")
    assert f"ConfigMap {other.name}/db" in map(str, inventory)
    assert "ownerReferences" not in other.get("ConfigMap")["metadata"]

    other.patch("ConfigMap", "db", {"data": {"value": "edited"}})
    other.wait_value("there")
    other.delete("ConfigMap")
    other.wait_value("there")

    space.apply(operator_version({"both": both}, version="2"), with_account(version="2"))
    space.wait_ready()
    assert other.names("ConfigMap") == {"db"}
    space.delete()
    space.wait_gone()
    assert not other.names("ConfigMap")


def test_an_instance_of_the_same_name_there_cannot_take_it(space, other):
    space.apply(operator_version({"c": in_namespace(other.name, config_map())}), with_account())
    space.wait_ready()
    other.apply(operator_version({"c": config_map(value="theirs")}), instance())
    assert f"belongs to the Instance {space.name}/db" in other.wait_stalled().message
    assert other.value() == "x"


def test_a_workload_there_follows_its_own_configuration_and_pods(space, other):
    volume = "volumes: [{name: c, configMap: {name: db}}]"
    templates = {
        "c": in_namespace(other.name, config_map(value="{{ params.value }}")),
        "app": in_namespace(other.name, workload("Deployment", pod_spec=volume)),
    }
    space.apply(operator_version(templates, parameters=[VALUE]), with_account())
    space.wait_ready()
    before = other.get("Deployment")["spec"]["template"]
    space.apply(with_account(value="2"))
    space.wait_ready()
    assert other.get("Deployment")["spec"]["template"] != before

    for pod in other.names("Pod"):
        other.annotate("Pod", pod, POD_STATE, HOLD)
    space.wait_message(f"Deployment {other.name}/db")


def test_a_claim_there_is_guarded_like_one_at_home(space, other):
    template = in_namespace(other.name, workload("StatefulSet", spec=CLAIMS))
    space.apply(operator_version({"set": template}), with_account())
    space.wait_ready()
    name = f"{other.name}/data-db-0"
    space.wait_status(lambda status: [each.name for each in status.claims] == [name])

    other.delete("PersistentVolumeClaim", "data-db-0")
    space.wait_message(f"lasts only as long as Pod {other.name}/db-0")
    other.delete("Pod", "db-0")
    space.wait_message(f"The data of PersistentVolumeClaim {name} is gone")
    space.annotate("Instance", "db", "kudo.dev/accept-loss", name)
    space.wait_status(lambda status: status.condition("Ready").status == "True")


def test_a_refused_instance_goes_on_once_it_has_an_account(space, other):
    both = f"{dedent(config_map('first'))}\n---\n{in_namespace(other.name, config_map())}"
    space.apply(operator_version({"both": both}), instance())
    assert "set spec.serviceAccountName" in space.wait_stalled().message
    assert not space.names("ConfigMap") | other.names("ConfigMap")
    space.apply(with_account())
    space.wait_status(lambda status: status.condition("Ready").status == "True")
    assert other.names("ConfigMap") == {"db"}


def test_a_cluster_scoped_object_needs_no_account_for_a_stray_namespace(space):
    name = f"policy-{space.name}"
    stray = f"""
        apiVersion: storage.k8s.io/v1
        kind: CSINode
        metadata: {{name: {name}, namespace: kube-system}}
        spec: {{drivers: []}}
        """
    space.apply(operator_version({"stray": stray}), instance())
    assert [str(each) for each in space.wait_ready().inventory] == [f"CSINode {name}"]


def test_data_does_not_follow_a_change_of_namespace(space, other):
    template = in_namespace("{{ params.value }}", workload("StatefulSet", spec=CLAIMS))
    space.apply(
        operator_version({"set": template}, parameters=[VALUE]), with_account(value=space.name)
    )
    space.wait_ready()
    space.apply(with_account(value=other.name))
    assert "data does not move between namespaces" in space.wait_stalled().message
    assert (space.names("StatefulSet"), other.names("StatefulSet")) == ({"db"}, set())


def test_an_object_without_data_follows_a_change_of_namespace(space, other):
    template = {"c": in_namespace("{{ params.value }}", config_map())}
    space.apply(operator_version(template, parameters=[VALUE]), with_account(value=space.name))
    space.wait_ready()
    space.apply(with_account(value=other.name))
    space.wait_ready()
    assert (space.names("ConfigMap"), other.names("ConfigMap")) == (set(), {"db"})


@pytest.mark.parametrize("manifest", [instance, with_account])
def test_what_an_earlier_release_put_in_the_instances_namespace_stays(
    cluster, space, other, manifest
):
    template = config_map(value="{{ params.value }}")
    space.apply(operator_version({"c": template}, parameters=[VALUE]), manifest())
    space.wait_ready()
    with cluster.controller.down():
        inventory = space.get("Instance")["status"]["inventory"]
        assert inventory[0].pop("asRendered")
        space.patch("Instance", "db", {"status": {"inventory": inventory}}, "status")

    named = {"c": in_namespace(other.name, template)}
    space.apply(operator_version(named, parameters=[VALUE], version="2"))
    for value in ("2", "3"):
        space.apply(manifest(version="2", value=value))
        space.wait_ready()
        assert space.value() == value
    space.wait_event("NamespaceIgnored", "stays in the Instance's")
    space.delete("ConfigMap")
    space.wait_value("3")
    assert not other.names("ConfigMap")


def test_a_claim_that_was_kept_in_the_instances_namespace_is_used_there(space, other):
    space.apply(operator_version({"data": claim()}), with_account())
    space.wait_ready()
    space.delete()
    space.wait_gone()
    named = {"data": in_namespace(other.name, claim())}
    space.apply(operator_version(named, version="2"), with_account(version="2"))
    assert [str(each) for each in space.wait_ready().inventory] == ["PersistentVolumeClaim db"]
    assert not other.names("PersistentVolumeClaim")


def test_a_reinstall_does_not_leave_the_claims_of_a_stateful_set_behind(space, other):
    template = workload("StatefulSet", spec=CLAIMS)
    space.apply(operator_version({"set": template}), with_account())
    space.wait_ready()
    space.delete()
    space.wait_gone("Pod", "db-0")
    named = {"set": in_namespace(other.name, template)}
    space.apply(operator_version(named, version="2"), with_account(version="2"))
    assert f'data-db-0 is kept in namespace "{space.name}"' in space.wait_stalled().message
    assert not other.names("StatefulSet")


def test_namesakes_here_and_there_have_each_their_own_claims(space, other):
    here = workload("StatefulSet", spec=CLAIMS)
    space.apply(operator_version({"here": here, "there": in_namespace(other.name, here)}))
    space.apply(with_account())
    space.wait_ready()
    assert other.names("PersistentVolumeClaim") == {"data-db-0"}


@pytest.mark.parametrize("is_at_home", [True, False])
def test_a_workload_there_outlasts_finalizers_when_the_namespace_is_deleted(
    cluster, space, other, is_at_home
):
    holder = space if is_at_home else other
    templates = {
        "managed": in_namespace(holder.name, config_map()),
        "app": in_namespace(other.name, workload("Deployment")),
    }
    password = {"name": "password", "generate": True}
    space.apply(operator_version(templates, parameters=[password]), with_account())
    space.wait_ready()
    holder.patch("ConfigMap", "db", {"metadata": {"finalizers": ["example.com/hold"]}})
    cluster.settle()
    space.delete("Namespace", space.name)
    space.wait_message("its deletion waits for the finalizer example.com/hold")
    assert other.names("Deployment") == {"db"}
    holder.patch("ConfigMap", "db", {"metadata": {"finalizers": None}})
    space.wait_gone()
    assert not other.names("Deployment")


def test_a_kudo_package_is_overruled_as_in_kudo(space, other):
    version = operator_version({"c": in_namespace(other.name, config_map("db"))}, engine="go")
    space.apply(version, with_account())
    space.wait_event("NamespaceIgnored", "went into the Instance's")
    assert (space.names("ConfigMap"), other.names("ConfigMap")) == ({"db"}, set())
