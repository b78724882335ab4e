"""Which nodes are unreachable, and since when. The watch starts only if a task asks."""

from datetime import datetime
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.objects.pods import unreachable_since
from kudo_py.kube.kinds import NODE
from kudo_py.kube.watch import version_of


class _Outage(NamedTuple):
    version: int
    since: datetime


class UnreachableNodes(Informer[_Outage]):
    """Keeps nothing of the nodes that report. A confined controller may see none."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex, *, confined: bool) -> None:
        store = Store(_outage_of)
        super().__init__(pool, Selector(NODE), store)
        store.subscribe(lambda key, *_: dependents.notify((NODE, key[1])))
        self._dependents = dependents
        self._is_confined = confined

    async def since(self, name: str, reader: Key) -> datetime | None:
        """Return when the node became unreachable, if it is; requeue `reader` if that changes."""
        if self._is_confined:
            return None
        self._dependents.add(reader, (NODE, name))
        await self.synced()
        outage = self.store.get(("", name))
        return outage.since if outage else None


def _outage_of(node: Json) -> _Outage | None:
    since = unreachable_since(node)
    return _Outage(version_of(node), since) if since else None
