"""Writes to an Instance itself. Each write is conditional on the version that was read."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.manager import Manager
from kudo_py.engine.base import sharding
from kudo_py.kube import ApiError
from kudo_py.kube.watch import version_of

_TRIES = 5


class OutdatedError(Exception):
    """This reconcile has worked from an outdated copy. Another reconcile will follow."""


class InstanceWriter:
    def __init__(self, manager: Manager, instance: Instance) -> None:
        self.metadata = instance.metadata
        self.stored = instance.status
        """The status as last written, with its secret values. `_sealed` has their digests."""
        self._sealed = instance.status
        self._annotations: Mapping[str, str | None] = instance.metadata.annotations
        self._manager = manager
        self._key = instance.metadata.namespace, instance.metadata.name
        self._path = INSTANCES.path(*self._key)

    async def write_status(self, status: InstanceStatus, sealed: InstanceStatus) -> None:
        body = sealed.to_json()

        def send() -> Awaitable[Json]:
            return self._manager.client.set_status(self._path, body, self.metadata.resource_version)

        await self._write(send)
        self.stored, self._sealed = status, sealed

    async def set_finalizer(self, finalizer: str, *, present: bool) -> None:
        def send() -> Awaitable[Json]:
            others: Sequence[str] = [each for each in self.metadata.finalizers if each != finalizer]
            finalizers = [*others, finalizer] if present else others
            return self._patch({"metadata": {"finalizers": finalizers, **self._guard()}})

        await self._write(send)
        if self.metadata.deletion_timestamp and not self.metadata.finalizers:
            self._evict()

    async def annotate(self, changes: Mapping[str, str | None]) -> None:
        """Set annotations, or remove those that are None, unless one has been changed meanwhile."""
        before = {name: self._annotations.get(name) for name in changes}

        def send() -> Awaitable[Json]:
            if any(self.metadata.annotations.get(name) != was for name, was in before.items()):
                self._manager.queue.add(self._key)
                raise OutdatedError
            return self._patch({"metadata": {"annotations": dict(changes), **self._guard()}})

        await self._write(send)
        self._annotations = {**self._annotations, **changes}

    async def clear_request(self, generation: int) -> None:
        """Clear `spec.planExecution`, since KUDO's scripts wait for their request to disappear.

        It is the controller's only write to a spec.
        """

        def send() -> Awaitable[Json]:
            if self.metadata.generation != generation:
                raise OutdatedError
            request = {"planName": None, "status": None}
            return self._patch({"metadata": self._guard(), "spec": {"planExecution": request}})

        await self._write(send)

    async def hand_over(self, shard: str) -> None:
        """Give the Instance to another shard. It is not retried, since the key may have changed."""
        patch = sharding.handover_patch(shard, self.metadata.resource_version)
        try:
            self._manager.caches.instances.put(await self._patch(patch))
        except ApiError as error:
            if not (error.conflict or error.not_found):
                raise
            await self._reread()
            self._manager.queue.add(self._key)
            raise OutdatedError from None

    def _guard(self) -> Json:
        return {"resourceVersion": self.metadata.resource_version}

    def _patch(self, patch: Json) -> Awaitable[Json]:
        return self._manager.client.merge(self._path, patch)

    async def _write(self, send: Callable[[], Awaitable[Json]]) -> None:
        for _ in range(_TRIES):
            try:
                body = await send()
            except ApiError as error:
                if not (error.conflict or error.not_found):
                    raise
                await self._reread()
            else:
                self._manager.caches.instances.put(body)
                self._manager.liveness.expect_version(version_of(body))
                self.metadata = Metadata.model_validate(body["metadata"])
                return
        raise ApiError(409, "The Instance changes faster than its status can be written.")

    async def _reread(self) -> None:
        """Read the Instance again after a conflict, and raise if this reconcile is outdated.

        An edit of the spec does not invalidate what this reconcile has to record.
        """
        body = await self._manager.client.find(self._path)
        if body is None:
            self._evict()
            raise OutdatedError
        self._manager.caches.instances.put(body)
        live = Instance.model_validate(body)
        if _significant_parts(live.metadata, live.status) != _significant_parts(
            self.metadata, self._sealed
        ):
            self._manager.queue.add(self._key)
            raise OutdatedError
        self.metadata = live.metadata

    def _evict(self) -> None:
        self._manager.caches.instances.remove(self._key, int(self.metadata.resource_version))


def _significant_parts(metadata: Metadata, status: InstanceStatus) -> object:
    return metadata.uid, metadata.deletion_timestamp, sharding.holder_of(metadata.labels), status
