import itertools
import subprocess
import sys

import pytest

from tests.support.cluster import PATIENCE
from tests.unit.packages.sample import write_package


class Kudo:
    """The command, as a process, in a test's namespace."""

    def __init__(self, space):
        self._flags = ["--kubeconfig", space.cluster.kubeconfig, "--namespace", space.name]
        self.started = []

    def start(self, line, *more, **streams):
        """`line` is split into words. `more` is not, and may override the usual flags."""
        command = [sys.executable, "-m", "kudo_py", *line.split(), *self._flags, *more]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        self.started.append(subprocess.Popen(command, text=True, **streams))
        return self.started[-1]

    def __call__(self, line, *more):
        """The lines of a command that must succeed."""
        process = self.start(line, *more)
        out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, out + err
        return out.splitlines()

    def error(self, line, *more):
        return self.error_of(self.start(line, *more))

    def error_of(self, process):
        out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == 255, out + err
        assert "Error: " in err
        assert "Traceback" not in err
        return err


@pytest.fixture
def kudo(space):
    command = Kudo(space)
    yield command
    for process in command.started:
        with process:
            process.kill()


@pytest.fixture
def package(tmp_path):
    """Writes the sample package to a new folder, with edits."""
    numbers = itertools.count()
    return lambda *edits, **more: write_package(tmp_path / f"web{next(numbers)}", *edits, **more)
