"""Leader election on a Lease. No two clocks are compared: each side times what it observed."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.client import Client
from kudo_py.kube.errors import ApiError
from kudo_py.kube.kinds import LEASE
from kudo_py.kube.watch import Latest

log = logging.getLogger(__name__)

DURATION_SECONDS = 15
# The rest of the duration is for requests that are already on their way.
_ACTING_SECONDS = 10
RENEWAL_SECONDS = 2
_ATTEMPT_SECONDS = 3


class NotLeaderError(KudoError):
    pass


class Elector:
    """One candidate for a Lease."""

    def __init__(self, client: Client, namespace: str, name: str, identity: str) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._path = LEASE.path(namespace, name)
        self.identity = identity
        self._changed = asyncio.Event()
        self.watch = Latest(client, LEASE, namespace, name, self._changed)
        self._written: Json | None = None
        self._acts_until = 0.0

    @property
    def is_leader(self) -> bool:
        return time.monotonic() < self._acts_until

    def check(self) -> None:
        """Fail unless this is the leader.

        Call it before each write, since a process that was frozen wakes before its timers fire.
        """
        if not self.is_leader:
            raise NotLeaderError("This controller is no longer the leader.")

    async def acquire(self) -> None:
        """Wait until the Lease is free or has expired, and take it."""
        free_at, version = 0.0, None
        while True:
            self._changed.clear()
            lease = self.watch.body
            # If the Lease is deleted its holder still acts, so the time left on it still counts.
            if lease and lease["metadata"]["resourceVersion"] != version:
                version, spec = lease["metadata"]["resourceVersion"], lease.get("spec", {})
                is_free = spec.get("holderIdentity") in (None, "", self.identity)
                duration = spec.get("leaseDurationSeconds", DURATION_SECONDS)
                free_at = 0 if is_free else time.monotonic() + duration
            wait = free_at - time.monotonic()
            if self.watch.known and wait <= 0 and await self.claim(lease):
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(wait if wait > 0 else RENEWAL_SECONDS):
                    await self._changed.wait()

    async def hold(self) -> None:
        """Renew the Lease, and return when that has failed for too long or another has it."""
        with suppress(TimeoutError):
            while self.is_leader:
                async with asyncio.timeout(self._acts_until - time.monotonic()):
                    await asyncio.sleep(RENEWAL_SECONDS)
                    if not await self.claim(self._written) and not await self._is_still_ours():
                        break
        self._acts_until = 0

    async def release(self, *, delete: bool = False) -> None:
        """Give up the Lease, so that a standby need not wait. Call it once all work has stopped."""
        was_leader, self._acts_until = self.is_leader, 0
        with suppress(KudoError, TimeoutError):
            async with asyncio.timeout(_ATTEMPT_SECONDS):
                # It is read again, since a renewal may have been cut off after it landed.
                if was_leader and await self._is_still_ours() and (lease := self._written):
                    lease["spec"]["holderIdentity"] = ""
                    released = await self._client.replace(self._path, lease)
                    if delete:  # Unless someone has taken it since.
                        guard = {"resourceVersion": released["metadata"]["resourceVersion"]}
                        await self._client.request("DELETE", self._path, {"preconditions": guard})

    async def claim(self, lease: Json | None) -> bool:
        """Try once to take or renew the Lease, which the caller knows to be free or ours."""
        sent = time.monotonic()
        claim = _claimed(lease or {"metadata": {"name": self._name}}, self.identity)
        try:
            async with asyncio.timeout(_ATTEMPT_SECONDS):
                if lease:
                    self._written = await self._client.replace(self._path, claim)
                else:
                    self._written = await self._client.create(LEASE.path(self._namespace), claim)
        except (KudoError, TimeoutError) as error:
            if not (isinstance(error, ApiError) and error.conflict):
                log.warning("Cannot write the Lease %s: %s", self._name, str(error) or "no answer")
            return False
        self._acts_until = sent + _ACTING_SECONDS
        return True

    async def _is_still_ours(self) -> bool:
        """Read the Lease again, and return True unless the server names another holder."""
        with suppress(KudoError):
            self._written = await self._client.find(self._path)
        return not self._written or self._written["spec"].get("holderIdentity") == self.identity


def _claimed(lease: Json, identity: str) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = lease.get("spec", {}) | {"renewTime": now, "leaseDurationSeconds": DURATION_SECONDS}
    if spec.get("holderIdentity") != identity:
        transitions = spec.get("leaseTransitions", -1) + 1
        spec |= {"holderIdentity": identity, "acquireTime": now, "leaseTransitions": transitions}
    return {"metadata": lease["metadata"], "spec": spec}
