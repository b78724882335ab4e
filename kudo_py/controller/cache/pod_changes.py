"""One watch of the metadata of all Instances' pods, which only says when to read them again."""

from weakref import WeakValueDictionary

from kudo_py.api import well_known
from kudo_py.controller.cache.watches import Selector, WatchHandler, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.kube import Change, Listed
from kudo_py.kube.kinds import POD


class Epoch:
    """The time between two changes to an Instance's pods. What was read in it holds until then."""


class PodChanges(WatchHandler):
    """Ends an Instance's epoch when any of its pods changes.

    A reference watch for each selector would do the same, at the cost of a connection each.
    """

    def __init__(self, pool: WatchPool, dependents: DependencyIndex, namespace: str) -> None:
        super().__init__(pool, Selector(POD, namespace, well_known.INSTANCE, metadata_only=True))
        self._dependents = dependents
        self._epochs: WeakValueDictionary[Key, Epoch] = WeakValueDictionary()

    async def epoch(self, instance: Key, reader: Key) -> Epoch:
        """Return the current epoch of an Instance's pods, and requeue `reader` when it ends."""
        await self.synced()
        self._dependents.add(reader, (PodChanges, instance))
        return self._epochs.setdefault(instance, Epoch())

    def on_change(self, change: Change) -> None:
        metadata = change.body["metadata"]
        self._end((metadata["namespace"], metadata.get("labels", {}).get(well_known.INSTANCE, "")))

    def on_listed(self, listed: Listed) -> None:
        self._end_all()  # A pod may have been deleted in a gap of the watch.

    def on_lost(self) -> None:
        self._end_all()

    def _end_all(self) -> None:
        for instance in list(self._epochs):
            self._end(instance)

    def _end(self, instance: Key) -> None:
        if self._epochs.pop(instance, None):
            self._dependents.notify((PodChanges, instance))
