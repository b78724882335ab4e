"""Installing fleet.yaml's four objects many times: as Instances, and by a bare client."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from pathlib import Path

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.engine.objects.health import HEALTHY, health_of
from kudo_py.engine.spec.desired_state import DesiredState, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kube import Change, Client, Kind, Listed, follow
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.render import Renderer
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.template_context import template_set

FLEET = kyaml.load(Path(__file__).with_name("fleet.yaml").read_text(), source="fleet.yaml")
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments")
CONNECTIONS = 16

Send = Callable[[int], Awaitable[object]]
Test = Callable[[Json], bool]


def instance(number: int, **parameters: object) -> Json:
    spec = {"operatorVersion": {"name": FLEET["metadata"]["name"]}, "parameters": parameters}
    return Instance(metadata={"name": f"web-{number}"}, spec=spec).manifest()


def is_healthy(body: Json) -> bool:
    return health_of(body) == HEALTHY


async def prepare(client: Client, namespace: str, operator_version: Json = FLEET) -> None:
    await client.create(NAMESPACE.path(), {"metadata": {"name": namespace}})
    await client.create(OPERATOR_VERSIONS.path(namespace), operator_version)


async def install(
    client: Client,
    namespace: str,
    numbers: range,
    is_done: Test = is_healthy,
    **parameters: object,
) -> float:
    """Return the seconds from the first Instance's creation until each is done."""

    def create(number: int) -> Awaitable[Json]:
        return client.create(INSTANCES.path(namespace), instance(number, **parameters))

    return await timed(client, INSTANCES, namespace, numbers, create, is_done)


async def apply_bare(client: Client, namespace: str, numbers: range) -> float:
    """Return the floor: the seconds until each Deployment is observed. Rendering is not timed."""
    objects = await bare_objects()
    kinds = await kinds_of(client, objects)
    bodies = {number: named(objects, f"web-{number}") for number in numbers}

    async def apply(number: int) -> None:
        for kind, body in zip(kinds, bodies[number], strict=True):
            await client.apply(kind.path(namespace, f"web-{number}"), body)

    return await timed(client, DEPLOYMENTS, namespace, numbers, apply, is_healthy)


async def bare_objects() -> list[Json]:
    """Return the objects as rendered, without the labels and annotations of an Instance."""
    parsed_version = ParsedVersion(FLEET, KINDS)
    subject = Instance.model_validate(instance(0))
    target = resolve(subject, parsed_version)
    assert isinstance(target, DesiredState)
    async with Renderer() as renderer:
        context = PlanRendering(renderer, subject, target, "deploy").contexts.build({})
        names = list(FLEET["spec"]["templates"])
        return [
            each.body
            for each in await renderer.render(template_set(parsed_version), names, context)
        ]


async def kinds_of(client: Client, objects: list[Json]) -> list[Kind]:
    discovery = Discovery(client)
    return [
        kind for body in objects if (kind := await discovery.find(body["apiVersion"], body["kind"]))
    ]


def named(objects: list[Json], name: str) -> list[Json]:
    return json.loads(json.dumps(objects).replace("web-0", name))


async def timed(
    client: Client, kind: Kind, namespace: str, numbers: range, send: Send, is_done: Test
) -> float:
    """Return the seconds from the first `send` until a watch has shown all these objects done."""
    only = f"web-{numbers[0]}" if len(numbers) == 1 else ""
    async with aclosing(follow(client, kind, namespace, name=only)) as events:
        while not isinstance(await anext(events), Listed):
            pass

        async def all_done() -> None:
            left = {f"web-{number}" for number in numbers}
            while left:
                if isinstance(event := await anext(events), Change) and is_done(event.body):
                    left.discard(event.body["metadata"]["name"])

        start = time.perf_counter()
        await asyncio.gather(all_done(), in_parallel(send, numbers))
        return time.perf_counter() - start


async def in_parallel(send: Send, numbers: Iterable[int]) -> None:
    async def connection() -> None:
        for number in left:
            await send(number)

    left = iter(numbers)
    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
