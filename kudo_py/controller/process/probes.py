"""The health probes and metrics that the controller serves at --http-address."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kudo_py.controller.manager import Manager
from kudo_py.serving.ports import probe


def probes_and_metrics(manager: Manager, why_not_ready: Callable[[], str]) -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(manager.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    return [
        probe("/healthz", manager.liveness.problem),
        probe("/readyz", why_not_ready),
        web.get("/metrics", metrics),
    ]
