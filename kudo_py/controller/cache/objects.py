"""The observed state of the objects that Instances manage, with one informer for each kind."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.controller.cache.bodies import Bodies
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.objects.health import UNSEEN, promises_status
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.kube import ApiError, Change, Client, Kind, Listed
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD
from kudo_py.kube.watch import key_of

Place = tuple[str, str]
"""An object's namespace, empty for a cluster-scoped one, and its name."""

# Their content says nothing of health, and a Secret's is better never received.
_METADATA_ONLY = (("v1", "ConfigMap"), ("v1", "Secret"))
# A Job may be deleted the moment it ends, and its run must still learn how it ended.
_REMEMBERED_WHEN_GONE = (("batch", "Job"), ("", "Pod"))
_REMEMBER_GONE_SECONDS = 600


class ManagedKind(Informer[Observed]):
    """The managed objects of one kind. A change that matters queues the Instance that has it.

    A deleted object stays in the store, marked `gone`, until the watch has reported the deletion.
    """

    def __init__(
        self,
        pool: WatchPool,
        discovery: Discovery,
        queue: WorkQueue,
        kind: Kind,
        namespace: str,
        reports_status: bool,
    ) -> None:
        metadata_only = (kind.api_version, kind.name) in _METADATA_ONLY
        selector = Selector(
            kind, namespace, well_known.MANAGED_SELECTOR, metadata_only=metadata_only
        )
        super().__init__(pool, selector, Store(self._observe, index=self._index_key))
        self._discovery = discovery
        self._queue = queue
        self._reports_status = reports_status
        self._is_indexed_by_instance = reports_status or kind.group == "apps"
        self._deletions: deque[tuple[float, Place, int]] = deque()
        self._awaited: dict[Place, asyncio.Event] = {}
        self.lost = False
        self.bodies = Bodies(kind.api_version)

    def shows_all_of(self, api_version: str) -> bool:
        """Return whether the watch receives whole objects, in this API version."""
        return api_version == self.kind.api_version and not self.selector.metadata_only

    def get(self, place: Place) -> Observed | None:
        return self.store.get(place)

    def owned_by(self, uid: str) -> Iterator[tuple[str, Observed]]:
        """Yield an owner's objects with their names. It uses no index, so it is for rare use."""
        for (_, name), seen in self.store.items():
            if seen.ownership.owner_uid == uid and not seen.gone:
                yield name, seen

    def in_namespace(self, namespace: str) -> Iterator[tuple[str, Observed]]:
        """Yield a namespace's objects with their names. It uses no index either."""
        for (where, name), seen in self.store.items():
            if where == namespace and not seen.gone:
                yield name, seen

    def of_workload(self, namespace: str, kind: str, name: str) -> dict[str, Observed]:
        """Return a workload's pods, by name."""
        return {place[1]: pod for place, pod in self.store.indexed((namespace, kind, name)).items()}

    def of_instance(self, key: Key) -> dict[Place, Observed]:
        """Return an Instance's objects. Only for workloads, and kinds that declare a status."""
        return dict(self.store.indexed(key))

    def record(self, body: Json) -> Observed:
        """Store the response to a request, which is often ahead of the watch."""
        seen = self._observe(body)
        labels = body["metadata"].get("labels", {})
        watched = (
            labels.get(well_known.HERITAGE) == well_known.HERITAGE_VALUE
            and well_known.INSTANCE in labels
        )
        if watched and seen.version > self.store.synced_version:
            # The watch's event will change nothing, so a reader of the old state is queued here.
            place = key_of(body)
            self._update(place, seen, requeue=place in self.store)
            if self.bodies.offer(place, body):
                self._requeue(seen)
        return seen

    async def wait_until_observed(self, place: Place) -> None:
        """Wait until the object's controller has seen it. That change queues no Instance."""
        if (seen := self.store.get(place)) and not seen.gone and seen.health == UNSEEN:
            try:
                await self._awaited.setdefault(place, asyncio.Event()).wait()
            finally:
                self._awaited.pop(place, None)

    def mark_gone(self, place: Place, uid: str) -> None:
        """Record a deletion that a request has shown, ahead of the watch."""
        if (seen := self.store.get(place)) and seen.uid == uid:
            self._update(place, replace(seen, gone=True))

    def on_change(self, change: Change) -> None:
        seen = self._observe(change.body, gone=change.deleted)
        self._update(place := key_of(change.body), seen, requeue=True)
        if self.bodies.offer(place, change.body):
            self._requeue(seen)
        if change.deleted:  # Unlike the items of a list, these come in order.
            self.store.advance(seen.version)
            self._evict(place)

    def on_listed(self, listed: Listed) -> None:
        self.store.advance(listed.version)
        for place in self.store.missing(listed.objects, listed.version):
            if seen := self.store.get(place):  # It may have expired in an earlier iteration.
                self._update(place, replace(seen, gone=True), requeue=True)
                self._evict(place)

    def on_lost(self) -> None:
        self.lost = True
        self._discovery.forget(self.kind.api_version)
        for seen in self.store.values():
            self._requeue(seen)

    def _observe(self, body: Json, *, gone: bool = False) -> Observed:
        return observe(body, reports_status=self._reports_status, gone=gone)

    def _update(self, place: Place, seen: Observed, *, requeue: bool = False) -> None:
        earlier = self.store.get(place)
        is_deletion = seen.gone and not (earlier and earlier.gone)
        if not self.store.offer(place, seen, or_same_version=is_deletion):
            return
        if seen.gone and not seen.finished:
            self.bodies.release(place)
        if place in self._awaited and earlier and earlier.ownership == seen.ownership:
            if seen.gone or seen.health != UNSEEN:
                self._awaited.pop(place).set()
        # The listing that starts a watch tells its waiting readers nothing new.
        elif requeue and self.store.synced_version and seen != earlier:
            self._requeue(seen)
            self._requeue(earlier)

    def _requeue(self, seen: Observed | None) -> None:
        if seen and seen.ownership.instance:
            self._queue.add(seen.ownership.instance)

    def _index_key(self, place: Place, seen: Observed) -> Hashable:
        if seen.gone:
            return None
        if seen.workload:
            return place[0], *seen.workload
        return seen.ownership.instance if self._is_indexed_by_instance else None

    def _evict(self, place: Place) -> None:
        """Remove an object whose deletion the watch has reported; a Job or a pod only later."""
        if not (deleted := self.store[place]).gone:  # It has been created again.
            return
        if (self.kind.group, self.kind.name) not in _REMEMBERED_WHEN_GONE:
            self.store.remove(place, deleted.version)
            return
        now = time.monotonic()
        self._deletions.append((now, place, deleted.version))
        while self._deletions[0][0] < now - _REMEMBER_GONE_SECONDS:
            _, oldest, version = self._deletions.popleft()
            if (seen := self.store.get(oldest)) and seen.gone and seen.version == version:
                self.store.remove(oldest, version)
                self.bodies.release(oldest)


class ManagedObjects:
    """The informers of managed objects. Each starts when its kind is first needed."""

    def __init__(
        self,
        client: Client,
        pool: WatchPool,
        discovery: Discovery,
        queue: WorkQueue,
        namespace: str,
    ) -> None:
        self._namespace = namespace
        self._client = client
        self._pool = pool
        self._discovery = discovery
        self._queue = queue
        self._kinds: dict[tuple[str, str], ManagedKind] = {}
        self._starting: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def informer(self, kind: Kind) -> ManagedKind:
        """Return the informer of a kind, once it has synced."""
        key = kind.group, kind.name
        if key not in self._kinds or self._kinds[key].lost:
            async with self._starting[key]:
                if key not in self._kinds or self._kinds[key].lost:
                    reports_status = await self._reports_status(kind)
                    self._kinds[key] = ManagedKind(
                        self._pool,
                        self._discovery,
                        self._queue,
                        kind,
                        self._namespace,
                        reports_status,
                    )
        managed = self._kinds[key]
        await managed.synced()
        return managed

    def watched(self) -> list[ManagedKind]:
        return list(self._kinds.values())

    def stop(self) -> None:
        for managed in self._kinds.values():
            managed.stop()

    async def _reports_status(self, kind: Kind) -> bool:
        if "." not in kind.group:  # Not a custom resource.
            return False
        try:
            definition = await self._client.get(CRD.path(name=f"{kind.plural}.{kind.group}"))
        except ApiError as error:
            if error.not_found or error.forbidden:
                return False
            raise
        return promises_status(definition, kind.api_version)
