"""How long a deleted object stays missing: `python -m benchmarks.drift`."""

import statistics
import time
from contextlib import aclosing

from benchmarks import rig
from benchmarks.rig import Rig
from benchmarks.workload import DEPLOYMENTS, install, prepare
from kudo_py.kube import Change, Client, Listed, follow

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


async def measure(rig: Rig) -> None:
    await prepare(rig.client, "drift")
    await install(rig.client, "drift", range(INSTANCES))
    times = [await seconds_until_back(rig.client, f"web-{each}") for each in range(INSTANCES)]
    median, longest = statistics.median(times) * 1000, max(times) * 1000
    print(f"A deleted Deployment is back in {median:.0f} ms (median); at most {longest:.0f} ms")


if __name__ == "__main__":
    rig.run(measure)
