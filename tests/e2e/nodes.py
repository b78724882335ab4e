"""What can happen to a node of the built-in cluster. Each block ends with the node in service."""

from contextlib import contextmanager
from datetime import UTC, datetime

from tests.e2e.harness import settings, switchboard
from tests.e2e.harness.node import is_ready
from tests.e2e.installation import LEASE
from tests.support.space import Space


class Nodes:
    names = tuple(node.name for node in settings.NODES)

    def __init__(self, cluster):
        self._space = Space(cluster, "kube-node-lease")

    @contextmanager
    def drained(self, name):
        """Evicts its pods, as disruption budgets allow. Those with no owner are gone for good."""
        try:
            self._space.kubectl(
                "drain", name, "--force", "--delete-emptydir-data", "--timeout=110s"
            )
            yield
        finally:
            self._space.kubectl("uncordon", name)
            self._wait_in_service(name)

    @contextmanager
    def cut_off(self, name, what="everything"):
        """Its pods run on. `what` can also be "peers" or "api-server"."""
        switchboard.ask("cut_off", name, what)
        try:
            yield
        finally:
            switchboard.ask("reconnect", name)
            self._wait_in_service(name)

    @contextmanager
    def switched_off(self, name):
        """Its processes end with no signal that they could handle. Its volumes are kept."""
        switchboard.ask("switch_off", name)
        try:
            yield
        finally:
            switchboard.ask("switch_on", name)
            self._wait_in_service(name)

    def wait_lost(self, name):
        """Returns when Kubernetes has noticed, which takes it about 50 seconds."""
        self._space.wait_for("Node", name, lambda node: not is_ready(node))

    def _wait_in_service(self, name):
        """After a short absence it was never marked as lost, so only a new heartbeat tells."""
        now = datetime.now(UTC)
        self._space.wait_for(
            LEASE, name, lambda lease: datetime.fromisoformat(lease["spec"]["renewTime"]) > now
        )
        self._space.wait_for("Node", name, is_ready)
