"""Copies of OperatorVersions by content, from which a revision renders after an edit or deletion.

Each is a ControllerRevision beside the OperatorVersion, written when a plan of it first runs.
"""

import asyncio
import logging
from contextlib import aclosing
from datetime import timedelta
from weakref import WeakValueDictionary

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.stores import INSTANCES, Instances, OperatorVersions
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime import clock
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.runs.origins import known_revisions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import SNAPSHOT_PREFIX, ParsedVersion, parse_snapshot
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Listed, follow
from kudo_py.kube.kinds import CONTROLLER_REVISION
from kudo_py.kube.watch import key_of, version_of
from kudo_py.tasks.registry import KINDS

log = logging.getLogger(__name__)

Address = tuple[str, str]
"""A namespace, and the digest of a spec."""

_MAX_PARSED = 64
_SWEEP_EVERY = timedelta(minutes=10)


class Snapshots(Informer[int]):
    """Writes, reads and deletes snapshots. The store has only their names and versions."""

    def __init__(
        self,
        client: Client,
        pool: WatchPool,
        instances: Instances,
        operator_versions: OperatorVersions,
        tenancy: Tenancy,
    ) -> None:
        selector = Selector(
            CONTROLLER_REVISION, tenancy.namespace, well_known.SNAPSHOT, metadata_only=True
        )
        super().__init__(pool, selector, Store(version_of, version=int))
        self._client = client
        self._instances = instances
        self._operator_versions = operator_versions
        self._tenancy = tenancy
        self._parsed: dict[tuple[Address, str], ParsedVersion] = {}
        self._recently_used: set[Address] = set()
        self._writing: WeakValueDictionary[Address, asyncio.Lock] = WeakValueDictionary()
        """One for each, since a webhook may hold up the writes of one namespace."""

    async def ensure(self, parsed_version: ParsedVersion) -> None:
        """Create the snapshot of this version, unless it exists."""
        address = parsed_version.namespace, parsed_version.content
        self._recently_used.add(address)
        await self.synced()
        if _key(address) in self.store:
            return
        async with self._writing.setdefault(address, asyncio.Lock()):
            if _key(address) not in self.store:
                await self._create(address, parsed_version.stored_spec)

    async def target_of(self, revision: Revision, reader: Key) -> DesiredState | None:
        """Return a revision's desired state, from a snapshot if its OperatorVersion has changed."""
        parsed_version = await self._operator_versions.get(revision.operator_version_key, reader)
        if parsed_version is None or parsed_version.content != revision.content:
            is_allowed = self._tenancy.shares(revision.namespace, reader[0])
            parsed_version = await self._copy_for(revision) if is_allowed else None
        return DesiredState(parsed_version, revision) if parsed_version else None

    async def sweep_forever(self) -> None:
        """Delete unused snapshots. It makes no request while this shard needs them all."""
        while True:
            await clock.sleep(_SWEEP_EVERY)
            try:
                await self._sweep()
            except KudoError as error:
                log.warning("Cannot delete old snapshots: %s", error)
            # Another shard may begin to use these, and takes a moment to say so in a status.
            self._recently_used = self._operator_versions.contents()

    def on_change(self, change: Change) -> None:
        super().on_change(change)
        if not change.deleted:
            self._recently_used.add(_address(key_of(change.body)))

    async def _create(self, address: Address, spec: Json) -> None:
        metadata = {"name": SNAPSHOT_PREFIX + address[1], "labels": {well_known.SNAPSHOT: "true"}}
        manifest = {"metadata": metadata, "revision": 0, "data": {"spec": spec}}
        try:
            self.store.put(await self._client.create(self.kind.path(address[0]), manifest))
        except ApiError as error:
            # A namespace that is being deleted takes none, and a cleanup must go ahead even so.
            if not (error.conflict or error.forbidden):
                raise
            if error.forbidden:
                log.warning("Cannot keep a snapshot, which a rollback may need: %s", error)

    async def _copy_for(self, revision: Revision) -> ParsedVersion | None:
        address = revision.namespace, revision.content
        key = address, revision.operator_version
        await self.synced()
        if key not in self._parsed and _key(address) in self.store:
            snapshot = await self._client.find(self._path(address))
            if copy := parse_snapshot(snapshot, revision, KINDS):
                self._parsed = dict(list(self._parsed.items())[-_MAX_PARSED:]) | {key: copy}
        return self._parsed.get(key)

    async def _sweep(self) -> None:
        if not (unused := await self._unused()):
            return
        for address in (
            unused - await self._needed_by_any_shard() - self._operator_versions.contents()
        ):
            if address not in self._recently_used:
                await self._client.delete(self._path(address))

    async def _unused(self) -> set[Address]:
        stored = set(map(_address, self.store))
        unused = stored - self._recently_used - self._operator_versions.contents()
        for key in self._instances if unused else ():
            if instance := self._instances.get(key):
                unused -= _needed_by(instance.status)
            await asyncio.sleep(0)
        return unused

    async def _needed_by_any_shard(self) -> set[Address]:
        """List the Instances of all shards: this one's watch has only its own, and may be late."""
        needed: set[Address] = set()
        async with aclosing(follow(self._client, INSTANCES, self._tenancy.namespace)) as events:
            async for event in events:
                if isinstance(event, Listed):
                    break
                needed |= _needed_by(Instance.model_validate(event.body).status)
        return needed

    def _path(self, address: Address) -> str:
        return self.kind.path(*_key(address))


def _key(address: Address) -> Key:
    return address[0], SNAPSHOT_PREFIX + address[1]


def _address(key: Key) -> Address:
    return key[0], key[1].removeprefix(SNAPSHOT_PREFIX)


def _needed_by(status: InstanceStatus) -> set[Address]:
    return {(each.namespace, each.content) for each in known_revisions(status)}
