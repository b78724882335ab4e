"""A witness of `kubectl delete --cascade=orphan`.

The garbage collector strips an orphaned Instance's owner references and then removes its own
finalizer, after which the Instance looks like any other that is being deleted. An object whose
only job is to be owned still tells, even if all that happened while the controller was down.
"""

from kudo_py.api.base import Metadata
from kudo_py.engine.ownership import ORPHAN, owner_reference
from kudo_py.kube import Client
from kudo_py.kube.kinds import CONTROLLER_REVISION


async def create(client: Client, instance: Metadata) -> None:
    manifest = {
        "apiVersion": CONTROLLER_REVISION.api_version,
        "kind": CONTROLLER_REVISION.name,
        "metadata": {
            "name": _name(instance),
            "ownerReferences": [owner_reference(instance) | {"blockOwnerDeletion": False}],
        },
        "revision": 0,
        "data": {},
    }
    await client.apply(_path(instance), manifest)


async def was_orphaned(client: Client, instance: Metadata) -> bool:
    if ORPHAN in instance.finalizers:
        return True
    anchor = await client.find(_path(instance))
    return anchor is not None and not anchor["metadata"].get("ownerReferences")


async def remove(client: Client, instance: Metadata) -> None:
    await client.delete(_path(instance))


def _name(instance: Metadata) -> str:
    return f"kudo-anchor-{instance.uid}"


def _path(instance: Metadata) -> str:
    return CONTROLLER_REVISION.path(instance.namespace, _name(instance))
