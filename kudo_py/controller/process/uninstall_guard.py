"""Keeps the uninstall guard in the cluster for as long as any Instance exists.

Every replica of every shard does this, so it does not matter which of them are running. Its own
Instances only tell a replica when to ask; the API server says whether there are any.
"""

import asyncio
import logging
from contextlib import suppress

from kudo_py.api import uninstall_guard
from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import INSTANCES, Instances
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.watch import Latest

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 1, 30
_PLURALS = {
    "ValidatingAdmissionPolicy": "validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": "validatingadmissionpolicybindings",
}


class UninstallGuard:
    """Creates the admission policy with the first Instance, and deletes it after the last."""

    def __init__(self, client: Client, instances: Instances, *, confined: bool) -> None:
        self._client = client
        self._instances = instances
        self._confined = confined
        self._changed = asyncio.Event()
        self._parts = [_Part(client, each, self._changed) for each in uninstall_guard.manifests()]
        self._is_needed = False
        # Only the first Instance and the last cost a request.
        instances.store.subscribe(lambda *_: self._changed.set())

    async def install_if_needed(self) -> None:
        """Put it in place once, for a controller that is not going to run."""
        if await self._any_instance_exists():
            for part in self._parts:
                await part.ensure()

    async def keep_forever(self) -> None:
        if not await self._wait_for_permission():
            await asyncio.Event().wait()
        async with asyncio.TaskGroup() as watches:
            for part in self._parts:
                watches.create_task(part.latest.follow_forever())
            pause = _FIRST_PAUSE_SECONDS
            while True:
                await self._changed.wait()
                self._changed.clear()
                try:
                    await self._reconcile()
                    pause = _FIRST_PAUSE_SECONDS
                except KudoError as error:
                    log.warning("Cannot update the policy %s: %s", uninstall_guard.NAME, error)
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _MAX_PAUSE_SECONDS)
                    self._changed.set()

    async def _wait_for_permission(self) -> bool:
        """Wait until it may list policies; return False if it is confined, and so never will."""
        pause, has_warned = _FIRST_PAUSE_SECONDS, False
        while True:
            with suppress(KudoError):
                if await self._may_list():
                    return True
                if not has_warned:
                    has_warned = True
                    log.warning(
                        "This controller has no right to keep the policy %s, without which "
                        "deleting the CRDs deletes every application. An administrator can put it "
                        "in place with `kudo init --crd-only`.",
                        uninstall_guard.NAME,
                    )
                if self._confined:
                    return False
            await asyncio.sleep(pause)
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    async def _may_list(self) -> bool:
        by_name = {"fieldSelector": f"metadata.name={uninstall_guard.NAME}"}
        try:
            await self._client.get(self._parts[0].kind.path(), by_name)
        except ApiError as error:
            if not error.forbidden:
                raise
            return False
        return True

    async def _reconcile(self) -> None:
        if not all(part.latest.known for part in self._parts):
            return
        is_in_place = all(part.is_in_place for part in self._parts)
        if self._is_needed and is_in_place and self._instances.store:
            return
        self._is_needed = await self._any_instance_exists()
        for part in self._parts:
            await (part.ensure() if self._is_needed else part.remove())

    async def _any_instance_exists(self) -> bool:
        return bool((await self._client.get(INSTANCES.path(), {"limit": "1"}))["items"])


class _Part:
    """The policy, or its binding."""

    def __init__(self, client: Client, manifest: Json, changed: asyncio.Event) -> None:
        name = manifest["kind"]
        self.kind = Kind(manifest["apiVersion"], name, _PLURALS[name], namespaced=False)
        self.latest = Latest(client, self.kind, "", uninstall_guard.NAME, changed)
        self._client = client
        self._manifest = manifest
        self._path = self.kind.path(name=uninstall_guard.NAME)
        self._is_checked = False

    @property
    def is_in_place(self) -> bool:
        return self._is_checked and self.latest.body is not None

    async def ensure(self) -> None:
        """Create it. The spec is updated only once, or two releases would fight in a rollout."""
        stored = self.latest.body
        if not stored or not (self._is_checked or stored["spec"] == self._manifest["spec"]):
            await self._client.apply(self._path, self._manifest)
        self._is_checked = True

    async def remove(self) -> None:
        if self.latest.body:
            await self._client.delete(self._path)
