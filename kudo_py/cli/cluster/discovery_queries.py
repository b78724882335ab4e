"""Runs a discovery route in this process, with the user's rights and no discovery server."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.discovery.query import RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.kube import connect

Reply = TypeVar("Reply")


async def query_route(
    access: ClusterOptions,
    route: Callable[[Reader, RouteQuery], Awaitable[Reply]],
    **parameters: str | None,
) -> Reply:
    """Return a route's reply. The kudo.dev CRDs need not be installed."""
    async with connect(access.kubeconfig, agent="kudo-cli", timeout=access.timeout) as client:
        given = {name: value for name, value in parameters.items() if value}
        namespace = access.namespace or client.credentials.namespace
        return await route(Reader(client), RouteQuery({"namespace": namespace} | given))
