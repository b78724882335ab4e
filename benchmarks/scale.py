"""One controller with 10,000 Instances: their cost, its memory, its rest and its restart."""

import asyncio
import statistics
import time

import click

from benchmarks import rig
from benchmarks.fleet import warm_up
from benchmarks.rig import Rig, writes_in
from benchmarks.workload import install, prepare

BURSTS = 10
IDLE_SECONDS = 60


@click.command()
@click.option("--instances", default=10_000, show_default=True)
@click.option("--namespaces", default=BURSTS, show_default=True, type=click.IntRange(1, BURSTS))
def main(instances: int, namespaces: int) -> None:
    async def measure(rig: Rig) -> None:
        await warm_up(rig)
        await grow(rig, instances, namespaces)
        await idle(rig)
        await restart(rig)

    rig.run(measure)


async def grow(rig: Rig, count: int, namespaces: int) -> None:
    """Install the fleet in ten bursts, and compare their mean time with that of the first."""
    few, times, meters = count // BURSTS, [], []
    for number in range(namespaces):
        await prepare(rig.client, f"fleet-{number}")
    for number in range(BURSTS):
        numbers = range(number * few, (number + 1) * few)
        with rig.cpu_meter() as used:
            times.append(await install(rig.client, f"fleet-{number % namespaces}", numbers) / few)
            await rig.at_rest()
        meters.append(used)
        print(
            f"{numbers.stop} Instances: {times[-1] * 1000:.1f} ms each, {rig.controller.memory()}"
        )
    print(f"  the mean, as a multiple of the first: {statistics.mean(times) / times[0]:.2f}")
    print("CPU milliseconds for each in the first burst, and in the last")
    for program, _ in used.most_common():
        print(*(f"{each[program] / few * 1000:6.1f}" for each in (meters[0], used)), program)


async def idle(rig: Rig) -> None:
    with rig.cpu_meter() as used:
        await asyncio.sleep(IDLE_SECONDS)
    print(f"Idle for {IDLE_SECONDS} s: {used['controller'] / IDLE_SECONDS:.2%} of a core")


async def restart(rig: Rig) -> None:
    await rig.controller.stop()
    rig.audit.take()
    start = time.perf_counter()
    await rig.controller.start()
    await rig.at_rest()
    seconds, made = time.perf_counter() - start, await rig.requests()
    print(f"A restart: {seconds:.0f} s, {made.total()} requests, of them {writes_in(made)} writes")
    print(f"  Leases lost: {rig.controller.log.read_text().count('Lost the Lease')}")
    await install(rig.client, "warm", range(1000, 1001))  # Which starts a render worker.
    print(f"  then {rig.controller.memory()}")


if __name__ == "__main__":
    main()
