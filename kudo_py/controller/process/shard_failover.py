"""Shard failover: taking the Instances meant for this shard from one that has stopped.

It takes that shard's Lease for the moment, as a standby would, and hands them over in its name.
So a leader that was only frozen has stopped writing, and one that returns lists again.

The default shard also takes them from a shard that has no Lease, as after a restore into a new
cluster. Nothing else would serve those Instances, or report them.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress

from kudo_py.api.base import Json, Metadata
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.cache.watches import Selector
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base import sharding
from kudo_py.engine.status.events import Event
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client
from kudo_py.kube.lease import Elector

log = logging.getLogger(__name__)

_AT_ONCE = 50
_PAUSE_SECONDS = 5


class _Candidates(Informer[Metadata]):
    """The Instances with these labels, which are to come here if their holder has stopped."""

    def __init__(self, manager: Manager, labels: str) -> None:
        selector = Selector(INSTANCES, manager.tenancy.namespace, labels, metadata_only=True)
        store = Store(_slim_metadata, version=lambda each: int(each.resource_version))
        super().__init__(manager.caches.watches, selector, store)
        store.subscribe(self._on_update)
        self._changed = manager.caches.shards.changed

    def by_holder(self) -> dict[str, list[Metadata]]:
        groups = defaultdict(list)
        for each in self.store.values():
            groups[sharding.holder_of(each.labels)].append(each)
        return groups

    def _on_update(self, key: Key, old: Metadata | None, new: Metadata | None) -> None:
        if new:
            self._changed.set()


def _slim_metadata(body: Json) -> Metadata:
    return Metadata.model_validate(body["metadata"] | {"annotations": {}, "managedFields": ()})


async def fail_over_forever(manager: Manager, identity: str) -> None:
    """Take over stranded Instances. It checks at each Lease renewal, which costs no request."""
    shards, watches = manager.caches.shards, dict[str, _Candidates]()
    try:
        while True:
            try:
                await shards.synced()
                shards.changed.clear()
                _update_watches(manager, watches)
                for candidates in watches.values():
                    await candidates.synced()
                    for holder, instances in candidates.by_holder().items():
                        if shards.is_vacant(holder):
                            await _take_from(
                                manager, candidates, holder, instances[:_AT_ONCE], identity
                            )
            except KudoError as error:
                matters = any(candidates.store for candidates in watches.values())
                level = logging.WARNING if matters else logging.DEBUG
                log.log(level, "Cannot fetch Instances from a shard that has stopped: %s", error)
                await asyncio.sleep(_PAUSE_SECONDS)
            else:
                with suppress(TimeoutError):
                    # Not `wait_for`: in Python 3.11 it can lose a cancellation.
                    async with asyncio.timeout(_PAUSE_SECONDS):
                        await shards.changed.wait()
    finally:
        for candidates in watches.values():
            candidates.stop()


def _update_watches(manager: Manager, watches: dict[str, _Candidates]) -> None:
    """Keep one watch for each selector. That of the default shard changes with the Leases."""
    selectors = [sharding.handover_selector(manager.shard)]
    if manager.shard == sharding.DEFAULT:
        selectors.append(sharding.other_holders_selector(manager.caches.shards.states()))
    for outdated in watches.keys() - selectors:
        watches.pop(outdated).stop()
    for labels in selectors:
        if labels not in watches:
            watches[labels] = _Candidates(manager, labels)


async def _take_from(
    manager: Manager, candidates: _Candidates, holder: str, instances: list[Metadata], identity: str
) -> None:
    """Take these Instances while holding their holder's Lease."""

    async def take_all(client: Client) -> None:
        taking = (_take(manager, candidates, client, each) for each in instances)
        for result in await asyncio.gather(*taking, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result

    if holder and not sharding.is_key(holder):  # No controller can be that shard.
        await take_all(manager.client)
        return
    elector = Elector(
        manager.client, manager.caches.shards.home, sharding.lease_of(holder), identity
    )
    if await elector.claim(lease := manager.caches.shards.lease(holder)):
        try:
            await take_all(manager.client.guarded(elector.check))
        finally:
            # Or any label that a tenant makes up would leave a shard that seems to be down.
            await elector.release(delete=lease is None)


async def _take(
    manager: Manager, candidates: _Candidates, client: Client, instance: Metadata
) -> None:
    key = instance.namespace, instance.name
    logs.set_instance(*key)
    patch = sharding.handover_patch(manager.shard, instance.resource_version)
    try:
        body = await client.merge(INSTANCES.path(*key), patch)
    except ApiError as error:
        if not (error.conflict or error.not_found):  # The watch is about to say so.
            raise
    else:
        if "run" in body.get("status", {}):
            there = sharding.display_name(sharding.holder_of(instance.labels))
            here = sharding.display_name(manager.shard)
            message = f"Moved from {there}, which is not running, to {here}"
            manager.events.record(instance, Event("ShardChanged", message))
    candidates.store.remove(key, int(instance.resource_version))
