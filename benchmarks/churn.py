"""Whether memory stays flat while Instances are created, updated and deleted, with new names."""

from contextlib import aclosing

import click

from benchmarks import rig
from benchmarks.rig import Rig
from benchmarks.workload import DEPLOYMENTS, in_parallel, install, is_healthy, prepare, timed
from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.kube import Listed, follow

NAMESPACE = "churn"


@click.command()
@click.option("--instances", default=100, show_default=True, help="In each round.")
@click.option("--rounds", default=20, show_default=True)
def main(instances: int, rounds: int) -> None:
    async def measure(rig: Rig) -> None:
        await prepare(rig.client, NAMESPACE)
        sizes = []
        for start in range(0, rounds * instances, instances):
            await one_round(rig, range(start, start + instances))
            sizes.append(rig.controller.memory().now)
        print(f"MiB after each round of {instances}:", *(f"{each:.1f}" for each in sizes))
        print(f"  the last, as a multiple of the second: {sizes[-1] / sizes[1]:.3f}")

    rig.run(measure)


async def one_round(rig: Rig, numbers: range) -> None:
    client = rig.client

    def path(number: int) -> str:
        return INSTANCES.path(NAMESPACE, f"web-{number}")

    async def update(number: int) -> None:
        await client.merge(path(number), {"spec": {"parameters": {"motto": f"no. {number}"}}})

    def is_updated(body: Json) -> bool:
        return body["metadata"]["generation"] == 2 and is_healthy(body)

    await install(client, NAMESPACE, numbers)
    await timed(client, INSTANCES, NAMESPACE, numbers, update, is_updated)
    await in_parallel(lambda number: client.delete(path(number)), numbers)
    await collected(rig)
    await rig.at_rest()


async def collected(rig: Rig) -> None:
    """Wait until the garbage collector has taken the last Deployment."""
    left, is_listed = set(), False
    async with aclosing(follow(rig.client, DEPLOYMENTS, NAMESPACE)) as events:
        async for event in events:
            if isinstance(event, Listed):
                is_listed = True
            else:
                (left.discard if event.deleted else left.add)(event.body["metadata"]["name"])
            if is_listed and not left:
                return


if __name__ == "__main__":
    main()
