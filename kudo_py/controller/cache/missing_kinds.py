"""Requeueing Instances whose objects were deleted with their kind, once it is served again."""

import asyncio
import logging
from collections.abc import Iterable

from kudo_py.api.inventory import InventoryEntry
from kudo_py.controller.cache.objects import ManagedObjects
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.errors import KudoError
from kudo_py.kube.discovery import Discovery

log = logging.getLogger(__name__)

_POLL_SECONDS = 5


class MissingKinds:
    """Polls, once for all Instances: discovery has no watch, and lags behind that of CRDs."""

    def __init__(
        self, discovery: Discovery, objects: ManagedObjects, dependents: DependencyIndex
    ) -> None:
        self._discovery = discovery
        self._objects = objects
        self._dependents = dependents
        self._awaited: set[tuple[str, str]] = set()
        """Each is an API version and a kind."""

    def wait_for(self, reader: Key, missing: Iterable[InventoryEntry]) -> None:
        """Requeue `reader` when the kind of one of these objects is served."""
        for entry in missing:
            if entry.uid and not entry.optional:
                kind = entry.api_version, entry.kind
                self._awaited.add(kind)
                self._dependents.add(reader, (MissingKinds, kind))

    async def poll_forever(self) -> None:
        """Poll for each awaited kind that is not being watched, since a watch would tell."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._awaited = {
                kind for kind in self._awaited if self._dependents.has_readers((MissingKinds, kind))
            }
            watched = {
                (each.kind.group, each.kind.name)
                for each in self._objects.watched()
                if not each.lost
            }
            await asyncio.gather(
                *(
                    self._poll(api_version, name)
                    for api_version, name in self._awaited
                    if (api_version.rpartition("/")[0], name) not in watched
                )
            )

    async def _poll(self, api_version: str, name: str) -> None:
        try:
            if await self._discovery.serves(api_version, name):
                self._dependents.notify((MissingKinds, (api_version, name)))
        except KudoError as error:
            log.debug("Cannot tell whether %s is served: %s", name, error)
