"""Watches of FailedCreate events, one for each namespace in which a workload lacks pods."""

import asyncio
from typing import NamedTuple

from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key
from kudo_py.engine.objects.failed_creates import refusal_in
from kudo_py.errors import KudoError
from kudo_py.kube import Change, Client, Listed
from kudo_py.kube.kinds import EVENT
from kudo_py.kube.watch import version_of

_IDLE_SECONDS = 30


class _Refusal(NamedTuple):
    event_uid: str
    version: int
    text: str


class _Events(Watch):
    def __init__(
        self, client: Client, liveness: Liveness, dependents: DependencyIndex, namespace: str
    ) -> None:
        super().__init__(client, liveness, EVENT, namespace, fields="reason=FailedCreate")
        self._dependents = dependents
        self.latest: dict[str, _Refusal] = {}
        """By the UID of the workload."""

    def on_change(self, change: Change) -> None:
        body = change.body
        workload, uid = body["involvedObject"].get("uid", ""), body["metadata"]["uid"]
        known = self.latest.get(workload)
        if change.deleted:
            if known and known.event_uid == uid:
                del self.latest[workload]
        elif known is None or known.version < version_of(body):
            text = refusal_in(body.get("message", ""))
            self.latest[workload] = _Refusal(uid, version_of(body), text)
            if known is None or known.text != text:
                self._dependents.notify((EVENT, self._namespace))

    def on_listed(self, listed: Listed) -> None:
        self.latest = {
            workload: each
            for workload, each in self.latest.items()
            if each.event_uid in listed.uids
        }

    def on_lost(self) -> None:
        self.latest = {}


class FailedCreates:
    def __init__(self, client: Client, liveness: Liveness, dependents: DependencyIndex) -> None:
        self._client = client
        self._liveness = liveness
        self._dependents = dependents
        self._watches: dict[str, _Events] = {}

    async def refusal(self, namespace: str, workload_uid: str, reader: Key) -> str:
        """Return why the workload's latest pod was refused, if one was. News wakes `reader`."""
        self._dependents.note(reader, (EVENT, namespace))
        if namespace not in self._watches:
            self._watches[namespace] = _Events(
                self._client, self._liveness, self._dependents, namespace
            )
            self._stop_later(namespace)
        watch = self._watches[namespace]
        try:
            await watch.synced()
        except KudoError:  # The verdict is the same without its reason.
            return ""
        latest = watch.latest.get(workload_uid)
        return latest.text if latest else ""

    def stop(self) -> None:
        while self._watches:
            self._watches.popitem()[1].stop()

    def _stop_later(self, namespace: str) -> None:
        asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._stop_if_idle, namespace)

    def _stop_if_idle(self, namespace: str) -> None:
        if self._dependents.has_readers((EVENT, namespace)):
            self._stop_later(namespace)
        elif watch := self._watches.pop(namespace, None):
            watch.stop()

    def __contains__(self, namespace: str) -> bool:
        return namespace in self._watches
