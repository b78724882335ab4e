"""Unit tests have no cluster, no downloaded program and no network but loopback."""

import pytest

from tests.support.offline import offline
from tests.support.offline_cli import kudo  # noqa: F401 (a fixture)


@pytest.fixture(scope="module", autouse=True)
def no_network(tmp_path_factory):
    """For each module, since the same process may run integration tests between two of them."""
    with offline(tmp_path_factory.mktemp("cache")):
        yield
