"""A cluster whose controller is behind the proxy."""

from contextlib import AsyncExitStack

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.chaos.proxy import Proxy
from tests.support.cluster import Cluster, Controller
from tests.support.servers.installed import free_port


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("proxied")) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
        Cluster(control_plane, controller=False) as running,
    ):
        opened, address = AsyncExitStack(), f"127.0.0.1:{free_port()}"
        proxy = Proxy(control_plane, "controller", ["system:masters"])
        running.proxy = running.run(opened.enter_async_context(proxy))
        running.metrics = f"http://{address}/metrics"
        kubeconfig = running.run(proxy.kubeconfig_for("only"))
        running.controller = Controller(kubeconfig, f"--http-address={address}")
        running.controller.program = ["tests.chaos.hurried", ""]
        try:
            with running.controller:
                yield running
        finally:
            running.run(opened.aclose())


@pytest.fixture
def space(cluster):
    return cluster.space()
