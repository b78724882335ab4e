"""Whether a composition query's time follows its tree or the cluster.

Two control planes have few and many Instances of fleet.yaml in one namespace, each with a PlanRun.
Both have the same trees, there and in an empty namespace. Queries go to the two in turn, so that
whatever else the machine does falls on both.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

import click

from benchmarks.installed import by_hand
from benchmarks.rig import controller
from benchmarks.workload import Test, in_parallel, instance, is_healthy, prepare
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.discovery.composition.children import PLAN_RUN
from kudo_py.discovery.composition.route import composition
from kudo_py.discovery.query import RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.kube import Change, Client, Kind, connect, follow
from kudo_py.kube.kinds import CRD, POD
from kudo_py.sandbox import ControlPlane

CROWDED, QUIET = "crowded", "quiet"
PLACES = {QUIET: "another namespace", CROWDED: "the same namespace"}
SHOP = Kind("bench.test/v1", "Shop", "shops")
SUBJECTS = {"An Instance": ("Instance", "web-0"), "A foreign owner of it": (SHOP.name, "shop")}
PODS = 3
QUERIES = 101


@click.command()
@click.option("--few", default=100, show_default=True, type=click.IntRange(min=2))
@click.option("--many", default=1000, show_default=True, type=click.IntRange(min=2))
def main(few: int, many: int) -> None:
    with (
        tempfile.TemporaryDirectory() as first,
        tempfile.TemporaryDirectory() as second,
        ControlPlane(Path(first)) as small,
        ControlPlane(Path(second)) as large,
    ):
        asyncio.run(measure(small, few, large, many))


async def measure(small: ControlPlane, few: int, large: ControlPlane, many: int) -> None:
    async with connect(str(small.kubeconfig)) as one, connect(str(large.kubeconfig)) as other:
        await fill(small, one, few)
        await fill(large, other, many)
        for namespace, place in PLACES.items():
            print(f"Composition, with the other Instances in {place}:")
            for subject, (kind, name) in SUBJECTS.items():
                question = RouteQuery({"kind": kind, "instance": name, "namespace": namespace})
                size, (fast, slow) = await compare([one, other], question)
                print(
                    f"  {subject}, {size} objects: {fast * 1000:.1f} ms among {few}, "
                    f"{slow * 1000:.1f} ms among {many}, ratio {slow / fast:.2f}"
                )


async def compare(clients: list[Client], question: RouteQuery) -> tuple[int, list[float]]:
    """Return the tree's size, and each cluster's median time."""
    sizes, times = set(), [[] for _ in clients]
    for _ in range(QUERIES):
        for client, own in zip(clients, times, strict=True):
            start = time.perf_counter()
            roots = await composition(Reader(client), question)
            own.append(time.perf_counter() - start)
            sizes.add(size_of(roots))
    assert len(sizes) == 1, f"The trees differ in size: {sizes}"
    return sizes.pop(), list(map(statistics.median, times))


async def fill(cluster: ControlPlane, client: Client, size: int) -> None:
    await client.create(CRD.path(), shop_definition())

    async def create(number: int) -> None:
        await client.create(INSTANCES.path(CROWDED), instance(number))
        await request_run(client, CROWDED, number)

    async with controller(cluster, by_hand(cluster)):
        for namespace in PLACES:
            await plant(client, namespace)
        await in_parallel(create, range(1, size))
        await all_are(client, PLAN_RUN, CROWDED, size - 1, has_completed)


async def plant(client: Client, namespace: str) -> None:
    """Create an owned Instance and a PlanRun. There is no node, so the pods stay pending."""
    await prepare(client, namespace)
    shop = {"apiVersion": SHOP.api_version, "kind": SHOP.name}
    made = await client.create(SHOP.path(namespace), shop | {"metadata": {"name": "shop"}})
    body = instance(0, replicas=PODS)
    body["metadata"]["ownerReferences"] = [shop | {"name": "shop", "uid": made["metadata"]["uid"]}]
    await client.create(INSTANCES.path(namespace), body)
    await request_run(client, namespace, 0)
    await all_are(client, POD, namespace, PODS, lambda pod: True)
    await all_are(client, PLAN_RUN, namespace, 1, lambda run: "labels" in run["metadata"])


async def request_run(client: Client, namespace: str, number: int) -> None:
    head = {"apiVersion": PLAN_RUN.api_version, "kind": PLAN_RUN.name}
    spec = {"instance": f"web-{number}", "plan": DEPLOY}
    body = head | {"metadata": {"name": f"again-{number}"}, "spec": spec}
    await client.create(PLAN_RUN.path(namespace), body)


async def all_are(client: Client, kind: Kind, namespace: str, count: int, is_done: Test) -> None:
    done = set()
    async with aclosing(follow(client, kind, namespace)) as events:
        while len(done) < count:
            if isinstance(event := await anext(events), Change) and is_done(event.body):
                done.add(event.body["metadata"]["name"])


def has_completed(plan_run: Json) -> bool:
    return "status" in plan_run and is_healthy(plan_run)


def size_of(nodes: list[Json]) -> int:
    return sum(1 + size_of(node["Children"]) for node in nodes)


def shop_definition() -> Json:
    schema = {"openAPIV3Schema": {"type": "object"}}
    return {
        "metadata": {
            "name": f"{SHOP.plural}.{SHOP.group}",
            "annotations": {well_known.COMPOSITION: "Instance"},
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
