"""The default StorageClass: each claim gets a directory of the node, as in kind."""

import asyncio
import shutil
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.kube import ApiError, Change, Client, Kind, follow
from kudo_py.kube.kinds import STORAGE_CLASS
from kudo_py.sandbox import volumes

_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
_VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
_CLASS = volumes.DEFAULT_CLASS | {
    "metadata": volumes.DEFAULT_CLASS["metadata"] | {"name": "standard"}
}


async def provide(client: Client, directory: Path) -> None:
    """Runs until it is cancelled."""

    async def make(claim: Json) -> None:
        if volumes.awaits_volume(claim):
            storage_class = await client.get(
                STORAGE_CLASS.path(name=claim["spec"]["storageClassName"])
            )
            volume = volumes.volume_for(claim, storage_class)
            path = directory / volume["spec"].pop("csi")["volumeHandle"]
            path.mkdir(parents=True, exist_ok=True)
            path.chmod(0o777)  # fsGroup does not apply to a hostPath.
            volume["spec"]["hostPath"] = {"path": str(path), "type": "Directory"}
            await client.create(_VOLUME.path(), volume)

    async def remove(volume: Json) -> None:
        if volumes.awaits_deletion(volume):
            name = volume["metadata"]["name"]
            shutil.rmtree(directory / name, ignore_errors=True)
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
    await asyncio.gather(watch(_CLAIM, make), watch(_VOLUME, remove))
