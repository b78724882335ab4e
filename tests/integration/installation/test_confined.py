"""examples/confined, in a cluster that has nothing of deploy/."""

from kudo_py.installation.manifests import ManifestOptions, container_of, deployment_in, manifests
from tests.support.cli import Kudo
from tests.support.cluster import Cluster, Controller
from tests.support.samples.package import write_package
from tests.support.samples.typed import comes_to
from tests.support.servers.installed import free_port, kubeconfig_as, token_of


def test_the_namespaces_admin_can_install_and_its_viewer_can_look(plane, kubectl, init, tmp_path):
    init("--crd-only")
    kubectl("wait --for condition=Established -f crds/")
    with Cluster(plane, controller=False) as cluster:
        space = cluster.space()
        kubectl(f"label namespace {space.name} pod-security.kubernetes.io/warn=restricted")
        kubectl(f"apply -n {space.name} -f examples/confined/")
        for role in ("admin", "view"):
            space.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
            space.wait_for("ClusterRole", role, lambda body: "operatorversions" in str(body))

        container = container_of(space.get("Deployment", "kudo-controller"))
        assert (
            container["image"] == container_of(deployment_in(manifests(ManifestOptions())))["image"]
        )
        flags = [
            flag.replace("$(NAMESPACE)", space.name).replace(":8080", f"127.0.0.1:{free_port()}")
            for flag in container["args"][1:]
        ]
        kudo, package = Kudo(space), write_package(tmp_path / "web")
        admin, viewer = (("--kubeconfig", plane.kubeconfig_for(each)) for each in ("admin", "view"))
        with Controller(kubeconfig_as(space, {"token": token_of(space)}), *flags):
            kudo(f"install {package} --instance db --wait", *admin)
            assert "COMPLETE" in kudo("plan history --instance db", *viewer)[0]
            comes_to(space, "delete", "crd", "--all", "--dry-run=server", refusal="uninstall-guard")
            assert "forbidden" in kudo.error("uninstall --instance db", *viewer)
            kudo("uninstall --instance db --wait", *admin)
