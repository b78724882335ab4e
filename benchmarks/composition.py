"""Whether a composition query's time follows its tree or the cluster.

The same two trees are asked for as the cluster fills with Instances of fleet.yaml, first in another
namespace and then, on a new control plane, in the trees' own. Each has had one PlanRun.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import click

from benchmarks.fleet import FLEET, all_are, controller, instance, is_healthy, timed
from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.discovery.composition.leads import PLAN_RUN
from kudo_py.discovery.composition.route import composition
from kudo_py.discovery.question import Question
from kudo_py.discovery.reader import Reader
from kudo_py.engine.blueprint import DEPLOY
from kudo_py.kube import Client, Kind, connect
from kudo_py.kube.kinds import CRD, NAMESPACE, POD
from kudo_py.sandbox import ControlPlane

HOME, ELSEWHERE = "home", "elsewhere"
SHOP = Kind("bench.test/v1", "Shop", "shops")
PODS = 3
QUERIES = 31
SUBJECTS = {"An Instance": ("Instance", "web-0"), "A foreign owner of it": (SHOP.name, "shop")}


@click.command()
@click.option("--few", default=100, show_default=True)
@click.option("--many", default=1000, show_default=True)
def main(few: int, many: int) -> None:
    for crowded, place in ((ELSEWHERE, "another namespace"), (HOME, "the same namespace")):
        with tempfile.TemporaryDirectory() as directory, ControlPlane(Path(directory)) as cluster:
            before, after = asyncio.run(measure(cluster, crowded, few, many))
        print(f"Composition, with the other Instances in {place}:")
        for subject, (nodes, seconds) in before.items():
            later_nodes, later = after[subject]
            assert later_nodes == nodes
            print(
                f"  {subject}, {nodes} objects: {seconds * 1000:.1f} ms among {few}, "
                f"{later * 1000:.1f} ms among {many}, ratio {later / seconds:.2f}"
            )


async def measure(
    cluster: ControlPlane, crowded: str, *sizes: int
) -> list[dict[str, tuple[int, float]]]:
    async with connect(str(cluster.kubeconfig)) as client:
        await client.create(CRD.path(), shop_definition())
        for namespace in (HOME, ELSEWHERE):
            await client.create(NAMESPACE.path(), {"metadata": {"name": namespace}})
            await client.create(OPERATOR_VERSIONS.path(namespace), FLEET)
        results, made = [], 1
        async with controller(cluster):
            await plant(client)
            for size in sizes:
                await crowd(client, crowded, range(made, size))
                made = size
                results.append({key: await query(client, *each) for key, each in SUBJECTS.items()})
        return results


async def plant(client: Client) -> None:
    """There is no node, so the pods stay pending."""
    shop = {"apiVersion": SHOP.api_version, "kind": SHOP.name}
    made = await client.create(SHOP.path(HOME), shop | {"metadata": {"name": "shop"}})
    body = instance(0, replicas=PODS).manifest()
    body["metadata"]["ownerReferences"] = [shop | {"name": "shop", "uid": made["metadata"]["uid"]}]
    await client.create(INSTANCES.path(HOME), body)
    await request_run(client, HOME, 0)
    await all_are(client, POD, HOME, PODS, lambda pod: True)


async def crowd(client: Client, namespace: str, numbers: range) -> None:
    async def create(index: int) -> None:
        await client.create(INSTANCES.path(namespace), instance(numbers[index]).manifest())
        await request_run(client, namespace, numbers[index])

    ended = all_are(client, PLAN_RUN, namespace, numbers.stop - 1, has_completed)
    await timed(create, len(numbers), ended)


async def request_run(client: Client, namespace: str, number: int) -> None:
    head = {"apiVersion": PLAN_RUN.api_version, "kind": PLAN_RUN.name}
    spec = {"instance": f"web-{number}", "plan": DEPLOY}
    body = head | {"metadata": {"name": f"again-{number}"}, "spec": spec}
    await client.create(PLAN_RUN.path(namespace), body)


def has_completed(plan_run: Json) -> bool:
    return "status" in plan_run and is_healthy(plan_run)


async def query(client: Client, kind: str, name: str) -> tuple[int, float]:
    """The tree's size, and the median time."""
    question, times = Question({"kind": kind, "instance": name, "namespace": HOME}), []
    for _ in range(QUERIES):
        start = time.perf_counter()
        roots = await composition(Reader(client), question)
        times.append(time.perf_counter() - start)
    return size_of(roots), statistics.median(times)


def size_of(nodes: list[Json]) -> int:
    return sum(1 + size_of(node["Children"]) for node in nodes)


def shop_definition() -> Json:
    schema = {"openAPIV3Schema": {"type": "object"}}
    return {
        "metadata": {
            "name": f"{SHOP.plural}.{SHOP.group}",
            "annotations": {marks.COMPOSITION: "Instance"},
        },
        "spec": {
            "group": SHOP.group,
            "names": {"kind": SHOP.name, "plural": SHOP.plural},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


if __name__ == "__main__":
    main()
