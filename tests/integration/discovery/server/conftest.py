"""A control plane of its own, since an APIService with no server holds up a whole cluster."""

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support.cluster import Cluster
from tests.support.servers.aggregated import API_SERVICE, Server, install


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("aggregated"), audit_log=True) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
        Cluster(control_plane) as running,
    ):
        yield running


@pytest.fixture(scope="module")
def home(cluster):
    return install(cluster)


@pytest.fixture(scope="module", autouse=True)
def server(home):
    with Server(home) as running:
        assert running.fetch("/readyz")[0] == 503
        running.take_the_traffic()
        yield running
        home.delete(*API_SERVICE)
        assert "traceback" not in "".join(running.log)
