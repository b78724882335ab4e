"""The controller on a real API server, behind a proxy and trusting only an intermediate CA."""

import pytest
import yaml

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.integration.kube.kubeconfig.servers import HOST
from tests.support.cluster import Cluster, Controller
from tests.support.manifests import exec_task, instance, operator_version, plan, workload


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, chain):
    arguments = [f"--tls-sni-cert-key={chain.certificate},{chain.key}:{HOST}"]
    with (
        ControlPlane(tmp_path_factory.mktemp("proxied"), api_server_arguments=arguments) as plane,
        SimulatedNode(plane.kubeconfig),
        Cluster(plane, controller=False) as running,
    ):
        yield running


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_it_watches_applies_and_runs_commands_and_outlasts_the_proxys_outage(
    cluster, chain, proxy, tmp_path, scheme
):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {
        "server": cluster.control_plane.server.replace("127.0.0.1", HOST),
        "certificate-authority": str(chain.authority),
        "proxy-url": f"{scheme}://me:hunter2@{proxy.address}",
    }
    (kubeconfig := tmp_path / "config").write_text(yaml.safe_dump(config))
    space = cluster.space()
    version = operator_version(
        {"app": workload("Deployment")},
        tasks=[exec_task("greet", "true", selector={})],
        plans={"deploy": plan("app", "greet")},
    )
    with Controller(kubeconfig) as controller:
        space.apply(version, instance("before"))
        space.wait_ready("before")
        proxy.is_refusing = True
        proxy.cut()
        assert "through the proxy" in controller.wait_line("Request attempt")  # kopf's own.
        proxy.is_refusing = False
        space.apply(instance("after"))
        space.wait_ready("after")
        said = "".join(controller.log)
    assert "hunter2" not in said
    assert "Traceback" not in said
