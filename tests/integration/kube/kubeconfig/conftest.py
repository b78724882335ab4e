"""Most cases also run with the real kubectl, which shows that they expect the right thing."""

import os
import subprocess
import sys

import pytest
import yaml

from kudo_py.cli import main
from kudo_py.kube.kubeconfig.files import single_context
from kudo_py.sandbox.download import binaries
from tests.integration.kube.kubeconfig.servers import Api, Chain, Proxy, serving
from tests.support.cluster import PATIENCE

LIST = ["get", "operators", "--validate-install=false"]


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    return Chain(tmp_path_factory.mktemp("chain"))


@pytest.fixture
def api(chain):
    with serving(Api(chain)) as server:
        yield server


@pytest.fixture
def proxy():
    with serving(Proxy()) as server:
        yield server


@pytest.fixture
def configure(api, chain, tmp_path, monkeypatch):
    """Writes a kubeconfig for `api` and names it in $KUBECONFIG."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name == "KUBERNETES_SERVICE_HOST":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(user=None, cluster=None):
        usual = {"server": api.url, "certificate-authority": str(chain.authority)}
        content = single_context("dev", usual | (cluster or {}), user or {"token": "fixed"})
        path = tmp_path / "kube" / "config"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(content))
        monkeypatch.setenv("KUBECONFIG", str(path))
        return path

    return write


@pytest.fixture(scope="session")
def commands():
    """For each program, a command that makes one request."""
    return {
        "kudo": [sys.executable, "-m", "kudo_py", *LIST],
        "kubectl": [binaries() / "kubectl", "get", "--raw", "/apis"],
    }


@pytest.fixture
def kudo(capfd):
    """Makes one request, in this process. Returns the error, or nothing."""

    def run(*flags):
        with pytest.raises(SystemExit) as caught:
            main([*LIST, *flags])
        return capfd.readouterr().err if caught.value.code else ""

    return run


@pytest.fixture(params=["kudo", "kubectl"])
def either(request, kudo, commands):
    def kubectl():
        ended = subprocess.run(
            commands["kubectl"], stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE
        )
        return ended.stderr.decode() if ended.returncode else ""

    return kudo if request.param == "kudo" else kubectl
