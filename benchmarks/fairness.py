"""How long a new Instance takes during a burst of 1,000 in another namespace."""

import asyncio
import itertools
import statistics

from benchmarks import rig
from benchmarks.fleet import warm_up
from benchmarks.rig import Rig
from benchmarks.workload import install, prepare

BURST = 1000


async def measure(rig: Rig) -> None:
    await warm_up(rig)
    for namespace in ("burst", "bystander"):
        await prepare(rig.client, namespace)
    burst = asyncio.create_task(install(rig.client, "burst", range(BURST)))
    times = []
    for number in itertools.count():
        if (await asyncio.wait([burst], timeout=1))[0]:
            break
        times.append(await install(rig.client, "bystander", range(number, number + 1)))
    print(
        f"During a burst of {BURST} that took {await burst:.1f} s, {len(times)} Instances of "
        f"another namespace took {statistics.median(times):.2f} s (median); at most "
        f"{max(times):.2f} s, which is {max(times) / await burst:.1%} of the burst"
    )


if __name__ == "__main__":
    rig.run(measure)
