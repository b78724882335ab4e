"""Which shards are running, as their Leases show. Like the election, it compares no clocks."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.base import sharding
from kudo_py.errors import KudoError
from kudo_py.kube.kinds import LEASE
from kudo_py.kube.lease import DURATION_SECONDS, RENEWAL_SECONDS
from kudo_py.kube.watch import version_of


class _Observation(NamedTuple):
    """The latest version of a Lease, with times from this process's clock."""

    lease: Json | None
    at: float
    holder: str
    expires_at: float
    is_renewal: bool
    """A holder's name alone proves nothing: it stays when the holder is killed."""


_UNSEEN = _Observation(None, 0, "", 0, False)


class Shards(Informer[Json]):
    """The Leases of all shards. `changed` is set at each change of one."""

    def __init__(self, pool: WatchPool, dependents: DependencyIndex, home: str) -> None:
        store = Store(_if_of_a_shard, version=version_of)
        super().__init__(pool, Selector(LEASE, home), store)
        store.subscribe(self._on_update)
        self.home = home
        self.changed = asyncio.Event()
        self._dependents = dependents
        self._seen: dict[str, _Observation] = {}

    async def is_running(self, shard: str, reader: Key) -> bool:
        """Return whether the shard is running, and requeue `reader` when it starts."""
        self._dependents.add(reader, (LEASE, shard))
        with suppress(KudoError):
            await self.synced()
        # One that has only just been seen gets the time to renew.
        seen = self._seen.get(shard, _UNSEEN)
        until = seen.at + 2 * RENEWAL_SECONDS if seen.holder and not seen.is_renewal else 0
        while self._seen.get(shard) is seen and time.monotonic() < until:
            await asyncio.sleep(0.1)
        return self._is_renewed(shard)

    def is_vacant(self, shard: str) -> bool:
        """Return whether its Lease may be taken."""
        return self._seen.get(shard, _UNSEEN).expires_at <= time.monotonic()

    def lease(self, shard: str) -> Json | None:
        return self._seen.get(shard, _UNSEEN).lease

    def states(self) -> dict[str, bool]:
        """Return whether each shard that has a Lease is running."""
        return {shard: self._is_renewed(shard) for shard, seen in self._seen.items() if seen.lease}

    def on_lost(self) -> None:
        """Keep the store: what was seen expires, and a Lease is taken only at its last version."""

    def _on_update(self, key: Key, _: Json | None, lease: Json | None) -> None:
        shard = sharding.shard_of(key[1])
        assert shard is not None
        if lease:
            self._observe(shard, lease)
        else:  # The holder of a deleted Lease still acts, so the time left on it still counts.
            self._seen[shard] = self._seen[shard]._replace(lease=None)
            self._seen = {
                name: seen
                for name, seen in self._seen.items()
                if seen.lease or not self.is_vacant(name)
            }
        self.changed.set()

    def _observe(self, shard: str, lease: Json) -> None:
        spec, now, was_running = lease.get("spec", {}), time.monotonic(), self._is_renewed(shard)
        holder = spec.get("holderIdentity", "")
        expires_at = now + spec.get("leaseDurationSeconds", DURATION_SECONDS) if holder else 0
        is_renewal = holder == self._seen.get(shard, _UNSEEN).holder
        self._seen[shard] = _Observation(lease, now, holder, expires_at, is_renewal)
        if self._is_renewed(shard) and not was_running:
            self._dependents.notify((LEASE, shard))

    def _is_renewed(self, shard: str) -> bool:
        return self._seen.get(shard, _UNSEEN).is_renewal and not self.is_vacant(shard)


def _if_of_a_shard(lease: Json) -> Json | None:
    return None if sharding.shard_of(lease["metadata"]["name"]) is None else lease
