"""The informer: a store of one kind's objects, which a watch keeps current.

A store is also given the responses to the controller's own requests, which are often ahead of the
watch. It orders all of them by resourceVersion, so that a late one never undoes a newer one:

- An object is replaced only by a newer version.
- A deletion leaves a tombstone, which rejects older versions of that object.
- `synced_version` is the version up to which the store has been told everything. An object that is
  no newer than that and is absent has been deleted, so older tombstones are evicted.
"""

from collections.abc import Callable, Container, Hashable, ItemsView, Iterator, Mapping, ValuesView
from operator import attrgetter
from typing import Any, Generic, TypeVar

from kudo_py.api.base import Json
from kudo_py.controller.cache.watches import Selector, WatchHandler, WatchPool
from kudo_py.controller.runtime.queue import Key
from kudo_py.kube import Change, Listed
from kudo_py.kube.watch import key_of, version_of

V = TypeVar("V")

Subscriber = Callable[[Key, V | None, V | None], None]
"""Is called after each change with the key, the old value and the new one. None means absent."""


class Store(Mapping[Key, V]):
    """What is kept of each object, by namespace and name."""

    def __init__(
        self,
        transform: Callable[[Json], V | None],
        *,
        version: Callable[[V], int] = attrgetter("version"),
        index: Callable[[Key, V], Hashable] | None = None,
    ) -> None:
        """Create an empty store.

        `transform` returns what to keep of an object, or None to treat it as absent. It is not
        called for a stale version. `version` returns the resourceVersion of such a value, and
        `index` the key under which `indexed` finds it, or None.
        """
        self.synced_version = 0
        self._transform = transform
        self._version = version
        self._index_key = index
        self._values: dict[Key, V] = {}
        self._index: dict[Hashable, dict[Key, V]] = {}
        self._tombstones: dict[Key, int] = {}
        self._subscribers: list[Subscriber[V]] = []

    def __getitem__(self, key: Key) -> V:
        return self._values[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    # Mapping has these four too, but several times slower.
    def __contains__(self, key: object) -> bool:
        return key in self._values

    def get(self, key: Key, default: Any = None) -> V | None:  # type: ignore[override]
        return self._values.get(key, default)

    def items(self) -> ItemsView[Key, V]:
        return self._values.items()

    def values(self) -> ValuesView[V]:
        return self._values.values()

    def indexed(self, index_key: Hashable) -> Mapping[Key, V]:
        """Return the values that have this index key, in the order in which they were added."""
        return self._index.get(index_key, {})

    def subscribe(self, subscriber: Subscriber[V]) -> None:
        self._subscribers.append(subscriber)

    def unsubscribe(self, subscriber: Subscriber[V]) -> None:
        self._subscribers.remove(subscriber)

    def put(self, body: Json, listed_at: int = 0) -> bool:
        """Store an object unless it is stale; return whether the store changed.

        `listed_at` is the version of the listing that has it, which shows that it still existed.
        """
        key, version = key_of(body), version_of(body)
        if (old := self._values.get(key)) is not None:
            if version <= self._version(old):
                return False
        elif version <= self._tombstones.get(key, -1) or (
            version <= self.synced_version and listed_at < self.synced_version
        ):
            return False
        if (new := self._transform(body)) is None:
            return self.remove(key, version)
        self._set(key, old, new)
        return True

    def offer(self, key: Key, value: V, *, or_same_version: bool = False) -> bool:
        """Store a value that the caller has transformed, if it is newer than the stored one.

        Return whether it was stored. The caller must know that the object has not been deleted.
        """
        if (old := self._values.get(key)) is not None:
            newer_by = self._version(value) - self._version(old)
            if newer_by < 0 or (newer_by == 0 and not or_same_version):
                return False
        self._set(key, old, value)
        return True

    def remove(self, key: Key, version: int) -> bool:
        """Record a deletion at this version; return whether a value was removed.

        An object that has been created again since then stays.
        """
        old = self._values.get(key)
        if old is not None and self._version(old) > version:
            return False
        if version > max(self.synced_version, self._tombstones.get(key, 0)):
            self._tombstones[key] = version
        if old is not None:
            self._set(key, old, None)
        return old is not None

    def apply(self, change: Change) -> bool:
        """Apply what a watch has delivered in order; return whether the store changed."""
        if change.listed_at:
            return self.put(change.body, change.listed_at)
        version = version_of(change.body)
        if change.deleted:
            changed = self.remove(key_of(change.body), version)
        else:
            changed = self.put(change.body)
        self.advance(version)
        return changed

    def apply_listing(self, listed: Listed) -> None:
        """Finish a listing whose items have all been applied."""
        self.advance(listed.version)
        self.remove_missing(listed.objects, listed.version)

    def missing(self, listed: Container[Key], version: int) -> list[Key]:
        """Return the keys that a listing at this version shows to have been deleted."""
        return [
            key
            for key, value in self._values.items()
            if key not in listed and self._version(value) <= version
        ]

    def remove_missing(self, listed: Container[Key], version: int) -> None:
        for key in self.missing(listed, version):
            self.remove(key, version)

    def advance(self, version: int) -> None:
        """Record that every change up to this version has been applied, and evict tombstones."""
        if version > self.synced_version:
            self.synced_version = version
            if self._tombstones:
                self._tombstones = {
                    key: deleted for key, deleted in self._tombstones.items() if deleted > version
                }

    def rewind(self, version: int) -> None:
        """Accept new objects above this version again, since etcd has been restored to it."""
        self.synced_version, self._tombstones = min(self.synced_version, version), {}

    def clear(self) -> None:
        """Forget everything, as if no watch had run. Subscribers are told of each removal."""
        self.synced_version, self._tombstones = 0, {}
        for key, old in list(self._values.items()):
            self._set(key, old, None)

    def _set(self, key: Key, old: V | None, new: V | None) -> None:
        if new is None:
            del self._values[key]
        else:
            self._values[key] = new
        if index_key := self._index_key:
            before = None if old is None else index_key(key, old)
            after = None if new is None else index_key(key, new)
            if before is not None and before != after:
                del self._index[before][key]
                if not self._index[before]:
                    del self._index[before]
            if new is not None and after is not None:
                self._index.setdefault(after, {})[key] = new
        for subscriber in self._subscribers:
            subscriber(key, old, new)


class Informer(WatchHandler, Generic[V]):
    """Feeds a store from a watch. By default the store is emptied if the watch fails."""

    def __init__(self, pool: WatchPool, selector: Selector, store: Store[V]) -> None:
        super().__init__(pool, selector)
        self.store = store

    def handle(self, event: Change | Listed) -> None:
        # A listing is never behind what its own watch has delivered, unless etcd was restored.
        listed_at = event.version if isinstance(event, Listed) else event.listed_at
        if 0 < listed_at < self.store.synced_version:
            self.store.rewind(listed_at)
        super().handle(event)

    def on_change(self, change: Change) -> None:
        self.store.apply(change)

    def on_listed(self, listed: Listed) -> None:
        self.store.apply_listing(listed)

    def on_lost(self) -> None:
        self.store.clear()
