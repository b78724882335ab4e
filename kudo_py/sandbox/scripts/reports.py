"""Serves and reads the node's report on a namespace's scripts and commands.

The API server proxies to no node on loopback, and a write for each command would distort what tests
measure. So the node has a port for this, and publishes it on its Node with a token.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from kudo_py.errors import KudoError
from kudo_py.kube import Client
from kudo_py.kube.kinds import NODE, api_path
from kudo_py.kube.watch import list_all
from kudo_py.sandbox.flags import LOOPBACK
from kudo_py.sandbox.node_object import NODE_NAME
from kudo_py.sandbox.scripts.resource import SCRIPT, revision_of
from kudo_py.sandbox.scripts.state import NodeState, Report

_PORT, _TOKEN = "sandbox.kudo.dev/report-port", "sandbox.kudo.dev/report-token"
_POLL_SECONDS = 0.01
_PATIENCE_SECONDS = 30


@asynccontextmanager
async def serving(state: NodeState) -> AsyncIterator[dict[str, str]]:
    """Run the server, and yield the Node's annotations that lead to it."""
    token = secrets.token_hex()

    async def respond(request: web.Request) -> web.Response:
        if not secrets.compare_digest(request.query.get("token", "").encode(), token.encode()):
            raise web.HTTPForbidden
        return web.json_response(state.report(request.query["namespace"]).to_json())

    application = web.Application()
    application.router.add_get("/", respond)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0).start()
        yield {_PORT: str(runner.addresses[0][1]), _TOKEN: token}
    finally:
        await runner.cleanup()


async def is_available(client: Client) -> bool:
    """Return whether the cluster is a sandbox with a simulated node."""
    return await client.find(api_path(SCRIPT.api_version)) is not None


async def read_report(client: Client, namespace: str) -> Report:
    node = await client.get(NODE.path(name=NODE_NAME))
    annotations = node["metadata"].get("annotations", {})
    try:
        url = f"http://{LOOPBACK}:{int(annotations[_PORT])}/"
        query = {"token": annotations[_TOKEN], "namespace": namespace}
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            aiohttp.request("GET", url, params=query, raise_for_status=True) as response,
        ):
            return Report.model_validate_json(await response.read())
    except (KeyError, ValueError, TimeoutError, aiohttp.ClientError):
        raise KudoError(
            "The simulated node does not answer. Check that the sandbox runs on this machine."
        ) from None


async def wait_until_followed(client: Client, namespace: str) -> None:
    """Wait until the node answers by the scripts that the namespace has now."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        scripts = await list_all(client, SCRIPT, namespace)
        revisions = {each["metadata"]["name"]: revision_of(each) for each in scripts}
        if (await read_report(client, namespace)).revisions == revisions:
            return
        await asyncio.sleep(_POLL_SECONDS)
    raise KudoError(
        f"The simulated node has not read the scripts of {namespace} after {_PATIENCE_SECONDS} s."
    )
