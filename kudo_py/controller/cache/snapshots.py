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
from kudo_py.api.status import InstanceStatus, Revision
from kudo_py.controller.cache.stores import INSTANCES, Instances, OperatorVersions
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime import clock
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.runs.origins import known_revisions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.snapshot import PREFIX, blueprint_in
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Listed, follow
from kudo_py.kube.kinds import CONTROLLER_REVISION

log = logging.getLogger(__name__)

Address = tuple[str, str]
"""A namespace, and the digest of a spec."""

_REMEMBERED = 64
_SWEEP_EVERY = timedelta(minutes=10)


class Snapshots(Watch):
    def __init__(
        self,
        client: Client,
        liveness: Liveness,
        instances: Instances,
        operator_versions: OperatorVersions,
        tenancy: Tenancy,
    ) -> None:
        super().__init__(
            client,
            liveness,
            CONTROLLER_REVISION,
            tenancy.namespace,
            labels=well_known.SNAPSHOT,
            metadata_only=True,
        )
        self._instances = instances
        self._operator_versions = operator_versions
        self._tenancy = tenancy
        self._uids: dict[Address, str] = {}
        self._read: dict[tuple[Address, str], ParsedVersion] = {}
        self._used_lately: set[Address] = set()
        self._writing: WeakValueDictionary[Address, asyncio.Lock] = WeakValueDictionary()
        """One for each, since a webhook may hold up the writes of one namespace."""

    async def keep(self, parsed_version: ParsedVersion) -> None:
        address = parsed_version.namespace, parsed_version.content
        self._used_lately.add(address)
        await self.synced()
        if address in self._uids:
            return
        async with self._writing.setdefault(address, asyncio.Lock()):
            if address not in self._uids:
                await self._create(address, parsed_version.stored_spec)

    async def target_of(self, revision: Revision, reader: Key) -> DesiredState | None:
        """The OperatorVersion itself serves for as long as it is unchanged."""
        parsed_version = await self._operator_versions.get(revision.operator_version_key, reader)
        if parsed_version is None or parsed_version.content != revision.content:
            is_allowed = self._tenancy.shares(revision.namespace, reader[0])
            parsed_version = await self._copy_for(revision) if is_allowed else None
        return DesiredState(parsed_version, revision) if parsed_version else None

    async def sweep_forever(self) -> None:
        """It makes no request unless there is one that this shard does not need."""
        while True:
            await clock.sleep(_SWEEP_EVERY)
            try:
                await self._sweep()
            except KudoError as error:
                log.warning("Cannot delete old snapshots: %s", error)
            # Another shard may begin to use these, and takes a moment to say so in a status.
            self._used_lately = self._operator_versions.contents()

    def on_change(self, change: Change) -> None:
        metadata = change.body["metadata"]
        address = metadata["namespace"], metadata["name"].removeprefix(PREFIX)
        if not change.deleted:
            self._uids[address] = metadata["uid"]
            self._used_lately.add(address)
        elif self._uids.get(address) == metadata["uid"]:
            del self._uids[address]

    def on_listed(self, listed: Listed) -> None:
        self._uids = {address: uid for address, uid in self._uids.items() if uid in listed.uids}

    def on_lost(self) -> None:
        self._uids.clear()

    async def _create(self, address: Address, spec: Json) -> None:
        metadata = {"name": PREFIX + address[1], "labels": {well_known.SNAPSHOT: "true"}}
        manifest = {"metadata": metadata, "revision": 0, "data": {"spec": spec}}
        try:
            created = await self._client.create(self.kind.path(address[0]), manifest)
            self._uids[address] = created["metadata"]["uid"]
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
        if key not in self._read and address in self._uids:
            snapshot = await self._client.find(self._path(address))
            if copy := blueprint_in(snapshot, revision):
                self._read = dict(list(self._read.items())[-_REMEMBERED:]) | {key: copy}
        return self._read.get(key)

    async def _sweep(self) -> None:
        if not (unused := await self._unused()):
            return
        for address in (
            unused - await self._needed_by_any_shard() - self._operator_versions.contents()
        ):
            if address not in self._used_lately:
                await self._client.delete(self._path(address))

    async def _unused(self) -> set[Address]:
        unused = set(self._uids) - self._used_lately - self._operator_versions.contents()
        for key in self._instances if unused else ():
            if instance := self._instances.get(key):
                unused -= _needed_by(instance.status)
            await asyncio.sleep(0)
        return unused

    async def _needed_by_any_shard(self) -> set[Address]:
        """From the server, since a shard's watch shows only its own Instances, and may be late."""
        needed: set[Address] = set()
        async with aclosing(follow(self._client, INSTANCES, self._tenancy.namespace)) as events:
            async for event in events:
                if isinstance(event, Listed):
                    break
                needed |= _needed_by(Instance.model_validate(event.body).status)
        return needed

    def _path(self, address: Address) -> str:
        return self.kind.path(address[0], PREFIX + address[1])


def _needed_by(status: InstanceStatus) -> set[Address]:
    return {(each.namespace, each.content) for each in known_revisions(status)}
