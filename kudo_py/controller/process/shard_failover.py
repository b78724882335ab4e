"""Fetching the Instances that are meant for this shard from one that has stopped.

It takes that shard's Lease for the moment, as a standby would, and hands them over in its name.
So a leader that was only frozen has stopped writing, and one that returns lists afresh.

The default shard also fetches from a shard that has no Lease, as after a restore into a new
cluster. Nothing else would serve those Instances, or report them.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress

from kudo_py.api.base import Json, Metadata
from kudo_py.controller.cache.stores import INSTANCES, key_of
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base import sharding
from kudo_py.engine.status.events import Event
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Listed
from kudo_py.kube.lease import Elector

log = logging.getLogger(__name__)

_AT_ONCE = 50
_PAUSE_SECONDS = 5


class _Owed(Watch):
    """The Instances with these labels, which are to come here if their holder has stopped."""

    def __init__(self, manager: Manager, labels: str) -> None:
        super().__init__(
            manager.client,
            manager.liveness,
            INSTANCES,
            manager.tenancy.namespace,
            labels=labels,
            metadata_only=True,
        )
        self.known: dict[Key, Metadata] = {}
        self._changed = manager.shards.changed

    def by_holder(self) -> dict[str, list[Metadata]]:
        groups = defaultdict(list)
        for each in self.known.values():
            groups[sharding.holder_of(each.labels)].append(each)
        return groups

    def on_change(self, change: Change) -> None:
        self.known.pop(key := key_of(change.body), None)
        if not change.deleted:
            slim: Json = change.body["metadata"] | {"annotations": {}, "managedFields": ()}
            self.known[key] = Metadata.model_validate(slim)
            self._changed.set()

    def on_listed(self, listed: Listed) -> None:
        self.known = {key: each for key, each in self.known.items() if each.uid in listed.uids}

    def on_lost(self) -> None:
        self.known.clear()


async def fetch_forever(manager: Manager, identity: str) -> None:
    """It makes no request unless an Instance is stuck. Our own renewals keep it looking."""
    shards, watches = manager.shards, dict[str, _Owed]()
    try:
        while True:
            try:
                await shards.synced()
                shards.changed.clear()
                _keep_watches(manager, watches)
                for owed in watches.values():
                    await owed.synced()
                    for holder, instances in owed.by_holder().items():
                        if shards.is_vacant(holder):
                            await _fetch(manager, owed, holder, instances[:_AT_ONCE], identity)
            except KudoError as error:
                is_felt = any(owed.known for owed in watches.values())
                level = logging.WARNING if is_felt else logging.DEBUG
                log.log(level, "Cannot fetch Instances from a shard that has stopped: %s", error)
                await asyncio.sleep(_PAUSE_SECONDS)
            else:
                with suppress(TimeoutError):
                    # Not `wait_for`: in Python 3.11 it loses a cancellation that comes with news.
                    async with asyncio.timeout(_PAUSE_SECONDS):
                        await shards.changed.wait()
    finally:
        for owed in watches.values():
            owed.stop()


def _keep_watches(manager: Manager, watches: dict[str, _Owed]) -> None:
    """Keeps one watch for each selector. That of the default shard changes with the Leases."""
    selectors = [sharding.owed_to(manager.shard)]
    if manager.shard == sharding.DEFAULT:
        selectors.append(sharding.held_by_none_of(manager.shards.states()))
    for outdated in watches.keys() - selectors:
        watches.pop(outdated).stop()
    for labels in selectors:
        if labels not in watches:
            watches[labels] = _Owed(manager, labels)


async def _fetch(
    manager: Manager, owed: _Owed, holder: str, instances: list[Metadata], identity: str
) -> None:
    async def take_all(client: Client) -> None:
        taking = (_take(manager, owed, client, each) for each in instances)
        for result in await asyncio.gather(*taking, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result

    if holder and not sharding.is_key(holder):  # No controller can be that shard.
        await take_all(manager.client)
        return
    deputy = Elector(manager.client, manager.shards.home, sharding.lease_of(holder), identity)
    if await deputy.claim(lease := manager.shards.lease(holder)):
        try:
            await take_all(manager.client.guarded(deputy.check))
        finally:
            # Or any label that a tenant makes up would leave a shard that seems to be down.
            await deputy.release(delete=lease is None)


async def _take(manager: Manager, owed: _Owed, client: Client, instance: Metadata) -> None:
    key = instance.namespace, instance.name
    logs.turn_to_instance(*key)
    patch = sharding.handing_to(manager.shard, instance.resource_version)
    try:
        body = await client.merge(INSTANCES.path(*key), patch)
    except ApiError as error:
        if not (error.conflict or error.not_found):  # The watch is about to say so.
            raise
    else:
        if "run" in body.get("status", {}):
            there = sharding.title(sharding.holder_of(instance.labels))
            message = (
                f"Moved from {there}, which is not running, to {sharding.title(manager.shard)}"
            )
            manager.events.record(instance, Event("ShardChanged", message))
    if owed.known.get(key) is instance:
        del owed.known[key]
