"""The least that any controller could take: a bare client that replays ours, and decides nothing.

It renders nothing, keeps nothing and posts no event.
"""

import asyncio
import statistics
from collections import defaultdict
from dataclasses import dataclass

import click

from benchmarks import rig
from benchmarks.fleet import warm_up
from benchmarks.rig import Rig
from benchmarks.workload import (
    DEPLOYMENTS,
    apply_bare,
    bare_objects,
    instance,
    is_healthy,
    kinds_of,
    named,
    prepare,
    timed,
)
from kudo_py.api.base import Json, Metadata
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.engine.objects.metadata import StandardMetadata, in_namespace, with_metadata
from kudo_py.engine.objects.ownership import owner_reference
from kudo_py.kube import Change, Client, Kind, follow


@dataclass(frozen=True)
class Recording:
    """What the controller wrote for the Instance web-0."""

    kinds: list[Kind]
    objects: list[Json]
    status: Json


@click.command()
@click.option("--instances", default=1000, show_default=True)
@click.option("--rounds", default=3, show_default=True)
def main(instances: int, rounds: int) -> None:
    async def measure(rig: Rig) -> None:
        await warm_up(rig)
        recording = await record(rig.client, "warm")
        await rig.controller.stop()
        ratios = []
        for number in range(rounds):
            for namespace in (f"floor-{number}", f"replay-{number}"):
                await prepare(rig.client, namespace)
            floor = await apply_bare(rig.client, f"floor-{number}", range(instances))
            await rig.at_rest()
            least = await replay(rig.client, f"replay-{number}", range(instances), recording)
            await rig.at_rest()
            ratios.append(least / floor)
            print(f"{instances} replayed {least:.1f} s, the floor {floor:.1f} s: {ratios[-1]:.2f}")
        print(f"  the median ratio: {statistics.median(ratios):.2f}")

    rig.run(measure, by_hand=True)


async def record(client: Client, namespace: str) -> Recording:
    status = (await client.get(INSTANCES.path(namespace, "web-0")))["status"]
    metadata = StandardMetadata(
        "web-0", "fleet", "1.0.0", "deploy", "install", "step", status["run"]["uid"]
    )
    objects = [with_metadata(body, metadata) for body in await bare_objects()]
    return Recording(await kinds_of(client, objects), objects, status)


async def replay(client: Client, namespace: str, numbers: range, recording: Recording) -> float:
    observed: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def watch(kind: Kind) -> None:
        async for event in follow(client, kind, namespace, metadata_only=kind.name == "ConfigMap"):
            if kind == DEPLOYMENTS and isinstance(event, Change) and is_healthy(event.body):
                observed[event.body["metadata"]["name"]].set()

    async def install(number: int) -> None:
        created = await client.create(INSTANCES.path(namespace), instance(number))
        owner = Metadata.model_validate(created["metadata"])
        for kind, body in zip(recording.kinds, named(recording.objects, owner.name), strict=True):
            owned = in_namespace(body, namespace, namespaced=True, owner=owner_reference(owner))
            await client.apply(kind.path(namespace, owner.name), owned)
        await observed[owner.name].wait()
        path = INSTANCES.path(namespace, owner.name)
        await client.set_status(path, recording.status, owner.resource_version)

    watches = [asyncio.create_task(watch(kind)) for kind in (INSTANCES, *recording.kinds)]
    seconds = await timed(client, INSTANCES, namespace, numbers, install, is_healthy)
    for task in watches:
        task.cancel()
    return seconds


if __name__ == "__main__":
    main()
