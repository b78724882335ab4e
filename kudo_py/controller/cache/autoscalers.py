"""The autoscalers of the cluster, whoever made them, by the workload that each one scales."""

from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.fields.autoscalers import HPA, SCALED_OBJECT, Autoscaler, autoscaler_of
from kudo_py.kube import ApiError, Change, Client, Kind, Listed
from kudo_py.kube.discovery import Discovery

Workload = tuple[str, str, str, str]
"""Its namespace, group, kind and name."""


class Autoscalers:
    """The watches start when a workload's `replicas` first differs from its template's."""

    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        discovery: Discovery,
        dependents: DependencyIndex,
        namespace: str,
    ) -> None:
        self._client = client
        self._liveness = liveness
        self._discovery = discovery
        self._dependents = dependents
        self._namespace = namespace
        self._watches: dict[tuple[str, str], _AutoscalerWatch] = {}
        self._unavailable: set[tuple[str, str]] = set()

    async def of(self, workload: Workload, reader: Key, *, rediscover: bool) -> list[Autoscaler]:
        """Return a workload's autoscalers, and wake `reader` when they change.

        `rediscover` spends a request on a kind that was not served when last asked for.
        """
        self._dependents.note(reader, workload)
        found: list[Autoscaler] = []
        for kind in (HPA, SCALED_OBJECT):
            is_worth_asking = kind not in self._unavailable or (rediscover and not found)
            if is_worth_asking and (watch := await self._watch(kind)):
                found += watch.by_workload.get(workload, {}).values()
        return found

    def stop(self) -> None:
        while self._watches:
            self._watches.popitem()[1].stop()

    async def _watch(self, name: tuple[str, str]) -> "_AutoscalerWatch | None":
        if name not in self._watches:
            if (kind := await self._discovery.find(*name)) is None:
                self._unavailable.add(name)
                return None
            new = _AutoscalerWatch(
                self._client, self._liveness, self._dependents, kind, self._namespace
            )
            self._watches.setdefault(name, new)
        watch = self._watches[name]
        try:
            await watch.synced()
        except ApiError as error:
            if not (error.forbidden or error.not_found):
                raise
            self._unavailable.add(name)
            return None
        self._unavailable.discard(name)
        return watch


class _AutoscalerWatch(Watch):
    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        dependents: DependencyIndex,
        kind: Kind,
        namespace: str,
    ) -> None:
        super().__init__(client, liveness, kind, namespace)
        self._dependents = dependents
        self._by_uid: dict[str, tuple[Workload, Autoscaler]] = {}
        self.by_workload: dict[Workload, dict[str, Autoscaler]] = {}

    def on_change(self, change: Change) -> None:
        metadata, autoscaler = change.body["metadata"], autoscaler_of(change.body)
        uid, workload = metadata["uid"], (metadata["namespace"], *autoscaler.target)
        if self._by_uid.get(uid) == (workload, autoscaler) and not change.deleted:
            return
        self._forget(uid)
        if not change.deleted:
            self._by_uid[uid] = workload, autoscaler
            self.by_workload.setdefault(workload, {})[uid] = autoscaler
            self._dependents.notify(workload)

    def on_listed(self, listed: Listed) -> None:
        for uid in self._by_uid.keys() - listed.uids:
            self._forget(uid)

    def on_lost(self) -> None:
        self.on_listed(Listed(frozenset(), 0))

    def _forget(self, uid: str) -> None:
        if known := self._by_uid.pop(uid, None):
            workload = known[0]
            del self.by_workload[workload][uid]
            if not self.by_workload[workload]:
                del self.by_workload[workload]
            self._dependents.notify(workload)
