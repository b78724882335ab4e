"""How long an Instance waits for a standby to take over: `python -m benchmarks.failover`."""

import asyncio
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import FLEET, install
from kudo_py.controller.cache.stores import OPERATOR_VERSIONS
from kudo_py.kube import connect
from kudo_py.sandbox import ControlPlane

ROUNDS = 3


async def standby(kubeconfig: Path) -> asyncio.subprocess.Process:
    command = ("-m", "kudo_py", "controller", "--leader-elect", "--kubeconfig", str(kubeconfig))
    process = await asyncio.create_subprocess_exec(
        sys.executable, *command, stderr=asyncio.subprocess.PIPE
    )
    assert process.stderr
    await process.stderr.readuntil(b"Controller is ready")
    return process


async def measure(kubeconfig: Path) -> None:
    async with connect(str(kubeconfig)) as client:
        await client.create(OPERATOR_VERSIONS.path("default"), FLEET)
        replicas = [await standby(kubeconfig)]
        try:
            await install(client, "default", range(1))
            for number, how in enumerate([signal.SIGTERM, signal.SIGKILL] * ROUNDS, start=1):
                replicas.append(await standby(kubeconfig))
                start, leader = time.perf_counter(), replicas.pop(0)
                leader.send_signal(how)
                await leader.wait()  # Or it might do the work itself.
                await install(client, "default", range(number, number + 1))
                print(f"{how.name}: a new Instance is ready {time.perf_counter() - start:.1f} s on")
        finally:
            for replica in replicas:
                replica.kill()
                await replica.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, ControlPlane(Path(directory)) as cluster:
        asyncio.run(measure(cluster.kubeconfig))
