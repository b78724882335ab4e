"""One controller with 10,000 Instances: their cost, its memory, its rest and its restart."""

import asyncio
import time

import click

from benchmarks import rig
from benchmarks.fleet import warm_up
from benchmarks.rig import Rig, writes_in
from benchmarks.workload import install, prepare

IDLE_SECONDS = 60


@click.command()
@click.option("--instances", default=10_000, show_default=True)
def main(instances: int) -> None:
    async def measure(rig: Rig) -> None:
        await warm_up(rig)
        await grow(rig, instances)
        await idle(rig)
        await restart(rig)

    rig.run(measure)


async def grow(rig: Rig, count: int) -> None:
    """A tenth in one burst, and then the rest in another."""
    few = count // 10
    await prepare(rig.client, "fleet")
    first = await install(rig.client, "fleet", range(few))
    await rig.at_rest()
    print(f"{few} Instances: {first / few * 1000:.1f} ms each, {rig.controller.memory()}")
    whole = first + await install(rig.client, "fleet", range(few, count))
    await rig.at_rest()
    print(f"{count} Instances: {whole / count * 1000:.1f} ms each, {rig.controller.memory()}")
    print(f"  the ratio of those times: {(whole / count) / (first / few):.2f}")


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
    await install(rig.client, "warm", range(1000, 1001))  # Which starts a render worker.
    print(f"  then {rig.controller.memory()}")


if __name__ == "__main__":
    main()
