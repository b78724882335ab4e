"""A control plane with no controller, since an installation concerns a whole cluster."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from kudo_py.cli import main
from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support.cluster import PATIENCE
from tests.support.paths import REPOSITORY


class Kubectl:
    """Runs in the checkout, so that commands read as they do in the manual."""

    def __init__(self, plane):
        self._command = [plane.bin / "kubectl", "--kubeconfig", plane.kubeconfig]
        self._command += ["--cache-dir", plane.directory / "cache"]

    def __call__(self, line, *more, text=None, warning=""):
        """Its output. Any other warning is a failure too."""
        command = [*self._command, *line.split(), *more]
        done = subprocess.run(
            command, cwd=REPOSITORY, input=text, capture_output=True, text=True, timeout=PATIENCE
        )
        said = [each for each in done.stderr.splitlines() if not (warning and warning in each)]
        assert (done.returncode, said) == (0, []), done.stdout
        return done.stdout

    def get(self, what):
        return json.loads(self(f"get {what} -o json"))

    def create(self, *objects, flags=""):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        return self(f"create -f - {flags}", text=json.dumps(listed))


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("plane"), crds=False) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
    ):
        yield control_plane


@pytest.fixture(scope="module")
def kubectl(plane):
    return Kubectl(plane)


@pytest.fixture
def init(plane, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("KUDO_HOME", str(tmp_path / "home"))

    def run(flags="", *, fails=False, kubeconfig=plane.kubeconfig):
        with pytest.raises(SystemExit) as caught:
            main(["init", *flags.split(), "--kubeconfig", str(kubeconfig)])
        out, err = capsys.readouterr()
        assert (caught.value.code or 0) == (255 if fails else 0), out + err
        return SimpleNamespace(out=out, err=err, effects={s.split()[-1] for s in out.splitlines()})

    return run
