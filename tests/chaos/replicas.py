"""The controller's processes, and their render workers."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.cluster import REPOSITORY


class Replica:
    def __init__(self, log, process_group, sabotages):
        self.log = log
        self.kubeconfig = None
        self._process_group = process_group
        self._sabotages = sabotages
        self._process = None

    def start(self):
        program = [sys.executable, "-m", "tests.chaos.hurried", ",".join(self._sabotages)]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*program, "controller", "--leader-elect", "--kubeconfig", self.kubeconfig],
                cwd=REPOSITORY,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._process_group,
            )

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def has_died(self):
        """Without being killed."""
        return self._process is not None and self._process.poll() is not None

    def has_traceback(self):
        return b"Traceback (most recent call last)" in self.log.read_bytes()

    def workers(self):
        """The ids of its living children."""
        children = []
        for stat in Path("/proc").glob("[0-9]*/stat") if self._process else ():
            with suppress(OSError):
                state, parent = stat.read_text().rpartition(")")[2].split()[:2]
                if int(parent) == self._process.pid and state != "Z":
                    children.append(int(stat.parent.name))
        return children


def send(process, number):
    """Whether the process was there."""
    try:
        os.kill(process, number)
    except ProcessLookupError:
        return False
    return True
