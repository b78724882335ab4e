"""One worker process, seen from its parent."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from kudo_py.render import limits

# What Python may need in order to start. The rest of the environment may hold credentials.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")


class WorkerGoneError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"signal {-status}" if status < 0 else f"exit status {status}")
        self.signal = -status


class Worker:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process = process
        self._reader = reader
        self._writer = writer

    @classmethod
    async def start(cls) -> Self:
        """Start a worker, and return when it is ready for a request."""
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours, limit=limits.OUTPUT_BYTES)
            try:
                worker = cls(_spawn(theirs.fileno()), reader, writer)
            except OSError:
                writer.close()
                raise
        try:
            await worker.receive()
        except BaseException:
            worker.stop()
            raise
        return worker

    def send(self, request: Mapping[str, Any]) -> None:
        self._writer.write(json.dumps(request, default=dict).encode() + b"\n")

    async def receive(self) -> Any:
        try:
            return json.loads(await self._reader.readuntil())
        except (OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            raise WorkerGoneError(self.stop()) from None

    def stop(self) -> int:
        """Kill the process and return its exit status.

        This never awaits, so a cancellation cannot leave a process behind.
        """
        self._process.kill()
        self._writer.transport.abort()
        return self._process.wait()


def _spawn(channel: int) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
    environment["PYTHONHASHSEED"] = "0"
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "kudo_py.render.worker"],
        stdin=channel,
        stdout=channel,
        env=environment,
        cwd="/",
        start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers.
    )
