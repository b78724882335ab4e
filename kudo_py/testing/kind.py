"""Creates a cluster with the user's `kind`."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.testing.commands import Log
from kudo_py.testing.reading import read_file
from kudo_py.testing.schema import TestSuite

_PLAIN = {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster"}
_IMAGE_STORE = "/var/lib/containerd"


@contextmanager
def kind_cluster(suite: TestSuite, kubeconfig: Path, say: Log) -> Iterator[None]:
    """Create a kind cluster for the block, writing only `kubeconfig`.

    A cluster that it did not create is never deleted.
    """
    if not shutil.which("kind"):
        raise KudoError(
            "`kind` is not on the PATH. Install it, or use --start-control-plane, which needs "
            "nothing installed."
        )
    name = suite.kind_context
    if name in _run("kind", "get", "clusters").splitlines():
        raise KudoError(
            f'kind already has a cluster "{name}", which was left alone. Choose another name with '
            f"--kind-context, or delete it with `kind delete cluster --name {name}`."
        )
    config = kubeconfig.with_name("kind.yaml")
    config.write_text(kyaml.dump(_configuration(suite)))
    which = (f"--name={name}", f"--kubeconfig={kubeconfig}")
    keep = False
    try:
        say(f'Starting the kind cluster "{name}"')
        _run("kind", "create", "cluster", *which, f"--config={config}", "--wait=5m")
        keep = suite.keeps_cluster
        for image in suite.kind_containers:
            _run("kind", "load", "docker-image", f"--name={name}", "--", image)
        yield
        if suite.artifacts_dir:
            _export_logs(name, Path(suite.artifacts_dir), say)
    finally:
        if keep:
            say(f"The cluster is kept. To use it: kind export kubeconfig --name {name}")
        else:
            _run("kind", "delete", "cluster", *which)


def _configuration(suite: TestSuite) -> Json:
    documents = read_file(Path(suite.kind_config)) if suite.kind_config else []
    config: Json = documents[0].body if documents else _PLAIN
    if not suite.kind_node_cache:
        return config
    nodes = []
    for number, node in enumerate(config.get("nodes") or [{"role": "control-plane"}]):
        volume = _run("docker", "volume", "create", f"{suite.kind_context}-{number}")
        source = _run("docker", "volume", "inspect", "--format={{.Mountpoint}}", volume)
        mount = {"containerPath": _IMAGE_STORE, "hostPath": source}
        nodes.append(node | {"extraMounts": [*(node.get("extraMounts") or ()), mount]})
    return config | {"nodes": nodes}


def _export_logs(name: str, artifacts: Path, say: Log) -> None:
    artifacts.mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=f"kind-logs-{time.time():.0f}-", dir=artifacts)
    try:
        _run("kind", "export", "logs", f"--name={name}", folder)
    except KudoError as error:
        say(f"Warning: {error}")


def _run(*words: str) -> str:
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise KudoError(f"`{' '.join(words[:3])}` failed:\n{done.stderr.strip()}")
    return done.stdout.strip()
