"""A control plane with a controller on it, and the meters that are read off the two."""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import installed
from kudo_py.controller.process.main import AGENT
from kudo_py.kube import Client, connect
from kudo_py.sandbox import ControlPlane

READS = ("get", "list", "watch")
_POLL_SECONDS = 0.2
# The control plane alone takes a tenth of a core, and the controller next to none.
_RESTING_SHARE, _RESTING_CONTROLLER_SHARE = 0.3, 0.05


class Memory(NamedTuple):
    """Resident MiB. A page that several processes share is counted in each."""

    now: float
    peak: float

    def __str__(self) -> str:
        return f"{self.now:.0f} MiB (at most {self.peak:.0f})"


class Controller:
    """`kudo controller` with its render workers."""

    def __init__(self, launch: installed.Launch, log: Path) -> None:
        self._command = (sys.executable, "-m", "kudo_py", "controller", *launch.flags)
        self._kubeconfig = launch.kubeconfig
        self.log = log

    async def start(self) -> None:
        with self.log.open("w") as log:
            self._child = await asyncio.create_subprocess_exec(
                *self._command, "--kubeconfig", self._kubeconfig, stderr=log
            )
        self._process = psutil.Process(self._child.pid)
        while "Leading" not in (said := self.log.read_text()):
            if self._child.returncode is not None:
                raise RuntimeError(f"The controller has ended: {said}")
            await asyncio.sleep(_POLL_SECONDS)

    async def stop(self) -> None:
        if self._child.returncode is None:
            self._child.terminate()
        await self._child.wait()

    def memory(self) -> Memory:
        reports = [Path(f"/proc/{each.pid}/status").read_text() for each in self._processes()]
        now, peak = (
            sum(int(each.partition(field)[2].split()[0]) for each in reports) / 1024
            for field in ("VmRSS:", "VmHWM:")
        )
        return Memory(now, peak)

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, self._processes()))

    def _processes(self) -> list[psutil.Process]:
        is_running = self._child.returncode is None
        return [self._process, *self._process.children(recursive=True)] if is_running else []


class Audit:
    """The controller's requests, by the API server's log. Those for its Lease are left out."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._position = 0

    def take(self) -> Counter[str]:
        """Return the requests since the last call."""
        requests: Counter[str] = Counter()
        with self._log.open("rb") as log:
            log.seek(self._position)
            while (line := log.readline()).endswith(b"\n"):
                self._position += len(line)
                entry = json.loads(line)
                about = entry.get("objectRef", {})
                if entry.get("userAgent") == AGENT and about.get("resource") != "leases":
                    words = entry["verb"], about.get("resource"), about.get("subresource")
                    requests[" ".join(filter(None, words))] += 1
        return requests


@dataclass(frozen=True)
class Rig:
    cluster: ControlPlane
    client: Client
    controller: Controller
    audit: Audit

    async def requests(self) -> Counter[str]:
        """Return the API requests since the last call, including events that trail a status."""
        await self.at_rest()
        return self.audit.take()

    async def at_rest(self, seconds: float = 1) -> None:
        """Wait for a span of `seconds` in which hardly any CPU is used."""
        while True:
            with self.cpu_meter() as used:
                await asyncio.sleep(seconds)
            if (
                used.total() <= _RESTING_SHARE * seconds
                and used["controller"] <= _RESTING_CONTROLLER_SHARE * seconds
            ):
                return

    @contextmanager
    def cpu_meter(self) -> Iterator[Counter[str]]:
        """Yield a counter that has each program's CPU seconds when the block ends."""
        used: Counter[str] = Counter()
        used.subtract(self._cpu_by_program())
        yield used
        used.update(self._cpu_by_program())

    def _cpu_by_program(self) -> dict[str, float]:
        bench = psutil.Process()
        seconds = {"the load": _cpu_seconds(bench), "controller": self.controller.cpu_seconds()}
        for child in bench.children():
            with suppress(psutil.NoSuchProcess):
                if child.name().startswith(("etcd", "kube-")):
                    seconds[child.name()] = _cpu_seconds(child)
        return seconds


@asynccontextmanager
async def controller(cluster: ControlPlane, launch: installed.Launch) -> AsyncIterator[Controller]:
    running = Controller(launch, cluster.directory / "controller.log")
    await running.start()
    try:
        yield running
    finally:
        await running.stop()


def run(measure: Callable[[Rig], Awaitable[None]], *, by_hand: bool = False) -> None:
    async def on(cluster: ControlPlane) -> None:
        async with connect(str(cluster.kubeconfig)) as client:
            launch = (
                installed.by_hand(cluster)
                if by_hand
                else await installed.as_deployed(cluster, client)
            )
            async with controller(cluster, launch) as running:
                await measure(Rig(cluster, client, running, Audit(cluster.audit_log)))

    with (
        tempfile.TemporaryDirectory() as directory,
        ControlPlane(Path(directory), audit_log=True) as cluster,
    ):
        asyncio.run(on(cluster))


def writes_in(requests: Counter[str]) -> int:
    return sum(number for request, number in requests.items() if not request.startswith(READS))


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
