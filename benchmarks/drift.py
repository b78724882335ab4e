"""How long a deleted object stays missing: `python -m benchmarks.drift`."""

import asyncio
import statistics
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from benchmarks.fleet import DEPLOYMENTS, controller, is_healthy, run_instances
from kudo_py.kube import Change, Client, Listed, connect, follow
from kudo_py.sandbox import ControlPlane

INSTANCES = 20


async def seconds_until_back(client: Client, name: str) -> float:
    start = 0.0
    async with aclosing(follow(client, DEPLOYMENTS, "drift", name=name)) as events:
        async for event in events:
            if isinstance(event, Listed):
                start = time.perf_counter()
                await client.delete(DEPLOYMENTS.path("drift", name))
            elif start and isinstance(event, Change) and event.deleted:
                break
        await anext(events)
    return time.perf_counter() - start


async def measure(cluster: ControlPlane) -> None:
    async with connect(str(cluster.kubeconfig)) as client, controller(cluster):
        await run_instances(client, "drift", INSTANCES, is_healthy)
        times = [await seconds_until_back(client, f"web-{each}") for each in range(INSTANCES)]
    median, longest = statistics.median(times) * 1000, max(times) * 1000
    print(f"A deleted Deployment is back in {median:.0f} ms (median); at most {longest:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, ControlPlane(Path(directory)) as cluster:
        asyncio.run(measure(cluster))
