"""Which objects of a cluster-scoped kind satisfy a predicate."""

from collections.abc import Callable

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.watch import version_of


class PredicateCache(Informer[int]):
    """Keeps only the names and versions of the objects that match.

    `assumed` is the answer if the kind may not be listed. Without it, that is an error.
    """

    def __init__(
        self,
        pool: WatchPool,
        dependents: DependencyIndex,
        kind: Kind,
        predicate: Callable[[Json], bool],
        assumed: bool | None,
    ) -> None:
        store = Store(lambda body: version_of(body) if predicate(body) else None, version=int)
        super().__init__(pool, Selector(kind), store)
        store.subscribe(self._notify)
        self._dependents = dependents
        self._assumed = assumed
        self._is_forbidden = False

    async def matches(self, name: str, reader: Key) -> bool:
        """Return whether the object exists and matches, and requeue `reader` when that changes."""
        self._dependents.add(reader, (self.kind, name))
        if self._is_forbidden:
            return bool(self._assumed)
        try:
            await self.synced()
        except ApiError as error:
            if self._assumed is None or not error.forbidden:
                raise
            self._is_forbidden = True
            return self._assumed
        return ("", name) in self.store

    def _notify(self, key: Key, old: int | None, new: int | None) -> None:
        if old is None or new is None:
            self._dependents.notify((self.kind, key[1]))
