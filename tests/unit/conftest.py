"""Unit tests have no cluster, no downloaded program and no network but loopback."""

from pathlib import Path

import pytest

from kudo_py.render import process
from tests.support.fork_server import ForkServer
from tests.support.offline import offline
from tests.support.offline_cli import kudo  # noqa: F401 (a fixture)


@pytest.fixture(scope="module", autouse=True)
def no_network(tmp_path_factory):
    """For each module, since the same process may run integration tests between two of them."""
    with offline(tmp_path_factory.mktemp("cache")):
        yield


@pytest.fixture(scope="session")
def fork_server():
    with ForkServer() as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def forked_render_workers(request, fork_server):
    """Fork the render workers. The tests in render/ start them as the product does."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.path.is_relative_to(Path(__file__).with_name("render")):
            patch.setattr(process, "_spawn", fork_server.spawn)
        yield
