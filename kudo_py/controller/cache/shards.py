"""Which shards are running, as their Leases show. Like the election, it compares no clocks."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.base import sharding
from kudo_py.errors import KudoError
from kudo_py.kube import Change, Client, Listed
from kudo_py.kube.kinds import LEASE
from kudo_py.kube.lease import DURATION_SECONDS, RENEWAL_SECONDS


class _Sighting(NamedTuple):
    lease: Json | None
    at: float
    holder: str
    expires_at: float
    is_renewal: bool
    """A holder's name alone proves nothing: it stays when the holder is killed."""


_UNSEEN = _Sighting(None, 0, "", 0, False)


class Shards(Watch):
    def __init__(
        self, client: Client, liveness: Liveness, dependents: DependencyIndex, home: str
    ) -> None:
        super().__init__(client, liveness, LEASE, home)
        self.home = home
        self.changed = asyncio.Event()
        self._dependents = dependents
        self._seen: dict[str, _Sighting] = {}

    async def is_running(self, shard: str, reader: Key) -> bool:
        """If it is not, `reader` is woken when it is."""
        self._dependents.note(reader, (LEASE, shard))
        with suppress(KudoError):
            await self.synced()
        # One that has only just been seen gets the time to renew.
        seen = self._seen.get(shard, _UNSEEN)
        until = seen.at + 2 * RENEWAL_SECONDS if seen.holder and not seen.is_renewal else 0
        while self._seen.get(shard) is seen and time.monotonic() < until:
            await asyncio.sleep(0.1)
        return self._runs(shard)

    def is_vacant(self, shard: str) -> bool:
        """Whether its Lease may be taken."""
        return self._seen.get(shard, _UNSEEN).expires_at <= time.monotonic()

    def lease(self, shard: str) -> Json | None:
        return self._seen.get(shard, _UNSEEN).lease

    def states(self) -> dict[str, bool]:
        """Whether each shard that has a Lease is running."""
        return {shard: self._runs(shard) for shard, seen in self._seen.items() if seen.lease}

    def on_change(self, change: Change) -> None:
        shard = sharding.shard_of(change.body["metadata"]["name"])
        if shard is None or (change.body == self.lease(shard) and not change.deleted):
            return
        if change.deleted:
            self._drop(shard)
            return
        spec, now, was_running = change.body.get("spec", {}), time.monotonic(), self._runs(shard)
        holder = spec.get("holderIdentity", "")
        expires_at = now + spec.get("leaseDurationSeconds", DURATION_SECONDS) if holder else 0
        is_renewal = holder == self._seen.get(shard, _UNSEEN).holder
        self._seen[shard] = _Sighting(change.body, now, holder, expires_at, is_renewal)
        self.changed.set()
        if self._runs(shard) and not was_running:
            self._dependents.notify((LEASE, shard))

    def on_listed(self, listed: Listed) -> None:
        for shard, seen in list(self._seen.items()):
            if seen.lease and seen.lease["metadata"]["uid"] not in listed.uids:
                self._drop(shard)

    def on_lost(self) -> None:
        """What was seen runs out by itself, and a Lease is taken only at its latest version."""

    def _drop(self, shard: str) -> None:
        """The holder of a deleted Lease still acts, so the time left on it still counts."""
        self._seen[shard] = self._seen.get(shard, _UNSEEN)._replace(lease=None)
        self.changed.set()

    def _runs(self, shard: str) -> bool:
        return self._seen.get(shard, _UNSEEN).is_renewal and not self.is_vacant(shard)
