import json
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from kudo_py.sandbox import ControlPlane, SimulatedNode

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Kubectl:
    bin: Path
    kubeconfig: Path
    namespace: str = "default"

    def attempt(self, *arguments, stdin=None):
        command = [self.bin / "kubectl", "--kubeconfig", self.kubeconfig, "-n", self.namespace]
        return subprocess.run(
            [*command, *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            env={"KUBECACHEDIR": str(self.kubeconfig.parent / "kubectl-cache")},
        )

    def __call__(self, *arguments, stdin=None):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def apply(self, manifest):
        self("apply", "-f", "-", stdin=json.dumps(manifest))

    def get(self, *what):
        return json.loads(self("get", *what, "-o", "json"))

    def wait(self, what, condition):
        self("wait", what, f"--for={condition}", f"--timeout={PATIENCE_SECONDS}s")


@pytest.fixture(scope="session")
def kubectl_for():
    return Kubectl


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, "The condition never held."
            time.sleep(0.05)
        return result

    return wait


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("plane"), audit_log=True) as plane,
        SimulatedNode(plane.kubeconfig) as node,
    ):
        yield plane
        node.check()


@pytest.fixture
def kubectl(plane):
    """As the administrator, in a new namespace."""
    kubectl = Kubectl(plane.bin, plane.kubeconfig, f"test-{uuid.uuid4().hex[:8]}")
    kubectl("create", "namespace", kubectl.namespace)
    kubectl.wait("serviceaccount/default", "create")
    return kubectl
