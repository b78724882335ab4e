"""One real control plane, simulated node and controller for all the tests; a namespace each."""

from datetime import UTC, datetime

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support import processes
from tests.support.cluster import Clock, Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("cluster"), audit_log=True) as control_plane,
        SimulatedNode(control_plane.kubeconfig, processes.execute),
    ):
        running = Cluster(control_plane)
        running.clock = Clock(running.controller, control_plane.directory / "clock")
        with running:
            yield running


@pytest.fixture
def clock(cluster):
    """Put back afterwards, since the API server's timestamps follow the real one."""
    yield cluster.clock
    cluster.clock.advance_to(datetime.now(UTC))


@pytest.fixture
def space(cluster):
    log = cluster.controller.log
    start = len(log)
    yield cluster.space()
    said = "".join(log[start:])
    print(said)  # Shown when the test fails.
    assert "Traceback" not in said
