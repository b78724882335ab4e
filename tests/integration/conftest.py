"""One real control plane, simulated node and controller for all the tests; a namespace each."""

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("cluster"), audit_log=True) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
        Cluster(control_plane) as running,
    ):
        yield running


@pytest.fixture
def space(cluster):
    log = cluster.controller.log
    start = len(log)
    yield cluster.space()
    said = "".join(log[start:])
    print(said)  # Shown when the test fails.
    assert "Traceback" not in said
