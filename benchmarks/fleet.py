"""Many Instances and one, against the floor and helm, and the requests that they cost."""

import asyncio
import statistics
from collections import Counter
from functools import partial

import click

from benchmarks import helm, rig
from benchmarks.rig import Rig, writes_in
from benchmarks.workload import CONNECTIONS, apply_bare, install, prepare
from kudo_py.api.base import Json
from kudo_py.engine.objects.health import health_of

SINGLES = 31
WAITING = 20
QUIET_SECONDS = 10


@click.command()
@click.option("--instances", default=1000, show_default=True)
@click.option("--releases", default=200, show_default=True, help="Of helm.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--by-hand", is_flag=True, help="With no impersonation, admission or metrics.")
def main(instances: int, releases: int, rounds: int, by_hand: bool) -> None:
    async def measure(rig: Rig) -> None:
        await warm_up(rig)
        await latency(rig)
        await throughput(rig, instances, releases, rounds)
        await waiting(rig)

    rig.run(measure, by_hand=by_hand)


async def warm_up(rig: Rig) -> None:
    for namespace, way in (("warm-floor", apply_bare), ("warm", install)):
        await prepare(rig.client, namespace)
        await way(rig.client, namespace, range(2 * CONNECTIONS))
    await rig.requests()


async def latency(rig: Rig) -> None:
    """Time a bare apply, an Instance and a Helm release in turn, each on a cluster at rest."""
    ways = {
        "one-floor": partial(apply_bare, rig.client),
        "one": partial(install, rig.client),
        "one-helm": partial(helm.install, rig.cluster),
    }
    times: dict[str, list[float]] = {namespace: [] for namespace in ways}
    for namespace in ways:
        await prepare(rig.client, namespace)
    for number in range(SINGLES):
        for namespace, way in ways.items():
            await rig.at_rest(0.25)
            times[namespace].append(await way(namespace, range(number, number + 1)))
    floor, ours, helms = (statistics.median(each) * 1000 for each in times.values())
    print(f"One, the median of {SINGLES}: the floor {floor:.0f} ms")
    print(f"  an Instance {ours:.0f} ms, ratio {ours / floor:.2f}")
    print(f"  a release {helms:.0f} ms, ratio {helms / floor:.2f}")


async def throughput(rig: Rig, count: int, releases: int, rounds: int) -> None:
    floors, ratios = [], []
    for number in range(rounds):
        for namespace in (f"floor-{number}", f"fleet-{number}"):
            await prepare(rig.client, namespace)
        await rig.requests()
        with rig.cpu_meter() as bare:
            floors.append(await apply_bare(rig.client, f"floor-{number}", range(count)))
        await rig.at_rest()
        with rig.cpu_meter() as used:
            ours = await install(rig.client, f"fleet-{number}", range(count))
        with rig.cpu_meter() as trailing:
            await rig.at_rest()
        ratios.append(ours / floors[-1])
        print(f"{count} Instances {ours:.1f} s, the floor {floors[-1]:.1f} s: {ratios[-1]:.2f}")
    print(f"  the median ratio: {statistics.median(ratios):.2f}")
    print("CPU milliseconds for each in the last round: ours, afterwards, and the floor's")
    for program, _ in used.most_common():
        print(*(f"{each[program] / count * 1000:6.1f}" for each in (used, trailing, bare)), program)
    show("Requests for each Instance", await rig.requests(), count)

    await prepare(rig.client, "helm")
    helms = await helm.install(rig.cluster, "helm", range(releases))
    ratio = (helms / releases) / (statistics.median(floors) / count)
    print(f"{releases} releases {helms:.1f} s: for each, {ratio:.1f} times the floor")


async def waiting(rig: Rig) -> None:
    """Count the writes while Instances wait for a rollout. With no node, no pod is scheduled."""
    await prepare(rig.client, "waiting")
    await install(rig.client, "waiting", range(WAITING), is_unschedulable, replicas=1)
    await rig.requests()
    await asyncio.sleep(QUIET_SECONDS)
    made = await rig.requests()
    print(f"Writes in {QUIET_SECONDS} s while {WAITING} wait for a rollout: {writes_in(made)}")


def is_unschedulable(body: Json) -> bool:
    detail = health_of(body).detail
    return "0 of 1 pods ready" in detail and "Unschedulable" in detail


def show(title: str, requests: Counter[str], count: int) -> None:
    print(f"{title}: {requests.total() / count:.2f}")
    for request, number in requests.most_common():
        print(f"  {number / count:5.3f}  {request}")


if __name__ == "__main__":
    main()
