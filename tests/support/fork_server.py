"""Starts render workers by forking a process that has already imported the worker's modules.

Each is still a new process that runs `worker.main`, with its limits and an empty template cache.
Only the imports are saved, which are most of the time of a test that renders a small package.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import traceback

from kudo_py.render import process, worker
from tests.support.paths import REPOSITORY

_FORK = 0  # Any other request is the id of a process to wait for.
_SIZE = 4


class ForkServer:
    def __enter__(self):
        self._lock = threading.Lock()
        self._socket, theirs = socket.socketpair()
        environment = {name: os.environ[name] for name in process._INHERITED if name in os.environ}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=theirs,
                env=environment | {"PYTHONHASHSEED": "0"},
                cwd=REPOSITORY,
                start_new_session=True,
            )
        return self

    def __exit__(self, *_):
        self._socket.close()
        self._process.wait()

    def spawn(self, channel):
        """Start a worker on the file descriptor, in place of `kudo_py.render.process._spawn`."""
        return _Forked(self, self.request(_FORK, [channel, 2]))

    def request(self, number, descriptors=()):
        with self._lock:
            socket.send_fds(self._socket, [_encode(number)], descriptors)
            reply = self._socket.recv(_SIZE, socket.MSG_WAITALL)
        assert reply, "The fork server has ended."
        return _decode(reply)


class _Forked:
    """The methods of `subprocess.Popen` that a `Worker` uses."""

    def __init__(self, server, pid):
        self._server, self._pid, self._status = server, pid, None

    def kill(self):
        if self._status is None:  # Until it is waited for, no other process can have its id.
            os.kill(self._pid, signal.SIGKILL)

    def wait(self):
        if self._status is None:
            self._status = self._server.request(self._pid)
        return self._status


def _encode(number):
    return number.to_bytes(_SIZE, signed=True)


def _decode(message):
    return int.from_bytes(message, signed=True)


def _serve():
    os.chdir("/")
    requests = socket.socket(fileno=os.dup(0))
    while True:
        message, descriptors, *_ = socket.recv_fds(requests, _SIZE, 2)
        if not message:
            return
        if (pid := _decode(message)) != _FORK:
            reply = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        elif not (reply := os.fork()):
            requests.close()
            _run_worker(*descriptors)
        for each in descriptors:
            os.close(each)
        requests.sendall(_encode(reply))


def _run_worker(channel, errors):
    try:
        for source, target in ((channel, 0), (channel, 1), (errors, 2)):
            os.dup2(source, target)
        worker.main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve()
