"""A control plane with deploy/ applied. The tests start the controllers."""

import pytest

from tests.support import processes
from tests.support.servers.installed import Replica, installed
from tests.support.space import Space


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("installed"), processes.execute) as running:
        yield running


@pytest.fixture
def system(cluster):
    return Space(cluster, "kudo-system")


@pytest.fixture(scope="module")
def replica(cluster):
    Space(cluster, "kudo-system").delete("coordination.k8s.io/v1/Lease", "kudo-controller")
    with Replica(cluster) as running:
        running.wait_line("Leading")
        yield running
        assert "traceback" not in "".join(running.log)
