"""Watches of single objects that carry no label of ours, such as a Secret that a spec names.

They see metadata alone, and only say when to read again. The reading is done as the Instance.
"""

from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from kudo_py.controller.cache.watches import OnDemandWatches, Selector, WatchHandler, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.kube import Change, Kind, Listed
from kudo_py.kube.watch import Labels

T = TypeVar("T")
Subject = tuple[Kind, str, str | Labels]
"""A kind, a namespace and a name or labels."""


class _ReferenceWatch(WatchHandler):
    """Invalidates what has been read of a subject whenever it changes. It stores no objects."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex, subject: Subject) -> None:
        kind, namespace, which = subject
        name, labels = ("", which.selector) if isinstance(which, Labels) else (which, "")
        super().__init__(pool, Selector(kind, namespace, labels, name, metadata_only=True))
        self._dependents = dependents
        self._subject = subject
        self._version = ""
        self.results: dict[Hashable, Any] = {}
        """Replaced at each change, so a read that was under way is stored with the old ones."""

    def on_change(self, change: Change) -> None:
        self._set_version(change.body["metadata"]["resourceVersion"])

    def on_listed(self, listed: Listed) -> None:
        if not listed.objects:
            self._set_version("")
        elif self.selector.labels:
            # One of several may have been deleted in a gap, and left the others as they were.
            self._set_version(f"as listed at {listed.version}")

    def on_lost(self) -> None:
        self._set_version("unknown")

    def _set_version(self, version: str) -> None:
        if version != self._version:
            self._version, self.results = version, {}
            if self.is_settled:  # Before that, its readers are still waiting to read.
                self._dependents.notify(self._subject)


class ReferenceWatches:
    """Caches what reconciles read from referenced objects, until those objects change."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex) -> None:
        self._pool = pool
        self._dependents = dependents
        self._watches = OnDemandWatches[_ReferenceWatch](dependents)

    def __contains__(self, subject: Subject) -> bool:
        return subject in self._watches

    async def cached_read(
        self, subject: Subject, reader: Key, what: Hashable, read: Callable[[], Awaitable[T]]
    ) -> T:
        """Return the result of `read`, cached as `what`. A change requeues `reader`."""
        self._dependents.add(reader, subject)
        watch = self._watches.get_or_create(
            subject, partial(_ReferenceWatch, self._pool, self._dependents, subject)
        )
        await watch.synced()
        results = watch.results
        if what not in results:
            results[what] = await read()
        value: T = results[what]
        return value

    def stop(self) -> None:
        self._watches.stop()
