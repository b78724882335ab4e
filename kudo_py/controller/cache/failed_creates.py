"""Watches of FailedCreate events, one for each namespace in which a workload lacks pods."""

from functools import partial
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import OnDemandWatches, Selector, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.objects.workloads import create_error_in
from kudo_py.errors import KudoError
from kudo_py.kube.kinds import EVENT
from kudo_py.kube.watch import version_of


class _Failure(NamedTuple):
    version: int
    workload_uid: str
    text: str


def _failure_in(event: Json) -> _Failure:
    workload_uid = event["involvedObject"].get("uid", "")
    return _Failure(version_of(event), workload_uid, create_error_in(event.get("message", "")))


class _LatestFailures(Informer[_Failure]):
    """Keeps only the latest event of each workload."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex, namespace: str) -> None:
        store = Store(_failure_in, index=lambda _, failure: failure.workload_uid)
        super().__init__(pool, Selector(EVENT, namespace, fields="reason=FailedCreate"), store)
        store.subscribe(self._keep_latest)
        self._dependents = dependents

    def _keep_latest(self, key: Key, old: _Failure | None, new: _Failure | None) -> None:
        if new is None:
            return
        for other_key, other in list(self.store.indexed(new.workload_uid).items()):
            if other.version > new.version:  # The items of a listing come in any order.
                self.store.remove(key, new.version)
                return
            if other_key != key:
                self.store.remove(other_key, other.version)
                old = other
        if old is None or old.text != new.text:
            self._dependents.notify((EVENT, self.selector.namespace))


class FailedCreates:
    """Why workloads cannot create their pods."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex) -> None:
        self._pool = pool
        self._dependents = dependents
        self._watches = OnDemandWatches[_LatestFailures](dependents)

    def __contains__(self, namespace: str) -> bool:
        return (EVENT, namespace) in self._watches

    async def reason(self, namespace: str, workload_uid: str, reader: Key) -> str:
        """Return why the workload's latest pod was rejected, and requeue `reader` on a change."""
        topic = EVENT, namespace
        self._dependents.add(reader, topic)
        informer = self._watches.get_or_create(
            topic, partial(_LatestFailures, self._pool, self._dependents, namespace)
        )
        try:
            await informer.synced()
        except KudoError:  # The workload's health is the same without the reason.
            return ""
        return next((each.text for each in informer.store.indexed(workload_uid).values()), "")

    def stop(self) -> None:
        self._watches.stop()
