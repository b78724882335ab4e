"""The controller's processes, and their render workers."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kudo_py.sandbox.flags import LOOPBACK
from tests.chaos import hurried
from tests.support.paths import REPOSITORY


class Replica:
    def __init__(self, log, shard, process_group, sabotages):
        self.log = log
        self.shard = shard
        self.kubeconfig = None
        self.is_frozen = False
        self._process_group = process_group
        self._sabotages = sabotages
        self._process = None

    def __enter__(self):
        # Bound and never listening, so that nothing else takes the port while it is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((LOOPBACK, 0))
        self.webhook_port = self._reservation.getsockname()[1]
        return self

    def __exit__(self, *exception):
        self.kill()
        self._reservation.close()

    def start(self, slowness=""):
        webhook = f"--webhook-address={LOOPBACK}:{self.webhook_port}"
        role = f"--shard={self.shard}" if self.shard else webhook
        program = [sys.executable, "-m", "tests.chaos.hurried", ",".join(self._sabotages)]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*program, "controller", "--leader-elect", role, "--kubeconfig", self.kubeconfig],
                cwd=REPOSITORY,
                env=os.environ | {hurried.SLOWNESS: str(slowness)},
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
        self.is_frozen = True

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)
        self.is_frozen = False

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


def start_all(replicas, slowness=None):
    """Measure the machine first, or they would take each other's starting for a busy one."""
    slowness = slowness or hurried.slowness()
    for replica in replicas:
        replica.start(slowness)


def send(process, number):
    """Whether the process was there."""
    try:
        os.kill(process, number)
    except ProcessLookupError:
        return False
    return True
