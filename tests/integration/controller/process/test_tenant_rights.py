"""Writing an Instance gives a tenant nothing beyond their namespace."""

import json
import re

import pytest

from tests.support.manifests import (
    claim,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)
from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.usefixtures("replica")

CONTROLLER = "system:serviceaccount:kudo-system:kudo-controller"
TENANT = "system:serviceaccount:kudo-system:kudo-tenant"
SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {key: hidden}}"


def as_account(name, **parameters):
    manifest = instance(**parameters)
    manifest["spec"]["serviceAccountName"] = name
    return manifest


def audit(cluster):
    lines = cluster.control_plane.audit_log.read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if '"userAgent":"kudo-controller"' in line]


def test_a_new_namespace_needs_no_set_up_and_all_is_done_as_the_tenant(cluster, space):
    templates = {"c": config_map(), "data": claim(), "app": workload("StatefulSet")}
    plans = {"deploy": plan(*templates), "cleanup": plan("job")}
    space.apply(operator_version(templates | {"job": workload("Job")}, plans), instance())
    space.wait_ready()
    space.delete()
    space.wait_gone()
    space.wait_event("PlanFinished", "cleanup")

    own = {"instances", "operatorversions", "events", "controllerrevisions"}
    users = {
        entry.get("impersonatedUser", {}).get("username")
        for entry in audit(cluster)
        if (about := entry.get("objectRef", {})).get("namespace") == space.name
        and about["resource"] not in own
    }
    assert users == {TENANT}


def test_a_cluster_role_is_refused_and_the_permission_is_named(space):
    space.apply(operator_version({"role": cluster_role()}), instance())
    message = space.wait_message("forbidden").condition("Ready").message
    assert f'User "{TENANT}" cannot patch resource "clusterroles"' in message
    assert "spec.serviceAccountName" in message
    assert space.get("ClusterRole", f"{space.name}-db") is None
    space.delete()
    space.wait_gone()


def role_of(namespace, owner, name):
    """A ClusterRole with the marks of that Instance."""
    role = resource("ClusterRole", name, "rbac.authorization.k8s.io/v1")
    role["metadata"]["labels"] = {"heritage": "kudo", "kudo.dev/instance": owner}
    role["metadata"]["annotations"] = {"kudo.dev/instance-namespace": namespace}
    return role


def test_a_refusal_does_not_tell_whether_a_cluster_role_exists(space):
    space.apply(role_of("elsewhere", "db", f"{space.name}-managed"))
    space.apply(resource("ClusterRole", f"{space.name}-plain", "rbac.authorization.k8s.io/v1"))
    names = ["absent", "plain", "managed"]
    space.apply(operator_version({"role": cluster_role()}), *map(instance, names))
    messages = {
        space.wait_message("forbidden", name).condition("Ready").message.replace(name, "NAME")
        for name in names
    }
    assert len(messages) == 1, messages


def test_a_refusal_does_not_tell_whether_another_tenants_instance_exists(cluster, space):
    other, names = cluster.space(), ["living", "deleted"]
    other.apply(instance("living"))
    space.apply(*(role_of(other.name, name, f"{space.name}-{name}") for name in names))
    account = f"--serviceaccount={space.name}:reader"
    space.kubectl("create", "clusterrole", space.name, "--verb=get", "--resource=clusterroles")
    space.kubectl(
        "create", "clusterrolebinding", space.name, f"--clusterrole={space.name}", account
    )
    space.apply(operator_version({"role": cluster_role()}))
    for name in names:
        space.apply(as_account("reader") | {"metadata": {"name": name}})
    messages = {space.wait_stalled(name).message.replace(name, "NAME") for name in names}
    assert len(messages) == 1, messages


def test_a_cluster_scoped_kind_stays_out_of_reach_when_it_aggregates_to_admin(space):
    space.apply("""
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata:
          name: careless
          labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
        rules: [{apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: ["*"]}]
        """)
    space.wait_for("ClusterRole", "admin", lambda role: "priorityclasses" in str(role))
    template = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: me}}"
    space.apply(operator_version({"first": template}), instance())
    assert space.wait_message('cannot patch resource "priorityclasses"').active_run


def test_a_package_cannot_bind_more_than_admin(space):
    binding = """
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: db}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, name: default}]
        """
    space.apply(operator_version({"binding": binding}), instance())
    assert space.wait_message("attempting to grant RBAC permissions").active_run


def test_a_package_cannot_write_to_or_delete_from_another_namespace(cluster, space):
    other = cluster.space()
    other.apply(config_map("theirs"))
    template = (
        f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: %s, namespace: {other.name}}}}}"
    )
    templates = {"new": template % "mine", "old": template % "theirs"}
    space.apply(operator_version(templates, {"deploy": plan("delete-old", "new")}), instance())
    message = space.wait_stalled().message
    assert f'ConfigMap mine in namespace "{other.name}"' in message
    assert "set spec.serviceAccountName" in message
    assert (space.names("ConfigMap"), other.names("ConfigMap")) == (set(), {"theirs"})


def test_an_account_has_in_another_namespace_just_the_rights_that_it_is_given(cluster, space):
    other, account = cluster.space(), f"--serviceaccount={space.name}:installer"
    template = {"c": config_map(f"mine\n          namespace: {other.name}")}
    space.apply(operator_version(template), as_account("installer"))
    space.wait_message(f'"configmaps" in API group "" in the namespace "{other.name}"')
    assert not other.names("ConfigMap")
    other.kubectl("create", "rolebinding", "installer", "--clusterrole=edit", account)
    space.wait_ready()
    assert other.names("ConfigMap") == {"mine"}


@pytest.mark.parametrize(
    ("template", "task"),
    [
        ("{apiVersion: v1, kind: Secret, metadata: {name: ../../OTHER/secrets/theirs}}", "t"),
        (
            "{apiVersion: v1, kind: Secret, metadata: {name: ../../OTHER/secrets/theirs}}",
            "delete-t",
        ),
        (
            "{apiVersion: v1, kind: Secret, metadata: {name: ..%2F..%2FOTHER%2Fsecrets%2Ftheirs}}",
            "t",
        ),
        ("{apiVersion: v1/namespaces/OTHER, kind: Secret, metadata: {name: theirs}}", "t"),
        (
            workload(
                "Deployment",
                pod_spec="volumes: [{name: s, secret: {secretName: ../../OTHER/secrets/theirs}}]",
            ),
            "t",
        ),
    ],
    ids=["apply", "delete", "escaped", "api version", "dependencies hash"],
)
def test_no_name_leads_to_another_namespaces_secret(cluster, space, template, task):
    other = cluster.space()
    other.apply(SECRET)
    package = operator_version({"t": template.replace("OTHER", other.name)}, {"deploy": plan(task)})
    space.apply(package, instance())
    assert "cannot be a name" in space.wait_stalled().message
    assert [entry for entry in audit(cluster) if other.name in entry["requestURI"]] == []


def test_watches_see_only_labelled_objects_and_its_own_secret(cluster, space, replica):
    space.apply(operator_version({"secret": SECRET, "app": workload("Deployment")}), instance())
    space.wait_ready()
    ours = {"instances", "operatorversions", "planruns", "namespaces", "storageclasses"}
    ours |= {"horizontalpodautoscalers", "scaledobjects"}
    broad = [
        entry["requestURI"]
        for entry in audit(cluster)
        if entry["verb"] in ("list", "watch") and entry["objectRef"]["resource"] not in ours
        if entry["objectRef"].get("apiGroup") != "operators.kudo.dev"
        # Other tests on this cluster run confined controllers, and read as a tenant.
        if entry.get("impersonatedUser", entry["user"])["username"] == CONTROLLER
    ]
    assert any("/secrets?labelSelector=heritage" in uri for uri in broad)
    narrow = "labelSelector=(heritage|kudo.dev)|fieldSelector=metadata.name|/kudo-system/leases"
    assert [uri for uri in broad if not re.search(narrow, uri)] == []


def test_an_account_has_exactly_its_own_rights(space):
    templates = {"c": config_map(), "role": cluster_role()}
    space.apply(operator_version(templates), as_account("installer"))
    space.wait_message(f'{space.name}:installer" cannot patch resource "configmaps"')

    account = f"--serviceaccount={space.name}:installer"
    space.kubectl(
        "create", "clusterrolebinding", space.name, "--clusterrole=cluster-admin", account
    )
    space.wait_ready()
    space.delete()
    space.wait_gone()
    assert space.get("ClusterRole", f"{space.name}-db") is None


def test_an_account_in_another_namespace_cannot_be_named(space):
    manifest = json.dumps(as_account("kudo-system:kudo-controller"))
    assert "should match" in space.kubectl("apply", "-f", "-", text=manifest, check=False).stderr


def test_what_could_not_be_deleted_with_a_namespace_is_named(space, replica):
    account = f"--serviceaccount={space.name}:installer"
    space.kubectl(
        "create", "clusterrolebinding", space.name, "--clusterrole=cluster-admin", account
    )
    space.apply(operator_version({"role": cluster_role()}), as_account("installer"))
    space.wait_ready()
    space.kubectl("delete", "clusterrolebinding", space.name)
    space.delete("Namespace", space.name)
    space.wait_gone()
    assert replica.wait_line(f"Left behind, to delete by hand: ClusterRole {space.name}-db")


def test_operator_versions_come_only_from_shared_namespaces(cluster, space, system):
    private = cluster.space()
    for source in (private, system):
        source.apply(operator_version({"c": config_map(value=source.name)}))
    manifest = instance()
    manifest["spec"]["operatorVersion"]["namespace"] = private.name
    space.apply(manifest)
    assert f"Use one from: {space.name}, kudo-system" in space.wait_stalled().message
    assert space.status().plan_status == {}

    manifest["spec"]["operatorVersion"]["namespace"] = system.name
    space.apply(manifest)
    space.wait_ready()


def test_the_compatible_add_on_restores_kudos_trust(space, system):
    system.kubectl("apply", "-k", REPOSITORY / "deploy" / "kudo-compatible")
    try:
        space.apply(operator_version({"role": cluster_role()}), instance())
        space.wait_ready()
        assert space.get("ClusterRole", f"{space.name}-db")
    finally:
        system.kubectl("delete", "-k", REPOSITORY / "deploy" / "kudo-compatible")
