"""Helm charts for the tests, and the real helm to compare with."""

import os
import subprocess

from kudo_py.sandbox.download import helm_program
from tests.support.paths import REPOSITORY

SHOP = REPOSITORY / "tests/charts/shop"
EXAMPLE = REPOSITORY / "examples/helm"
HEADING = "apiVersion: v2\nname: tiny\nversion: 1.0.0\n"


def helm(*arguments):
    environment = {"HOME": "/nonexistent", "KUBECONFIG": os.devnull}
    command = [helm_program(), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_chart(folder, template="", files=()):
    """With `template` in the data of a ConfigMap."""
    body = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: tiny}}\ndata:\n  {template}\n"
    for name, content in {"Chart.yaml": HEADING, "templates/map.yaml": body, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
