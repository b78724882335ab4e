"""Installs many Instances of fleet.yaml on a real control plane, and counts what that costs.

The floor is a bare client that applies the same objects, so the ratio holds across machines.
"""

import asyncio
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import click

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.controller.main import AGENT
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.engine.blueprint import DEPLOY, Blueprint
from kudo_py.engine.health import HEALTHY, health_of
from kudo_py.engine.target import Target, resolve
from kudo_py.kube import Change, Client, Kind, connect, follow
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.render import Renderer
from kudo_py.sandbox import ControlPlane
from kudo_py.tasks import preview

FLEET = kyaml.load(Path(__file__).with_suffix(".yaml").read_text(), source="fleet.yaml")
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments")
CONNECTIONS = 16
WAITING = 20
QUIET_SECONDS = 10


@click.command()
@click.option("--instances", default=500, show_default=True)
def main(instances: int) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        ControlPlane(Path(directory), audit_log=True) as cluster,
    ):
        asyncio.run(measure(cluster, instances))


async def measure(cluster: ControlPlane, count: int) -> None:
    async with connect(str(cluster.kubeconfig)) as client, controller(cluster):
        await run_floor(client, "warm-floor", CONNECTIONS)
        await run_instances(client, "warm", CONNECTIONS, is_healthy)
        floor = await run_floor(client, "floor", count)
        start = await quiet(cluster)
        ours = await run_instances(client, "fleet", count, is_healthy)
        made = await quiet(cluster) - start

        # There is no node, so a pod that is asked for is never scheduled.
        await run_instances(client, "waiting", WAITING, is_unschedulable, replicas=1)
        start = await quiet(cluster)
        await asyncio.sleep(QUIET_SECONDS)
        at_rest = requests(cluster) - start

    print(f"{count} Instances: {ours:.1f} s, the floor {floor:.1f} s, ratio {ours / floor:.2f}")
    print(f"Requests per Instance: {made.total() / count:.2f}")
    for request, number in made.most_common():
        print(f"  {number / count:5.2f}  {request}")
    print(f"Requests in {QUIET_SECONDS} s, {count} idle and {WAITING} waiting: {at_rest.total()}")
    for request, number in at_rest.most_common():
        print(f"  {number:5}  {request}")


@asynccontextmanager
async def controller(cluster: ControlPlane) -> AsyncIterator[None]:
    command = ("-m", "kudo_py", "controller", "--kubeconfig", str(cluster.kubeconfig))
    with (cluster.directory / "controller.log").open("w") as log:
        process = await asyncio.create_subprocess_exec(sys.executable, *command, stderr=log)
    try:
        yield
    finally:
        process.terminate()
        await process.wait()


async def run_instances(
    client: Client, namespace: str, count: int, is_done: Callable[[Json], bool], **parameters: int
) -> float:
    await client.create(NAMESPACE.path(), {"metadata": {"name": namespace}})
    await client.create(OPERATOR_VERSIONS.path(namespace), FLEET)

    async def create(number: int) -> None:
        await client.create(INSTANCES.path(namespace), instance(number, **parameters).manifest())

    return await timed(create, count, all_are(client, INSTANCES, namespace, count, is_done))


async def run_floor(client: Client, namespace: str, count: int) -> float:
    await client.create(NAMESPACE.path(), {"metadata": {"name": namespace}})
    discovery, blueprint = Discovery(client), Blueprint(FLEET)
    objects = []
    async with Renderer() as renderer:
        for each in (instance(number, namespace) for number in range(count)):
            target = resolve(each, blueprint)
            assert isinstance(target, Target)
            objects.append(await preview(renderer, each, target, DEPLOY))

    async def apply(number: int) -> None:
        for body in objects[number]:
            kind = await discovery.find(body["apiVersion"], body["kind"])
            assert kind
            await client.apply(kind.path(namespace, body["metadata"]["name"]), body)

    return await timed(apply, count, all_are(client, DEPLOYMENTS, namespace, count, is_healthy))


def instance(number: int, namespace: str = "", **parameters: int) -> Instance:
    spec = {"operatorVersion": {"name": FLEET["metadata"]["name"]}, "parameters": parameters}
    metadata = {"name": f"web-{number}", "namespace": namespace}
    return Instance.model_validate({"metadata": metadata, "spec": spec})


def is_healthy(body: Json) -> bool:
    return health_of(body) == HEALTHY


def is_unschedulable(body: Json) -> bool:
    detail = health_of(body).detail
    return "0 of 1 pods ready" in detail and "Unschedulable" in detail


async def timed(send: Callable[[int], Awaitable[None]], count: int, end: Awaitable[None]) -> float:
    async def connection(numbers: Iterable[int]) -> None:
        for number in numbers:
            await send(number)

    start, numbers = time.perf_counter(), iter(range(count))
    await asyncio.gather(end, *(connection(numbers) for _ in range(CONNECTIONS)))
    return time.perf_counter() - start


async def all_are(
    client: Client, kind: Kind, namespace: str, count: int, is_done: Callable[[Json], bool]
) -> None:
    done = set()
    async with aclosing(follow(client, kind, namespace)) as events:
        async for event in events:
            if isinstance(event, Change) and is_done(event.body):
                done.add(event.body["metadata"]["name"])
            if len(done) == count:
                return


def requests(cluster: ControlPlane) -> Counter[str]:
    """The controller's requests so far, by the API server's audit log."""
    lines = cluster.audit_log.read_text().split("\n")[:-1]
    entries = (json.loads(line) for line in lines if AGENT in line)
    return Counter(
        f"{entry['verb']} {about.get('resource', 'discovery')} {about.get('subresource', '')}"
        for entry in entries
        if entry["userAgent"] == AGENT
        for about in [entry.get("objectRef", {})]
    )


async def quiet(cluster: ControlPlane) -> Counter[str]:
    """The count once the events, which trail the status, have been posted."""
    while (made := requests(cluster))["create events "] < (
        cluster.directory / "controller.log"
    ).read_text().count("Execution of plan"):
        await asyncio.sleep(0.2)
    return made


if __name__ == "__main__":
    main()
