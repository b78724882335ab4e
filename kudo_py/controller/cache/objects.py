"""What is known of the objects that Instances manage, kept true by one watch for each kind."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.controller.cache.bodies import Bodies
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.objects.health import UNSEEN, promises_status
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.kube import ApiError, Change, Client, Kind, Listed
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD

Place = tuple[str, str]
"""An object's namespace, empty for a cluster-scoped one, and its name."""

# Their content says nothing of health, and a Secret's is better never received.
_METADATA_ONLY = (("v1", "ConfigMap"), ("v1", "Secret"))
# A Job may be deleted the moment it ends, and its run must still learn how it ended.
_REMEMBERED_WHEN_GONE = (("batch", "Job"), ("", "Pod"))
_REMEMBER_GONE_SECONDS = 600


class ManagedKind(Watch):
    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        discovery: Discovery,
        queue: WorkQueue,
        kind: Kind,
        namespace: str,
        reports_status: bool,
    ) -> None:
        metadata_only = (kind.api_version, kind.name) in _METADATA_ONLY
        super().__init__(
            client,
            liveness,
            kind,
            namespace,
            labels=well_known.MANAGED_SELECTOR,
            metadata_only=metadata_only,
        )
        self._discovery = discovery
        self._queue = queue
        self._reports_status = reports_status
        self._objects: dict[Place, Observed] = {}
        self._index: dict[Hashable, set[Place]] = {}
        self._departures: deque[tuple[float, Place, int]] = deque()
        self._unnoticed: dict[Place, asyncio.Event] = {}
        self._told_up_to = 0
        """A version up to which the watch has told everything."""
        self.lost = False
        self.bodies = Bodies(kind.api_version)

    def shows_all_of(self, api_version: str) -> bool:
        return api_version == self.kind.api_version and not self._metadata_only

    def get(self, place: Place) -> Observed | None:
        return self._objects.get(place)

    def owned_by(self, uid: str) -> Iterator[tuple[str, Observed]]:
        """With their names. There is no index for this, so it is for rare use."""
        for (_, name), seen in self._objects.items():
            if seen.claim.owner_uid == uid and not seen.gone:
                yield name, seen

    def in_namespace(self, namespace: str) -> Iterator[tuple[str, Observed]]:
        """With their names. There is no index for this either."""
        for (where, name), seen in self._objects.items():
            if where == namespace and not seen.gone:
                yield name, seen

    def of_workload(self, namespace: str, kind: str, name: str) -> dict[str, Observed]:
        """Return a workload's pods, by name."""
        places = self._index.get((namespace, kind, name), ())
        return {place[1]: self._objects[place] for place in places}

    def of_instance(self, key: Key) -> dict[Place, Observed]:
        """Return an Instance's objects. Only for workloads, and kinds that declare a status."""
        return {place: self._objects[place] for place in self._index.get(key, ())}

    def record(self, body: Json) -> Observed:
        """Takes in the answer to a request, which is often ahead of the watch."""
        seen = observe(body, reports_status=self._reports_status)
        labels = body["metadata"].get("labels", {})
        watched = (
            labels.get(well_known.HERITAGE) == well_known.HERITAGE_VALUE
            and well_known.INSTANCE in labels
        )
        if watched and seen.version > self._told_up_to:
            # The watch will have nothing new to tell, so a reader of the old state is woken here.
            place = _place_of(body)
            self._update(place, seen, wake=place in self._objects)
            if self.bodies.offer(place, body):
                self._wake(seen)
        return seen

    async def noticed(self, place: Place) -> None:
        """Until its controller has seen it. The caller looks next, and so is not woken for it."""
        if (seen := self._objects.get(place)) and not seen.gone and seen.health == UNSEEN:
            try:
                await self._unnoticed.setdefault(place, asyncio.Event()).wait()
            finally:
                self._unnoticed.pop(place, None)

    def mark_gone(self, place: Place, uid: str) -> None:
        if (seen := self._objects.get(place)) and seen.uid == uid:
            self._update(place, replace(seen, gone=True))

    def on_change(self, change: Change) -> None:
        seen = observe(change.body, reports_status=self._reports_status, gone=change.deleted)
        self._update(place := _place_of(change.body), seen, wake=True)
        if self.bodies.offer(place, change.body):
            self._wake(seen)
        if change.deleted:  # Unlike the items of a list, these come in order.
            self._told_up_to = max(self._told_up_to, seen.version)
            self._forget(place)

    def on_listed(self, listed: Listed) -> None:
        self._told_up_to = listed.version
        for place, seen in list(self._objects.items()):
            if seen.uid not in listed.uids and seen.version <= listed.version:
                self._update(place, replace(seen, gone=True), wake=True)
                self._forget(place)

    def on_lost(self) -> None:
        self.lost = True
        self._discovery.forget(self.kind.api_version)
        for seen in self._objects.values():
            self._wake(seen)

    def _update(self, place: Place, seen: Observed, *, wake: bool = False) -> None:
        earlier = self._objects.get(place)
        if earlier and (earlier.version, earlier.gone) >= (seen.version, seen.gone):
            return
        self._objects[place] = seen
        self._reindex(place, earlier, seen)
        if seen.gone and not seen.finished:
            self.bodies.release(place)
        if place in self._unnoticed and earlier and earlier.claim == seen.claim:
            if seen.gone or seen.health != UNSEEN:
                self._unnoticed.pop(place).set()
        # The listing that starts a watch tells its waiting readers nothing new.
        elif wake and self._told_up_to and seen != earlier:
            self._wake(seen)
            self._wake(earlier)

    def _wake(self, seen: Observed | None) -> None:
        if seen and seen.claim.instance:
            self._queue.add(seen.claim.instance)

    def _reindex(self, place: Place, earlier: Observed | None, seen: Observed) -> None:
        if before := earlier and self._index_key(place, earlier):
            self._index[before].remove(place)
            if not self._index[before]:
                del self._index[before]
        if after := self._index_key(place, seen):
            self._index.setdefault(after, set()).add(place)

    def _index_key(self, place: Place, seen: Observed) -> Hashable:
        if seen.gone:
            return None
        if seen.workload:
            return place[0], *seen.workload
        return seen.claim.instance if self._reports_status or self.kind.group == "apps" else None

    def _forget(self, place: Place) -> None:
        """Once the watch has told that it is gone."""
        if not self._objects[place].gone:  # It has been created again.
            return
        if (self.kind.group, self.kind.name) not in _REMEMBERED_WHEN_GONE:
            del self._objects[place]
            return
        now = time.monotonic()
        self._departures.append((now, place, self._objects[place].version))
        while self._departures[0][0] < now - _REMEMBER_GONE_SECONDS:
            _, oldest, version = self._departures.popleft()
            if (seen := self._objects.get(oldest)) and seen.gone and seen.version == version:
                del self._objects[oldest]
                self.bodies.release(oldest)


class ManagedObjects:
    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        discovery: Discovery,
        queue: WorkQueue,
        namespace: str,
    ) -> None:
        self._namespace = namespace
        self._client = client
        self._liveness = liveness
        self._discovery = discovery
        self._queue = queue
        self._kinds: dict[tuple[str, str], ManagedKind] = {}
        self._starting: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, kind: Kind) -> ManagedKind:
        key = kind.group, kind.name
        if key not in self._kinds or self._kinds[key].lost:
            async with self._starting[key]:
                if key not in self._kinds or self._kinds[key].lost:
                    reports_status = await self._reports_status(kind)
                    self._kinds[key] = ManagedKind(
                        self._client,
                        self._liveness,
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


def _place_of(body: Json) -> Place:
    return body["metadata"].get("namespace", ""), body["metadata"]["name"]
