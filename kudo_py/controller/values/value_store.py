"""Keeps the real values behind the digests in an Instance's status, in a Secret that it owns."""

import secrets
from contextlib import suppress

from kudo_py.api.base import Json, Metadata
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.memory import SecretMemory
from kudo_py.controller.tenant.client import TenantClient
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.ownership import owner_reference
from kudo_py.engine.secrets import sealing
from kudo_py.engine.spec import external_values

KEY = "key"


class ValueStore:
    def __init__(self, cluster: TenantClient, instance: Metadata, memory: SecretMemory) -> None:
        owner = owner_reference(instance, controller=False)
        name = external_values.values_secret_name(instance.name)
        self._secret = OwnSecret(cluster, instance.name, name, memory.seen, owner)
        self._memory = memory
        # Its Secret may have gone ahead of it, and its namespace may refuse another.
        self._is_read_only = instance.deletion_timestamp is not None
        self.is_open = False

    @property
    def key(self) -> bytes:
        return self._memory.value_store.get(KEY, b"")

    @property
    def values(self) -> Json:
        return values_in(self._memory.value_store)

    async def open(self) -> None:
        """Create the Secret, or put it back from memory, before anything depends on its key."""
        await self._secret.read()
        known = self._memory.value_store | self._secret.data
        await self._store(known | {KEY: known.get(KEY) or secrets.token_hex(32).encode()})
        self.is_open = True

    async def seal(self, status: InstanceStatus) -> InstanceStatus:
        """Store the status's secret values, and return it with digests in their place."""
        if not self.is_open:
            if all(map(sealing.is_sealed, sealing.secrets_in(status))):
                return status
            await self.open()
        stored, values = sealing.sealed(status, self.key)
        await self._store(self._memory.value_store | _encoded(values))
        return stored

    async def keep_only(self, status: InstanceStatus) -> None:
        """Drop the values that this status does not use. It must just have been written."""
        if self.is_open:
            await self._store(_encoded(sealing.sealed(status, self.key)[1]) | {KEY: self.key})

    async def _store(self, data: dict[str, bytes]) -> None:
        if not self._is_read_only:
            await self._secret.write(data)
        self._memory.value_store = data


def values_in(data: dict[str, bytes]) -> Json:
    values = {}
    for digest in data.keys() - {KEY}:
        with suppress(ValueError):  # A corrupt one counts as lost.
            values[digest] = decode(data[digest])
    return values


def _encoded(values: Json) -> dict[str, bytes]:
    return {digest: canonical(value).encode() for digest, value in values.items()}
