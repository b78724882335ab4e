"""The default StorageClass: each claim gets a file system of its size, on its first pod's node.

It is a tmpfs, which needs no device and grows by a remount. It is mounted outside the node, so it
outlasts a switch-off.
"""

import asyncio
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.engine.objects.storage import size_of
from kudo_py.kube import ApiError, Change, Client, Kind, follow
from kudo_py.kube.kinds import STORAGE_CLASS
from kudo_py.sandbox import volumes
from tests.e2e.harness import settings, tools

_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
_VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
_CLASS = volumes.DEFAULT_CLASS | {
    "metadata": volumes.DEFAULT_CLASS["metadata"] | {"name": "standard"}
}
_SELECTED_NODE = "volume.kubernetes.io/selected-node"


def prepare(directory: Path) -> None:
    """Before the nodes start, so that what is mounted in it later reaches them."""
    directory.mkdir()
    tools.run("mount", "--bind", "--make-shared", directory, directory)


async def provide(client: Client, directory: Path) -> None:
    """Runs until it is cancelled."""

    async def make(claim: Json) -> None:
        storage_class = await client.get(STORAGE_CLASS.path(name=claim["spec"]["storageClassName"]))
        volume = volumes.volume_for(claim, storage_class)
        path = directory / volume["spec"].pop("csi")["volumeHandle"]
        if not path.exists():
            path.mkdir()
            # As a new disk is: root's, and not quite empty.
            tools.run("mount", "-t", "tmpfs", "-o", f"mode=755,size={_bytes(claim)}", "disk", path)
            (path / "lost+found").mkdir(mode=0o700)
        node = claim["metadata"]["annotations"].get(_SELECTED_NODE, settings.NODES[0].name)
        is_there = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
        volume["spec"] |= {
            "local": {"path": str(path)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [is_there]}]}},
        }
        await client.create(_VOLUME.path(), volume)

    async def grow(claim: Json) -> None:
        name, metadata = claim["spec"]["volumeName"], claim["metadata"]
        if (directory / name).exists():
            tools.run("mount", "-o", f"remount,size={_bytes(claim)}", directory / name)
            grown = {"capacity": claim["spec"]["resources"]["requests"]}
            status = _CLAIM.path(metadata["namespace"], metadata["name"], "status")
            await client.merge(_VOLUME.path(name=name), {"spec": grown})
            await client.merge(status, {"status": grown})

    async def serve(claim: Json) -> None:
        if volumes.awaits_volume(claim):
            await make(claim)
        elif volumes.awaits_resize(claim):
            await grow(claim)

    async def remove(volume: Json) -> None:
        if volumes.awaits_deletion(volume):
            name = volume["metadata"]["name"]
            if (directory / name).exists():
                tools.run("umount", "--lazy", directory / name)
                (directory / name).rmdir()
            await client.delete(_VOLUME.path(name=name))

    async def watch(kind: Kind, react) -> None:
        async for event in follow(client, kind):
            try:
                if isinstance(event, Change) and not event.deleted:
                    await react(event.body)
            except ApiError as error:
                if not (error.conflict or error.not_found):  # Done for an earlier event.
                    raise

    await client.create(STORAGE_CLASS.path(), _CLASS)
    await asyncio.gather(watch(_CLAIM, serve), watch(_VOLUME, remove))


def _bytes(claim: Json) -> int:
    return size_of(claim["spec"]["resources"]["requests"]["storage"]).bytes
