"""One real control plane, simulated node and controller for all the tests; a namespace each."""

import itertools
from datetime import UTC, datetime
from pathlib import Path

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support import processes
from tests.support.cli import Kudo
from tests.support.cluster import Clock, Cluster
from tests.support.samples.package import write_package

HERE = Path(__file__).parent


def pytest_collection_modifyitems(items):
    """Run controller/process after the other integration tests.

    Its second control plane runs until the session ends, and uses CPU even when idle.
    """

    def rank(item):
        if item.path.is_relative_to(HERE / "controller/process"):
            return 1
        return 0 if item.path.is_relative_to(HERE) else 2

    items.sort(key=rank)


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
    yield (space := cluster.space())
    said = "".join(log[start:])
    if any("probes" in each.get("spec", {}) for each in space.list("OperatorVersion")):
        for name in space.names("Instance"):  # Or their probes would load every later test.
            space.delete("Instance", name)
    print(said)  # Shown when the test fails.
    assert "Traceback" not in said


@pytest.fixture
def kudo(space):
    command = Kudo(space)
    yield command
    for process in command.started:
        with process:
            process.kill()


@pytest.fixture
def package(tmp_path):
    """Writes the sample package to a new folder, with edits."""
    numbers = itertools.count()
    return lambda *edits, **more: write_package(tmp_path / f"web{next(numbers)}", *edits, **more)
