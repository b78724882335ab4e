"""An API server refuses everyone until it has read its roles. That says nothing of their rights."""

import asyncio

import pytest

from kudo_py.kube import ApiError, connect
from kudo_py.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, SECRET
from kudo_py.sandbox import ControlPlane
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


async def errors_until_allowed(client):
    errors = []
    while True:
        try:
            await client.get(CONFIG_MAP.path("default"))
        except ApiError as error:
            errors.append(error)
            await asyncio.sleep(0.01)
        else:
            return errors


def test_only_a_right_that_is_lacking_is_forbidden_after_a_restart(tmp_path):
    async def check(plane):
        async with (
            connect(str(plane.kubeconfig)) as admin,
            connect(str(plane.kubeconfig_for("reader", []))) as reader,
        ):
            await admin.create(CLUSTER_ROLE.path(), ROLE)
            await admin.create(CLUSTER_ROLE_BINDING.path(), BINDING)
            await errors_until_allowed(reader)

            restart = asyncio.create_task(asyncio.to_thread(plane.restart_api_server))
            errors = []
            while not restart.done():
                errors += await errors_until_allowed(reader)
            await restart
            assert errors
            assert [str(each) for each in errors if not each.outage] == []

            with pytest.raises(ApiError, match='cannot list resource "secrets"') as lacking:
                await reader.get(SECRET.path("default"))
            assert lacking.value.forbidden

    with ControlPlane(tmp_path) as plane:
        asyncio.run(asyncio.wait_for(check(plane), PATIENCE))
