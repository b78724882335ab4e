"""Simulates the kubelet and the volume provisioner: watches, and writes what they would write."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from kudo_py.api.base import Json
from kudo_py.kube import ApiError, Change, Client, Kind, follow
from kudo_py.kube.kinds import CLAIM, CRD, NODE, POD, STORAGE_CLASS, api_path
from kudo_py.sandbox import pods, volumes
from kudo_py.sandbox.node_object import NODE_NAME, node_object
from kudo_py.sandbox.scripts.resource import SCRIPT, definition
from kudo_py.sandbox.scripts.state import NodeState

log = logging.getLogger(__name__)

_VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
_REQUESTS_AT_ONCE = 8
_RETRY_SECONDS = 0.5
_DISCOVERY_SECONDS = 0.02

_Handler = Callable[[Change], Awaitable[None]]


class Kubelet:
    def __init__(
        self, client: Client, port: int, annotations: dict[str, str], commands: NodeState
    ) -> None:
        self._client = client
        self._commands = commands
        self._port = port
        self._annotations = annotations
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._removing: set[str] = set()

    async def register(self) -> None:
        await self._client.apply(
            STORAGE_CLASS.path(name=volumes.DEFAULT_CLASS["metadata"]["name"]),
            volumes.DEFAULT_CLASS,
        )
        await self._register_node()
        await self._register_scripts()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:

            async def watch(kind: Kind, handle: _Handler, name: str = "") -> None:
                async for event in follow(self._client, kind, name=name):
                    if isinstance(event, Change):
                        tasks.create_task(self._handle_with_retries(handle, event))

            tasks.create_task(watch(NODE, self._on_node, NODE_NAME))
            tasks.create_task(watch(POD, self._on_pod))
            tasks.create_task(watch(CLAIM, self._on_claim))
            tasks.create_task(watch(_VOLUME, self._on_volume))
            tasks.create_task(self._commands.follow_scripts(self._client))
            tasks.create_task(self._commands.forget_deleted_namespaces(self._client))

    async def _handle_with_retries(self, handle: _Handler, change: Change) -> None:
        """Handle a change, retrying through an outage. After a conflict, a newer change is due."""
        while True:
            try:
                async with self._requests:
                    return await handle(change)
            except ApiError as error:
                if error.conflict or error.not_found:
                    return None
                if not error.outage:
                    kind, name = change.body["kind"], change.body["metadata"]["name"]
                    log.warning("The simulated node cannot serve %s %s: %s", kind, name, error)
                    return None
            await asyncio.sleep(_RETRY_SECONDS)

    async def _register_node(self) -> None:
        node = node_object(self._port, self._annotations, _now())
        await self._client.apply(NODE.path(name=NODE_NAME), node)
        await self._client.merge(
            NODE.path(name=NODE_NAME, subresource="status"), {"status": node["status"]}
        )

    async def _register_scripts(self) -> None:
        crd = definition()
        await self._client.apply(CRD.path(name=crd["metadata"]["name"]), crd)
        while not await self._client.find(api_path(SCRIPT.api_version)):
            await asyncio.sleep(_DISCOVERY_SECONDS)

    async def _on_node(self, change: Change) -> None:
        conditions = change.body["status"].get("conditions", ())
        ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
        if change.deleted or not ready:
            await self._register_node()

    async def _on_pod(self, change: Change) -> None:
        pod, metadata = change.body, change.body["metadata"]
        if change.deleted:
            self._removing.discard(metadata["uid"])
        if change.deleted or pods.has_stopped(pod):
            self._commands.stop_pod(metadata["namespace"], metadata["name"])
        if change.deleted or pod["spec"].get("nodeName") != NODE_NAME:
            return
        path = POD.path(metadata["namespace"], metadata["name"])
        if status := pods.next_status(pod, _now()):
            await self._client.replace(f"{path}/status", pod | {"status": status})
        elif pods.awaits_removal(pod) and metadata["uid"] not in self._removing:
            await self._remove(path, metadata["uid"])

    async def _remove(self, path: str, uid: str) -> None:
        """Delete a pod at once.

        The watch shows this request half done, which must not repeat it.
        """
        self._removing.add(uid)
        try:
            at_once = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
            await self._client.request("DELETE", path, at_once)
        except ApiError:
            self._removing.discard(uid)
            raise

    async def _on_claim(self, change: Change) -> None:
        claim = change.body
        if not change.deleted and volumes.awaits_volume(claim):
            path = STORAGE_CLASS.path(name=claim["spec"]["storageClassName"])
            volume = volumes.volume_for(claim, await self._client.get(path))
            await self._client.create(_VOLUME.path(), volume)
        elif not change.deleted and volumes.awaits_resize(claim):
            await self._resize(claim)

    async def _resize(self, claim: Json) -> None:
        metadata, status = claim["metadata"], volumes.resized_status(claim)
        if status["capacity"] != claim["status"]["capacity"]:
            path = _VOLUME.path(name=claim["spec"]["volumeName"])
            await self._client.merge(path, {"spec": {"capacity": status["capacity"]}})
        if not volumes.has_status(claim, status):
            path = CLAIM.path(metadata["namespace"], metadata["name"], "status")
            await self._client.replace(path, claim | {"status": status})

    async def _on_volume(self, change: Change) -> None:
        metadata = change.body["metadata"]
        if not change.deleted and volumes.awaits_deletion(change.body):
            await self._client.delete(_VOLUME.path(name=metadata["name"]), uid=metadata["uid"])


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
