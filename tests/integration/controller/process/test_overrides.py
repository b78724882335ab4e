"""What an administrator can choose in kudo-controller-overrides, as a tenant meets it."""

from contextlib import contextmanager

from tests.support.cli import Kudo
from tests.support.manifests import config_map, instance, operator_version, resource
from tests.support.paths import REPOSITORY
from tests.support.servers.installed import Replica

OVERRIDES = "kudo-controller-overrides"


@contextmanager
def overridden(system, **data):
    """A replica that was started after an upgrade."""
    system.delete("coordination.k8s.io/v1/Lease", "kudo-controller")
    system.apply(resource("ConfigMap", OVERRIDES, "v1", data=data))
    try:
        system.kubectl("apply", "-f", REPOSITORY / "deploy", "-l", "!app.kubernetes.io/version")
        with Replica(system.cluster):
            yield
    finally:
        system.delete("ConfigMap", OVERRIDES)


def test_without_the_group_only_a_named_account_has_rights(space, system):
    with overridden(system, TENANT_GROUP=""):
        space.apply(operator_version({"c": config_map()}), manifest := instance())
        space.wait_message('kudo-tenant" cannot patch resource "configmaps"')
        account = f"--serviceaccount={space.name}:default"
        space.kubectl("create", "rolebinding", "mine", "--clusterrole=admin", account)
        manifest["spec"]["serviceAccountName"] = "default"
        space.apply(manifest)
        space.wait_ready()


def test_a_tenant_can_operate_an_instance_of_a_shared_version(cluster, space, system):
    platform, kudo = cluster.space(), Kudo(space)
    space.kubectl("create", "rolebinding", "ada", "--clusterrole=admin", "--user=ada")
    ada = "--kubeconfig", cluster.control_plane.kubeconfig_for("ada")
    with overridden(system, SHARED_NAMESPACES=f"kudo-system,{platform.name}"):
        for name, source in (("near", system), ("far", platform)):
            source.apply(operator_version(parameters=[{"name": "a"}]))
            manifest = instance(name)
            manifest["spec"]["operatorVersion"]["namespace"] = source.name
            space.apply(manifest)
        assert "app-1" in "".join(kudo("get operatorversions", *ada, "-n", "kudo-system"))
        kudo("update --instance near -p a=1 --wait", *ada)

        assert "Plan deploy [COMPLETE]" in "".join(kudo("plan status --instance far --wait", *ada))
        assert "COMPLETE" in kudo("plan history --instance far", *ada)[0]
        advice = kudo.error("update --instance far -p a=1", *ada).split("`")[1]
        platform.kubectl(*advice.split()[1:])
        kudo("update --instance far -p a=1 --wait", *ada)
