"""An API server that is starting refuses everyone, and then serves no custom kind for a moment."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from kudo_py.api.base import API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.controller.process.requirements import outlast_outage
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, connect
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.errors import UnreachableError
from kudo_py.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, SECRET
from kudo_py.sandbox import ControlPlane
from tests.chaos.faults import hang_up
from tests.chaos.proxy import Moment, Proxy, Trap
from tests.support.cluster import PATIENCE

ROLE = {
    "metadata": {"name": "reader"},
    "rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}],
}
BINDING = {
    "metadata": {"name": "reader"},
    "roleRef": {"kind": "ClusterRole", "name": "reader"},
    "subjects": [{"kind": "User", "name": "reader"}],
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("starting")) as running:
        yield running


def run(work):
    return asyncio.run(asyncio.wait_for(work, PATIENCE))


async def errors_until_success(request):
    errors = []
    while True:
        try:
            await request()
        except ApiError as error:
            errors.append(error)
            await asyncio.sleep(0.005)
        else:
            return errors


async def errors_in_a_restart(plane, request):
    restart, errors = asyncio.create_task(asyncio.to_thread(plane.restart_api_server)), []
    while not restart.done():
        errors += await errors_until_success(request)
    await restart
    return errors


def test_only_a_right_that_is_lacking_is_forbidden(plane):
    async def check():
        async with (
            connect(str(plane.kubeconfig)) as admin,
            connect(str(plane.kubeconfig_for("reader", []))) as reader,
        ):
            await admin.create(CLUSTER_ROLE.path(), ROLE)
            await admin.create(CLUSTER_ROLE_BINDING.path(), BINDING)
            await errors_until_success(lambda: reader.get(CONFIG_MAP.path("default")))

            errors = await errors_in_a_restart(
                plane, lambda: reader.get(CONFIG_MAP.path("default"))
            )
            assert {each.outage for each in errors} == {True}
            with pytest.raises(ApiError, match='cannot list resource "secrets"') as lacking:
                await reader.get(SECRET.path("default"))
            assert lacking.value.forbidden

    run(check())


@asynccontextmanager
async def answered_first(plane, others, readyz):
    """Yield a client whose first requests, to `/readyz` and to other paths, get these answers."""
    async with Proxy(plane, "controller", ["system:masters"]) as proxy:
        proxy.traps += [
            *(Trap(Moment.REQUEST, lambda call: call.path != "/readyz", each) for each in others),
            Trap(Moment.REQUEST, lambda call: call.path == "/readyz", readyz),
        ]
        async with connect(str(await proxy.kubeconfig_for("only"))) as client:
            yield client
        assert all(each.sprung.done() for each in proxy.traps)


async def no_route(call):
    """A real server gives this for only milliseconds, too briefly for a test to aim at."""
    return web.Response(status=404, text="404 page not found")


async def not_ready(call):
    return web.Response(status=500, text="readyz check failed")


async def refused(call):
    return web.json_response({"message": "forbidden"}, status=403)


def test_only_a_kind_that_has_no_crd_is_missing(plane):
    async def check():
        async with answered_first(plane, [hang_up, no_route, no_route], not_ready) as client:
            with pytest.raises(UnreachableError):
                await client.create(CONFIG_MAP.path("default"), {})
            discovery = Discovery(client)
            with pytest.raises(ApiError, match="is not ready yet") as starting:
                await discovery.require(Instance)
            assert starting.value.outage
            assert await discovery.find(API_VERSION, "Instance")  # It has just become ready.
            assert await discovery.find("absent.example.com/v1", "Thing") is None

    run(check())


@pytest.mark.parametrize(
    ("others", "readyz"), [([no_route], not_ready), ([refused, no_route], refused)]
)
def test_a_replica_waits_for_a_server_that_starts_with_it(plane, others, readyz):
    async def check():
        async with answered_first(plane, others, readyz) as client:
            discovery = Discovery(client)
            await outlast_outage(client, lambda: discovery.require(Instance))
            assert "Instance" in discovery.known(API_VERSION)

    run(check())


def test_a_replica_reports_at_once_what_a_ready_server_lacks(plane):
    tries = []

    async def lacking():
        tries.append(1)
        raise KudoError("It cannot list instances. Grant that.")

    async def check():
        async with connect(str(plane.kubeconfig)) as client:
            await outlast_outage(client, lacking)

    with pytest.raises(KudoError, match="Grant that"):
        run(check())
    assert len(tries) == 1
