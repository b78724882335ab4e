"""Running the `kudo` command, in a test's namespace or with no cluster."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from kudo_py.cli import main
from tests.support.cluster import PATIENCE


class Kudo:
    """The command, in a test's namespace. `line` is split into words. `more` is not, and may
    override the usual flags."""

    def __init__(self, space):
        self._flags = ["--kubeconfig", space.cluster.kubeconfig, "--namespace", space.name]
        self.started = []

    def start(self, line, *more, **streams):
        """As a process of its own."""
        command = [sys.executable, "-m", "kudo_py", *self._arguments(line, more)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        self.started.append(subprocess.Popen(command, text=True, **streams))
        return self.started[-1]

    def run(self, line, *more, code):
        """What it prints on each stream. In this process, which saves a second of imports."""
        with (
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as caught,
        ):
            main(self._arguments(line, more))
        assert (caught.value.code or 0) == code, out.getvalue() + err.getvalue()
        return out.getvalue(), err.getvalue()

    def __call__(self, line, *more):
        """The lines of a command that must succeed."""
        return self.run(line, *more, code=0)[0].splitlines()

    def error(self, line, *more):
        return _complaint(self.run(line, *more, code=255)[1])

    def error_of(self, process):
        out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == 255, out + err
        return _complaint(err)

    def _arguments(self, line, more):
        return list(map(str, (*line.split(), *self._flags, *more)))


def _complaint(err):
    assert "Error: " in err
    assert "Traceback" not in err
    return err


WAIT = f"--wait --wait-time {PATIENCE}"


def diff(kudo, line, *more, code=1):
    return "".join(kudo.run(f"diff {line}", *more, code=code))


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "kudo_py", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}
