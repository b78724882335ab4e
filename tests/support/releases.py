"""Releases that the real helm makes in a test's namespace."""

import subprocess

from kudo_py.sandbox.download import helm_program
from tests.support.paths import REPOSITORY

BANK = REPOSITORY / "tests/charts/bank"


class Helm:
    def __init__(self, space, home, **environment):
        self._flags = ["--kubeconfig", space.cluster.kubeconfig, "--namespace", space.name]
        self._environment = {"HOME": str(home), **environment}

    def __call__(self, line, *more):
        done = self.run(line, *more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(self, line, *more):
        command = list(map(str, (helm_program(), *line.split(), *more, *self._flags)))
        return subprocess.run(
            command, capture_output=True, text=True, env=self._environment, timeout=120
        )


def uids(space, *kinds):
    """Of the objects that are not being deleted."""
    return {
        (kind, each["metadata"]["name"]): each["metadata"]["uid"]
        for kind in kinds
        for each in space.list(kind)
        if "deletionTimestamp" not in each["metadata"]
    }
