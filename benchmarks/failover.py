"""How long an Instance waits for a standby to take over: `python -m benchmarks.failover`."""

import asyncio
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fleet import FLEET, all_are, instance, is_healthy
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS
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

        async def install(number: int) -> None:
            await client.create(INSTANCES.path("default"), instance(number).manifest())
            await all_are(client, INSTANCES, "default", number + 1, is_healthy)

        await client.create(OPERATOR_VERSIONS.path("default"), FLEET)
        replicas = [await standby(kubeconfig)]
        try:
            await install(0)
            for number, how in enumerate([signal.SIGTERM, signal.SIGKILL] * ROUNDS, start=1):
                replicas.append(await standby(kubeconfig))
                start, leader = time.perf_counter(), replicas.pop(0)
                leader.send_signal(how)
                await leader.wait()  # Or it might do the work itself.
                await install(number)
                print(f"{how.name}: a new Instance is ready {time.perf_counter() - start:.1f} s on")
        finally:
            for replica in replicas:
                replica.kill()
                await replica.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, ControlPlane(Path(directory)) as cluster:
        asyncio.run(measure(cluster.kubeconfig))
