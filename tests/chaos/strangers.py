"""Objects that look like an Instance's, and are not."""

from kudo_py.api import well_known
from kudo_py.kube.kinds import CLUSTER_ROLE, CONFIG_MAP
from tests.chaos.packages import FULL, NAMESPACES

ELSEWHERE = "elsewhere"


async def plant(client, tenants):
    """Gives them as they were created."""
    return [
        await client.create(kind.path(namespace), {"metadata": metadata})
        for index, tenant in enumerate(tenants)
        for kind, namespace, metadata in _around(tenant, index)
    ]


def _around(tenant, index):
    name, home = tenant.name, tenant.namespace
    # What a Delete task names: with no labels, or with those of another Instance.
    another = _labels("another") if index % 2 else {}
    for namespace in NAMESPACES:
        yield CONFIG_MAP, namespace, {"name": f"{name}-legacy", "labels": another}
    # Its labels on what it never made.
    yield CONFIG_MAP, home, {"name": f"{name}-notes", "labels": _labels(name)}
    yield CLUSTER_ROLE, "", {"name": f"{name}-notes", **_cluster_marks(name, home)}
    # The same name and labels, in another namespace.
    yield CONFIG_MAP, ELSEWHERE, {"name": f"{name}-config", "labels": _labels(name)}
    # In the very place of an object that it needs.
    if tenant.is_blocked and tenant.operator == FULL:
        yield CLUSTER_ROLE, "", {"name": f"{name}-reader", **_cluster_marks(name, ELSEWHERE)}
    elif tenant.is_blocked:
        yield CONFIG_MAP, home, {"name": f"{name}-config"}


def _labels(instance):
    return {well_known.HERITAGE: well_known.HERITAGE_VALUE, well_known.INSTANCE: instance}


def _cluster_marks(instance, namespace):
    return {"labels": _labels(instance), "annotations": {well_known.INSTANCE_NAMESPACE: namespace}}
