"""The autoscalers of the cluster, whoever made them, by the workload that each one scales."""

from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.fields.replicas import HPA, SCALED_OBJECT, Autoscaler, autoscaler_of
from kudo_py.kube import ApiError
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.watch import version_of

Workload = tuple[str, str, str, str]
"""A workload's namespace, group, kind and name."""


class _CachedAutoscaler(NamedTuple):
    version: int
    autoscaler: Autoscaler


class Autoscalers:
    """Every autoscaler. The watches start when a workload's `replicas` first drifts."""

    def __init__(
        self,
        pool: WatchPool,
        discovery: Discovery,
        dependents: DependencyIndex,
        namespace: str,
    ) -> None:
        self._pool = pool
        self._discovery = discovery
        self._dependents = dependents
        self._namespace = namespace
        self._informers: dict[tuple[str, str], Informer[_CachedAutoscaler]] = {}
        self._unavailable: set[tuple[str, str]] = set()

    async def for_workload(
        self, workload: Workload, reader: Key, *, rediscover: bool
    ) -> list[Autoscaler]:
        """Return a workload's autoscalers, and requeue `reader` when they change.

        `rediscover` spends a request on a kind that was not served when last asked for.
        """
        self._dependents.add(reader, workload)
        found: list[Autoscaler] = []
        for kind in (HPA, SCALED_OBJECT):
            is_worth_asking = kind not in self._unavailable or (rediscover and not found)
            if is_worth_asking and (informer := await self._informer(kind)):
                found += (each.autoscaler for each in informer.store.indexed(workload).values())
        return found

    def stop(self) -> None:
        while self._informers:
            self._informers.popitem()[1].stop()

    async def _informer(self, name: tuple[str, str]) -> Informer[_CachedAutoscaler] | None:
        """Return a kind's synced informer, or None if the kind is not served or is forbidden."""
        if name not in self._informers:
            if (kind := await self._discovery.find(*name)) is None:
                self._unavailable.add(name)
                return None
            store = Store(_cached, index=_workload_of)
            store.subscribe(self._notify)
            new = Informer(self._pool, Selector(kind, self._namespace), store)
            self._informers.setdefault(name, new)
        informer = self._informers[name]
        try:
            await informer.synced()
        except ApiError as error:
            if not (error.forbidden or error.not_found):
                raise
            self._unavailable.add(name)
            return None
        self._unavailable.discard(name)
        return informer

    def _notify(
        self, key: Key, old: _CachedAutoscaler | None, new: _CachedAutoscaler | None
    ) -> None:
        if not (old and new and old.autoscaler == new.autoscaler):
            for each in filter(None, (old, new)):
                self._dependents.notify(_workload_of(key, each))


def _cached(body: Json) -> _CachedAutoscaler:
    return _CachedAutoscaler(version_of(body), autoscaler_of(body))


def _workload_of(key: Key, cached: _CachedAutoscaler) -> Workload:
    return key[0], *cached.autoscaler.target
