"""What the controller serves at --http-address."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kudo_py.controller.world import World
from kudo_py.serving.ports import probe


def probes_and_metrics(world: World, why_not_ready: Callable[[], str]) -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(world.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return [
        probe("/healthz", world.vitals.problem),
        probe("/readyz", why_not_ready),
        web.get("/metrics", metrics),
    ]
