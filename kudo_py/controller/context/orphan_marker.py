"""Detects `kubectl delete --cascade=orphan` with a marker object that the Instance owns.

The garbage collector strips an orphaned Instance's owner references and then removes its own
finalizer, after which the Instance looks like any other that is being deleted. By then the marker
has lost its owner too, which shows it even if all that happened while the controller was down.
"""

from kudo_py.api.base import Metadata
from kudo_py.engine.objects.ownership import ORPHAN, owner_reference
from kudo_py.kube import Client
from kudo_py.kube.kinds import CONTROLLER_REVISION

FOR_OBJECTS, FOR_PLAN_RUNS = "kudo-anchor", "kudo-planruns"
"""The names' prefixes. Each has its own, since they are read and removed at different times."""


async def create(client: Client, instance: Metadata, prefix: str = FOR_OBJECTS) -> None:
    manifest = {
        "apiVersion": CONTROLLER_REVISION.api_version,
        "kind": CONTROLLER_REVISION.name,
        "metadata": {
            "name": _name(instance, prefix),
            "ownerReferences": [owner_reference(instance) | {"blockOwnerDeletion": False}],
        },
        "revision": 0,
        "data": {},
    }
    await client.apply(_path(instance, prefix), manifest)


async def was_orphaned(client: Client, instance: Metadata, prefix: str = FOR_OBJECTS) -> bool:
    if ORPHAN in instance.finalizers:
        return True
    marker = await client.find(_path(instance, prefix))
    return marker is not None and not marker["metadata"].get("ownerReferences")


async def remove(client: Client, instance: Metadata, prefix: str = FOR_OBJECTS) -> None:
    await client.delete(_path(instance, prefix))


def _name(instance: Metadata, prefix: str) -> str:
    return f"{prefix}-{instance.uid}"


def _path(instance: Metadata, prefix: str) -> str:
    return CONTROLLER_REVISION.path(instance.namespace, _name(instance, prefix))
